package parity

import (
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"pgregory.net/rapid"
)

// drawPlugins disables, reorders and weighs plugins at each extension point that
// affects a decision.
func drawPlugins(t *rapid.T) *configv1.Plugins {
	if rarely(t, "default plugins") {
		return nil
	}
	preScorers := slices.DeleteFunc(scorePlugins(), func(name string) bool { return name == names.ImageLocality })
	p := &configv1.Plugins{
		MultiPoint: drawPluginSet(t, append(filterPlugins(), names.NodeResourcesBalancedAllocation, names.ImageLocality)),
		PreFilter:  drawPluginSet(t, filterPlugins()),
		Filter:     drawPluginSet(t, filterPlugins()),
		PreScore:   drawPluginSet(t, preScorers),
		Score:      drawPluginSet(t, scorePlugins()),
	}
	if lists(p.MultiPoint.Disabled, "*") {
		p.MultiPoint.Enabled = append(p.MultiPoint.Enabled, configv1.Plugin{Name: names.PrioritySort}, configv1.Plugin{Name: names.DefaultBinder})
	}
	addPrerequisites(p)
	return p
}

func drawPluginSet(t *rapid.T, plugins []string) (set configv1.PluginSet) {
	if !rapid.Bool().Draw(t, "changed") {
		return set
	}
	disabled, enabled := drawSome(t, "disabled", plugins...), drawSome(t, "enabled", plugins...)
	if rarely(t, "from scratch") {
		disabled, enabled = []string{"*"}, rapid.Permutation(plugins).Draw(t, "order")[len(disabled):]
	}
	for _, name := range disabled {
		set.Disabled = append(set.Disabled, configv1.Plugin{Name: name})
	}
	for _, name := range enabled {
		set.Enabled = append(set.Enabled, configv1.Plugin{Name: name, Weight: pick(t, "weight", nil, new(int32(5)), new(int32(0)), new(int32(1000)))})
	}
	return set
}

// addPrerequisites enables the earlier step that a plugin's Filter or Score reads
// from. Without it, kube-scheduler starts, and then fails every cycle with an
// internal error. VolumeZone alone would go on, and raise its objection to a claim
// once for each node; the library raises it once for the pod.
func addPrerequisites(p *configv1.Plugins) {
	runs := func(point configv1.PluginSet, name string) bool {
		inherited := lists(p.MultiPoint.Enabled, name) || !disables(p.MultiPoint, name)
		return lists(point.Enabled, name) || inherited && !disables(point, name)
	}
	require := func(earlier *configv1.PluginSet, later configv1.PluginSet, plugins ...string) {
		for _, name := range plugins {
			if runs(later, name) && !runs(*earlier, name) {
				earlier.Enabled = append(earlier.Enabled, configv1.Plugin{Name: name})
			}
		}
	}
	require(&p.PreScore, p.Score, names.TaintToleration, names.PodTopologySpread, names.InterPodAffinity)
	require(&p.PreFilter, p.PreScore, names.VolumeBinding)
	require(&p.PreFilter, p.Score, names.VolumeBinding, names.DynamicResources)
	require(&p.PreFilter, p.Filter, names.NodePorts, names.NodeResourcesFit, names.VolumeRestrictions, names.VolumeBinding, names.VolumeZone,
		names.PodTopologySpread, names.InterPodAffinity, names.DynamicResources, names.NodeDeclaredFeatures)
}

func lists(plugins []configv1.Plugin, name string) bool {
	return slices.ContainsFunc(plugins, func(p configv1.Plugin) bool { return p.Name == name })
}

func disables(set configv1.PluginSet, name string) bool {
	return lists(set.Disabled, name) || lists(set.Disabled, "*")
}
