package cluster_test

import (
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestIndexedPluginsStandForTheirOriginals(t *testing.T) {
	options := must(cluster.ParseConfiguration([]byte(`
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    multiPoint:
      disabled: [{name: InterPodAffinity}, {name: PodTopologySpread}]
      enabled: [{name: IndexedInterPodAffinity, weight: 7}, {name: IndexedTopologySpread, weight: 5}]
  pluginConfig:
  - {name: IndexedInterPodAffinity, args: {ignorePreferredTermsOfExistingPods: true}}
  - {name: InterPodAffinity, args: {ignorePreferredTermsOfExistingPods: false}}
`)))
	profile := options.Profiles["default-scheduler"]
	for plugin, weight := range map[string]int64{"InterPodAffinity": 7, "PodTopologySpread": 5} {
		if !slices.Contains(profile.Filters, plugin) || profile.Weights[plugin] != weight {
			t.Errorf("%s should filter and have the weight %d, but the filters are %v and the weights %v", plugin, weight, profile.Filters, profile.Weights)
		}
	}
	if !profile.PodAffinity.IgnorePreferredTermsOfExistingPods {
		t.Error("the args are those of the plugin that is disabled")
	}
}
