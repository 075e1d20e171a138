package schedconfig

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// indexedPlugins are those of examples/kube that stand in for one of kube-scheduler's.
var indexedPlugins = map[string]string{"IndexedTopologySpread": byrow.PodTopologySpread, "IndexedInterPodAffinity": byrow.InterPodAffinity}

// Original returns the name of the plugin that this one stands in for, or else its own.
func Original(name string) string { return cmp.Or(indexedPlugins[name], name) }

// passivePlugins neither filter nor score, or do so only for pods that get a finding anyway.
var passivePlugins = []string{
	"SchedulingGates", "PrioritySort", "DefaultPreemption", "DefaultBinder", "PDBChecker", "GangScheduling",
}

// Plugins are a profile's changes to the default plugins, by extension point.
type Plugins struct {
	MultiPoint pluginSet `json:"multiPoint"`
	PreFilter  pluginSet `json:"preFilter"`
	Filter     pluginSet `json:"filter"`
	PostFilter pluginSet `json:"postFilter"`
	Score      pluginSet `json:"score"`
}

type pluginSet struct {
	Enabled  pluginList `json:"enabled"`
	Disabled pluginList `json:"disabled"`
}

type pluginList []weightedPlugin

type weightedPlugin struct {
	Name   string `json:"name"`
	Weight int32  `json:"weight"`
}

func (l pluginList) index(name string) int {
	return slices.IndexFunc(l, func(p weightedPlugin) bool { return p.Name == name })
}

func (l pluginList) has(name string) bool { return l.index(name) >= 0 }

func (s pluginSet) disables(name string) bool { return s.Disabled.has(name) || s.Disabled.has("*") }

// Resolved is the plugins that a profile runs, under their original names. Those that
// are not known are listed wherever they could be.
type Resolved struct {
	// PreFilters may reject a pod or narrow its nodes. Disabling a plugin's filter
	// alone does not stop that.
	PreFilters []string
	Filters    []string
	// Weights has every known scorer, with 0 for one that is off.
	Weights map[string]int64
}

// Resolve applies the changes to the known plugins, which are in their default order.
func (p *Plugins) Resolve(known []framework.Plugin) Resolved {
	find := func(name string) (plugin framework.Plugin, isKnown bool) {
		name = Original(name)
		if i := slices.IndexFunc(known, func(k framework.Plugin) bool { return k.Name == name }); i >= 0 {
			return known[i], true
		}
		mayAct := !slices.Contains(passivePlugins, name)
		return framework.Plugin{Name: name, Filters: mayAct, Scores: mayAct}, false
	}
	r := Resolved{PreFilters: []string{}, Filters: []string{}, Weights: map[string]int64{}}
	for _, enabled := range p.at(p.PreFilter, known) {
		if plugin, isKnown := find(enabled.Name); isKnown && plugin.Filters {
			r.PreFilters = append(r.PreFilters, plugin.Name)
		}
	}
	for _, enabled := range p.at(p.Filter, known) {
		if plugin, _ := find(enabled.Name); plugin.Filters && !slices.Contains(r.Filters, plugin.Name) {
			r.Filters = append(r.Filters, plugin.Name)
		}
	}
	for _, plugin := range known {
		if plugin.Scores {
			r.Weights[plugin.Name] = 0
		}
	}
	for _, enabled := range p.at(p.Score, known) {
		if plugin, _ := find(enabled.Name); plugin.Scores {
			r.Weights[plugin.Name] += int64(cmp.Or(enabled.Weight, 1))
		}
	}
	return r
}

// everywhere returns the default plugins as multiPoint changes them. One that is
// enabled again keeps its place, and takes the new weight.
func (p *Plugins) everywhere(known []framework.Plugin) (list pluginList) {
	for _, plugin := range known {
		if onByDefault := plugin.Filters || plugin.Weight > 0; onByDefault && !p.MultiPoint.disables(plugin.Name) {
			list = append(list, weightedPlugin{plugin.Name, int32(plugin.Weight)})
		}
	}
	for _, enabled := range p.MultiPoint.Enabled {
		if i := list.index(enabled.Name); i >= 0 {
			list[i] = enabled
		} else {
			list = append(list, enabled)
		}
	}
	return list
}

// at returns the plugins of one extension point in kube-scheduler's order: those
// that it enables again, the others that it inherits, and its own.
func (p *Plugins) at(point pluginSet, known []framework.Plugin) pluginList {
	inherited := slices.DeleteFunc(p.everywhere(known), func(plugin weightedPlugin) bool { return point.disables(plugin.Name) })
	var again, own pluginList
	for _, enabled := range point.Enabled {
		if i := inherited.index(enabled.Name); i >= 0 {
			again, inherited = append(again, enabled), slices.Delete(inherited, i, i+1)
		} else {
			own = append(own, enabled)
		}
	}
	return slices.Concat(again, inherited, own)
}

// AsksForScore reports whether the profile itself enables a plugin's score.
func (p *Plugins) AsksForScore(name string) bool {
	return p.MultiPoint.Enabled.has(name) || p.Score.Enabled.has(name)
}

// Preempts reports whether the profile has a plugin that takes victims.
func (p *Plugins) Preempts() bool {
	return p.RunsPostFilter("DefaultPreemption") || p.at(p.PostFilter, nil).has("PDBChecker")
}

// RunsPostFilter reports whether the profile keeps the PostFilter of a default plugin.
func (p *Plugins) RunsPostFilter(name string) bool {
	return p.at(p.PostFilter, []framework.Plugin{{Name: name, Filters: true}}).has(name)
}

// Replaces reports whether the profile runs an indexed plugin in place of this one.
// The args of the indexed plugin then hold.
func (p *Plugins) Replaces(name string, known []framework.Plugin) bool {
	running := slices.Concat(p.at(p.Filter, known), p.at(p.Score, known))
	return !running.has(name) && slices.ContainsFunc(running, func(plugin weightedPlugin) bool { return indexedPlugins[plugin.Name] == name })
}
