package cluster

import (
	"maps"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// The built-in policies, by the names of their packages.
const (
	PolicyNodeFit        = "nodefit"
	PolicyVolumeFit      = "volumefit"
	PolicyTopologySpread = "topologyspread"
	PolicyPodAffinity    = "podaffinity"
	// PolicySelectorSpread is the selector spread of package topologyspread. It is
	// off by default.
	PolicySelectorSpread = "selectorspread"
	PolicyLocalStorage   = "localstorage"
	PolicyPriorities     = "priorities"
)

// admissionPolicy is the name under which a decision refuses a manifest that the
// API server would.
const admissionPolicy = "admission"

// The plugins that kube-scheduler lacks, under their names in examples/kube.
const (
	selectorSpreadPlugin = "DefaultPodTopologySpread"
	localStoragePlugin   = "local-storage"
	prioritiesPlugin     = "open-local"
)

// A plugin is a policy's filter or score, or both, as a configuration names it.
type plugin struct {
	name, policy    string
	filters, scores bool
}

// plugins are in the default order.
var plugins = []plugin{
	{byrow.NodeName, PolicyNodeFit, true, false},
	{byrow.NodeUnschedulable, PolicyNodeFit, true, false},
	{byrow.TaintToleration, PolicyNodeFit, true, true},
	{byrow.NodeAffinity, PolicyNodeFit, true, true},
	{byrow.NodePorts, PolicyNodeFit, true, false},
	{byrow.NodeResourcesFit, PolicyNodeFit, true, true},
	{byrow.VolumeRestrictions, PolicyVolumeFit, true, false},
	{byrow.NodeVolumeLimits, PolicyVolumeFit, true, false},
	{byrow.VolumeBinding, PolicyVolumeFit, true, true},
	{byrow.VolumeZone, PolicyVolumeFit, true, false},
	{byrow.PodTopologySpread, PolicyTopologySpread, true, true},
	{byrow.InterPodAffinity, PolicyPodAffinity, true, true},
	{byrow.BalancedAllocation, PolicyNodeFit, false, true},
	{byrow.ImageLocality, PolicyNodeFit, false, true},
	{selectorSpreadPlugin, PolicySelectorSpread, false, true},
	{localStoragePlugin, PolicyLocalStorage, true, true},
	{prioritiesPlugin, PolicyPriorities, true, true},
}

func findPlugin(name string) (plugin, bool) {
	if i := slices.IndexFunc(plugins, func(p plugin) bool { return p.name == name }); i >= 0 {
		return plugins[i], true
	}
	return plugin{}, false
}

// defaultFilters returns the default of [Profile.Filters]: kube-scheduler's
// filters in its order, and then "local-storage" and "open-local".
func defaultFilters() []string {
	names := make([]string, 0, len(plugins))
	for _, p := range plugins {
		if p.filters {
			names = append(names, p.name)
		}
	}
	return names
}

// A plan is the plugins that run for one pod.
type plan struct {
	Profile
	policies []string
}

func newPlan(profile Profile, policies []string) plan {
	p := plan{profile, policies}
	if p.Filters == nil {
		p.Filters = defaultFilters()
	}
	for _, plugin := range plugins {
		if slices.Contains(p.Filters, plugin.name) {
			continue
		}
		switch {
		case p.forces(plugin.policy) && p.weight(plugin.name) == 0:
			p.turnOn(plugin)
		case !plugin.filters:
		case plugin.policy == PolicyNodeFit:
			p.NodeFit.DisabledFilters = append(slices.Clip(p.NodeFit.DisabledFilters), plugin.name)
		case plugin.policy == PolicyVolumeFit:
			p.VolumeFit.DisabledFilters = append(slices.Clip(p.VolumeFit.DisabledFilters), plugin.name)
		}
	}
	return p
}

// turnOn enables a plugin that the profile has wholly off.
func (p *plan) turnOn(plugin plugin) {
	if plugin.filters {
		p.Filters = append(slices.Clip(p.Filters), plugin.name)
	}
	weights := map[string]int64{}
	maps.Copy(weights, p.Weights)
	weights[plugin.name] = 1
	p.Weights = weights
}

func (p *plan) allows(policy string) bool {
	return p.policies == nil || slices.Contains(p.policies, policy)
}

// forces reports whether the policy is one that kube-scheduler lacks, and is
// asked for by name.
func (p *plan) forces(policy string) bool {
	extra := policy == PolicySelectorSpread || policy == PolicyLocalStorage || policy == PolicyPriorities
	return extra && slices.Contains(p.policies, policy)
}

// runs reports whether any plugin of a built-in policy is on.
func (p *plan) runs(policy string) bool {
	return p.allows(policy) && slices.ContainsFunc(plugins, func(plugin plugin) bool {
		if plugin.policy != policy {
			return false
		}
		filters := slices.Contains(p.Filters, plugin.name) || slices.Contains(p.preFilters, plugin.name)
		return plugin.filters && filters || plugin.scores && p.weight(plugin.name) > 0
	})
}

// weight returns 0 for a plugin that does not score.
func (p *plan) weight(name string) int64 {
	if weight, set := p.Weights[name]; set || name == selectorSpreadPlugin {
		return weight
	}
	return byrow.DefaultWeight(name)
}
