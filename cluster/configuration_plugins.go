package cluster

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// twins are the plugins of examples/kube that stand in for one of kube-scheduler's.
var twins = map[string]string{"IndexedTopologySpread": byrow.PodTopologySpread, "IndexedInterPodAffinity": byrow.InterPodAffinity}

// bystanders are the plugins that neither filter nor score, or that do so only for
// pods of which [Decision.NotChecked] speaks already.
var bystanders = []string{
	"SchedulingGates", "PrioritySort", "DefaultPreemption", "DefaultBinder", "PDBChecker",
	"DynamicResources", "NodeDeclaredFeatures", "GangScheduling",
}

// extensionPoints are a profile's changes to the default plugins.
type extensionPoints struct {
	MultiPoint pluginSet `json:"multiPoint"`
	PreFilter  pluginSet `json:"preFilter"`
	Filter     pluginSet `json:"filter"`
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

// resolve returns the filters in order, and the weight of every scorer.
func (e *extensionPoints) resolve() (filters []string, weights map[string]int64) {
	filters, weights = []string{}, map[string]int64{}
	for _, p := range e.at(e.Filter) {
		if name, known := canonical(p.Name); (known == nil || known.filters) && !slices.Contains(filters, name) {
			filters = append(filters, name)
		}
	}
	for _, p := range plugins {
		if p.scores {
			weights[p.name] = 0
		}
	}
	for _, p := range e.at(e.Score) {
		if name, known := canonical(p.Name); known == nil || known.scores {
			weights[name] += int64(cmp.Or(p.Weight, 1))
		}
	}
	// With a weight of its own, local-storage would also score what VolumeBinding does.
	named := e.MultiPoint.Enabled.has(localStoragePlugin) || e.Score.Enabled.has(localStoragePlugin)
	if !named && weights[localStoragePlugin] > 0 {
		delete(weights, localStoragePlugin)
	}
	return filters, weights
}

// preFilters returns, in order, the plugins that may reject a pod or narrow its
// nodes. Disabling a plugin's filter alone does not stop that.
func (e *extensionPoints) preFilters() []string {
	names := []string{}
	for _, p := range e.at(e.PreFilter) {
		if name, known := canonical(p.Name); known != nil && known.filters {
			names = append(names, name)
		}
	}
	return names
}

// canonical returns the name that a plugin has here, and the plugin if it is built in.
func canonical(name string) (string, *plugin) {
	name = cmp.Or(twins[name], name)
	if p, ok := findPlugin(name); ok {
		return name, &p
	}
	return name, nil
}

// everywhere returns the default plugins as multiPoint changes them. One that is
// enabled again keeps its place, and takes the new weight.
func (e *extensionPoints) everywhere() (list pluginList) {
	for _, p := range plugins {
		if p.name != selectorSpreadPlugin && !e.MultiPoint.disables(p.name) {
			list = append(list, weightedPlugin{p.name, int32(byrow.DefaultWeight(p.name))})
		}
	}
	for _, p := range e.MultiPoint.Enabled {
		if i := list.index(p.Name); i >= 0 {
			list[i] = p
		} else {
			list = append(list, p)
		}
	}
	return list
}

// at returns the plugins of one extension point in kube-scheduler's order: those
// that it enables again, the others that it inherits, and its own.
func (e *extensionPoints) at(point pluginSet) pluginList {
	inherited := slices.DeleteFunc(e.everywhere(), func(p weightedPlugin) bool { return point.disables(p.Name) })
	var again, own pluginList
	for _, p := range point.Enabled {
		if i := inherited.index(p.Name); i >= 0 {
			again, inherited = append(again, p), slices.Delete(inherited, i, i+1)
		} else {
			own = append(own, p)
		}
	}
	return slices.DeleteFunc(slices.Concat(again, inherited, own), func(p weightedPlugin) bool { return slices.Contains(bystanders, p.Name) })
}

// hasTwinInstead reports whether the profile runs the plugin's twin in its place. The
// twin's args then hold.
func (e *extensionPoints) hasTwinInstead(name string) bool {
	running := slices.Concat(e.at(e.Filter), e.at(e.Score))
	return !running.has(name) && slices.ContainsFunc(running, func(p weightedPlugin) bool { return twins[p.Name] == name })
}
