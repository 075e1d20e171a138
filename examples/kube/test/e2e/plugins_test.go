package e2e

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin"
)

const (
	basicConfig     = "plugins/scheduler.yaml"
	openLocalConfig = "plugins/scheduler-open-local.yaml"
	fullConfig      = "plugins/scheduler-all.yaml"
	testCRDs        = "testdata/crds.yaml"
)

func newPluginCluster(t *testing.T, files ...string) *cluster {
	c := newCluster(t, files...)
	c.install(basicConfig)
	return c
}

type profileEdit func(*configv1.KubeSchedulerProfile)

func withPlugins(config string, edits ...profileEdit) schedulerSetup {
	return schedulerSetup{
		config: config, registry: []app.Option{plugin.Register},
		edit: func(c *configv1.KubeSchedulerConfiguration) {
			for _, edit := range edits {
				edit(&c.Profiles[0])
			}
		},
	}
}

func without(name string) profileEdit {
	return func(p *configv1.KubeSchedulerProfile) {
		for _, set := range []*configv1.PluginSet{&p.Plugins.MultiPoint, &p.Plugins.PreBind} {
			set.Enabled = slices.DeleteFunc(set.Enabled, func(plugin configv1.Plugin) bool { return plugin.Name == name })
		}
	}
}

func enabling(name string) profileEdit {
	return func(p *configv1.KubeSchedulerProfile) {
		set := &p.Plugins.MultiPoint
		set.Disabled = slices.DeleteFunc(set.Disabled, func(plugin configv1.Plugin) bool { return plugin.Name == name })
		set.Enabled = append(set.Enabled, configv1.Plugin{Name: name})
	}
}

func withArgs(name, json string) profileEdit {
	return func(p *configv1.KubeSchedulerProfile) {
		p.PluginConfig = slices.DeleteFunc(p.PluginConfig, func(c configv1.PluginConfig) bool { return c.Name == name })
		p.PluginConfig = append(p.PluginConfig, configv1.PluginConfig{Name: name, Args: runtime.RawExtension{Raw: []byte(json)}})
	}
}

// wantPluginToDecide places a pod without the plugin and another with it, and
// wants the first on the big node and the second on the small one. The scheduler
// with the plugin keeps running.
func (c *cluster) wantPluginToDecide(name, config, app string, options ...podOption) {
	c.t.Helper()
	stop := c.startScheduler(withPlugins(config, without(name)))
	c.addPod("without", app, options...)
	c.wantNode("without", "big")
	stop()
	c.deletePod("without")

	c.startScheduler(withPlugins(config))
	c.addPod("with", app, options...)
	c.wantNode("with", "small")
}

func TestAFaultyConfigurationStopsTheSchedulerWithItsCause(t *testing.T) {
	c := newPluginCluster(t)
	for want, edits := range map[string][]profileEdit{
		"the custom resource nodelocalstorages.csi.aliyun.com (v1alpha1) is not installed": {enabling("open-local")},
		"the custom resource scores.arbiter.k8s.com.cn (v1alpha1) is not installed":        {enabling("Arbiter")},
		`configmaps "carina-csi-config" is forbidden`:                                      {withArgs("local-storage", `{"carinaNamespace":"elsewhere"}`)},

		`unknown field "defaultConstraints[0].maxskew"`: {withArgs("IndexedTopologySpread", `{"defaultConstraints":[{"maxskew":1}]}`)},
		`unknown field "weight"`:                        {enabling("DefaultPodTopologySpread"), withArgs("DefaultPodTopologySpread", `{"weight":1}`)},
		`unknown field "grace"`:                         {withArgs("local-storage", `{"grace":"1m"}`)},
		`unknown field "Strategy"`:                      {enabling("open-local"), withArgs("open-local", `{"Strategy":"spread"}`)},
		`unknown field "timeout"`:                       {enabling("Arbiter"), withArgs("Arbiter", `{"timeout":"1s"}`)},
		`unknown field "strict"`:                        {withArgs("PDBChecker", `{"strict":true}`)},

		`"IndexedTopologySpread": invalid options`:   {withArgs("IndexedTopologySpread", `{"defaultingType":"Some"}`)},
		`"local-storage": invalid options`:           {withArgs("local-storage", `{"gracePeriod":"-1s"}`)},
		`strategy "tight" is neither`:                {withArgs("local-storage", `{"strategy":"tight"}`)},
		`configmaps "other-csi-config" is forbidden`: {withArgs("local-storage", `{"carinaConfigMap":"other-csi-config"}`)},
		`"open-local": invalid options`:              {enabling("open-local"), withArgs("open-local", `{"strategy":"tight"}`)},
		`"Arbiter": invalid options`:                 {enabling("Arbiter"), withArgs("Arbiter", `{"runTimeout":"-1s"}`)},
		`"*" is not the name of a namespace`:         {enabling("Arbiter"), withArgs("Arbiter", `{"scriptNamespaces":["*"]}`)},
		"disable DefaultPreemption":                  {enabling("DefaultPreemption")},
		"maxSearchCalls is negative":                 {withArgs("PDBChecker", `{"maxSearchCalls":-1}`)},
	} {
		stop, err := c.tryScheduler(withPlugins(basicConfig, edits...))
		stop()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
