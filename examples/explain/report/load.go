package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A zone of more nodes than this gets a small cell for each, and lists only some.
const nodesListed = 12

// A zoneLoad is the nodes of one zone. Nodes says how many there are.
type zoneLoad struct {
	nodeLoad
	Nodes         string
	Cells, Listed []*nodeLoad
}

type nodeLoad struct {
	Name string
	// State is "new", "removed", "down", "cordoned" or "".
	State       string
	CPU, Memory load
}

// A load is how much of a resource is requested and allocatable, before and after.
type load struct{ requested, allocatable [2]float64 }

func (l load) percent(when int) int {
	return int(100*l.requested[when]/max(l.allocatable[when], 1e-9) + 0.5)
}

// Before and After are percentages.
func (l load) Before() int { return l.percent(0) }
func (l load) After() int  { return l.percent(1) }

func (l load) String() string {
	if l.Before() == l.After() {
		return fmt.Sprintf("%d%%", l.After())
	}
	return fmt.Sprintf("%d → %d%%", l.Before(), l.After())
}

func (n *nodeLoad) add(when int, node *v1.Node, free v1.ResourceList) {
	for name, l := range map[v1.ResourceName]*load{v1.ResourceCPU: &n.CPU, v1.ResourceMemory: &n.Memory} {
		allocatable := new(node.Status.Allocatable[name]).AsApproximateFloat64()
		l.allocatable[when] += allocatable
		l.requested[when] += allocatable - new(free[name]).AsApproximateFloat64()
	}
}

// weight says how much there is to see in a node.
func (n *nodeLoad) weight() int {
	change := max(n.CPU.After()-n.CPU.Before(), n.CPU.Before()-n.CPU.After())
	if n.State != "" {
		change += 100
	}
	return 1000*change + n.CPU.After()
}

func stateOf(before, after *v1.Node) string {
	switch {
	case before == nil:
		return "new"
	case after == nil:
		return "removed"
	case slices.ContainsFunc(after.Spec.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintNodeUnreachable }):
		return "down"
	case after.Spec.Unschedulable:
		return "cordoned"
	default:
		return ""
	}
}

// writeLoad draws the nodes by zone, in HTML alone.
func writeLoad(page *page, before, after *cluster.Snapshot) {
	if page.format != HTML {
		return
	}
	zones, nodes, counts := map[string]*zoneLoad{}, map[string]*nodeLoad{}, map[string][2]int{}
	for when, snapshot := range []*cluster.Snapshot{before, after} {
		for _, node := range snapshot.Nodes() {
			name := EscapeLine(cmp.Or(node.Labels[v1.LabelTopologyZone], "No zone"))
			if zones[name] == nil {
				zones[name] = &zoneLoad{nodeLoad: nodeLoad{Name: name}}
			}
			if nodes[node.Name] == nil {
				nodes[node.Name] = &nodeLoad{Name: EscapeLine(node.Name), State: stateOf(before.Node(node.Name), after.Node(node.Name))}
				zones[name].Listed = append(zones[name].Listed, nodes[node.Name])
			}
			free, n := snapshot.Free(node.Name), counts[name]
			zones[name].add(when, node, free)
			nodes[node.Name].add(when, node, free)
			n[when]++
			counts[name] = n
		}
	}
	for name, zone := range zones {
		if zone.Nodes = count(counts[name][1], "node"); counts[name][0] != counts[name][1] {
			zone.Nodes = fmt.Sprint(counts[name][0], " → ", zone.Nodes)
		}
		if len(zone.Listed) > nodesListed {
			zone.Cells = slices.Clone(zone.Listed)
			slices.SortStableFunc(zone.Listed, func(a, b *nodeLoad) int { return b.weight() - a.weight() })
			zone.Listed = zone.Listed[:nodesListed/2]
		}
	}
	page.heading("Nodes by zone")
	page.blocks = append(page.blocks, &block{Kind: loadBlock, Zones: slices.SortedFunc(maps.Values(zones), func(a, b *zoneLoad) int { return cmp.Compare(a.Name, b.Name) })})
}
