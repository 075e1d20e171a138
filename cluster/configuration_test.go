package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func TestAnEditOfTheEmbeddedProfileTakesEffect(t *testing.T) {
	const hungry = "{kind: Pod, metadata: {name: p}, spec: {schedulerName: NAME, containers: [{resources: {requests: {example.com/seat: 1}}}]}}"
	const configuration = "{kind: KubeSchedulerConfiguration, profiles: [{schedulerName: NAME}]}"
	for _, scheduler := range []string{"default-scheduler", "packer"} {
		named := strings.NewReplacer("NAME", scheduler).Replace
		var deployed dump.Reader
		if err := deployed.Read(t.Context(), "in", strings.NewReader("{kind: ConfigMap, metadata: {name: m}, data: {file: '"+named(configuration)+"'}}")); err != nil {
			t.Fatal(err)
		}
		snap := snapshot(t, node("a1", 4, ""), named(hungry))
		for _, options := range []cluster.Options{must(cluster.ParseConfiguration([]byte(named(configuration)))), must(deployed.Options())} {
			same(t, must(snap.Decide(t.Context(), waiting(snap)[0], options)).Verdict(), verdict.No)
			options.NodeFit.IgnoredResources = append(options.NodeFit.IgnoredResources, "example.com/seat")
			same(t, must(snap.Decide(t.Context(), waiting(snap)[0], options)).Verdict(), verdict.Yes)
		}
	}
}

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
