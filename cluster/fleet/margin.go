package fleet

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// ordersFor returns in how many random orders to play something that places so many pods.
func ordersFor(pods int) int {
	const most, podsInAll = 30, 2000
	return min(max(podsInAll/max(pods, 1), 1), most)
}

// marginShare is how much of the nodes' CPU and memory a margin takes.
const marginShare = 0.03

// A margin makes nodes smaller in the random orders. Many pods can be played in only a few orders,
// and a plan may pass those by luck. With less room, it seldom does.
//
// For each resource it has the smallest request, and nodes lose whole multiples of that. Otherwise
// every node of 4 CPUs would lose a whole pod of 1 CPU, which is far more than the share.
type margin map[v1.ResourceName]int64

// marginFor takes nothing from a few pods, which are played in many orders, or from pods of one size.
func marginFor(snap *cluster.Snapshot, pods []*v1.Pod) margin {
	if len(pods) <= manyPods {
		return nil
	}
	smallest, sizesDiffer := margin{}, false
	for _, pod := range pods {
		requests := snap.Requests(pod)
		for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
			switch size, least := new(requests[name]).MilliValue(), smallest[name]; {
			case size == 0 || size == least:
			case least == 0:
				smallest[name] = size
			default:
				smallest[name], sizesDiffer = min(least, size), true
			}
		}
	}
	if !sizesDiffer {
		return nil
	}
	return smallest
}

// takenFrom returns copies of the nodes, with less room. What one node does not lose, the next does.
func (m margin) takenFrom(nodes []*v1.Node) []*v1.Node {
	nodes = slices.Clone(nodes)
	for name, unit := range m {
		owed := int64(0)
		for i, node := range nodes {
			has := node.Status.Allocatable[name]
			owed += int64(marginShare * float64(has.MilliValue()))
			lost := min(owed/unit*unit, has.MilliValue())
			owed -= lost
			only := func(milli int64) v1.ResourceList {
				return v1.ResourceList{name: *resource.NewMilliQuantity(milli, has.Format)}
			}
			nodes[i] = new(*node)
			nodes[i].Status.Allocatable = merge.Maps(node.Status.Allocatable, only(has.MilliValue()-lost))
			// It counts against a NodePool's limits as before.
			nodes[i].Status.Capacity = merge.Maps(node.Status.Capacity, only(sizeOf(node, name)))
		}
	}
	return nodes
}

func (m margin) takenFromAll(snap *cluster.Snapshot) *cluster.Snapshot {
	if m == nil {
		return snap
	}
	return snap.With(cluster.Objects{Nodes: m.takenFrom(snap.Nodes())})
}

func (m margin) takenFromNew(nodes []cluster.NewNode) []cluster.NewNode {
	templates := make([]*v1.Node, len(nodes))
	for i, node := range nodes {
		templates[i] = node.Template
	}
	nodes = slices.Clone(nodes)
	for i, template := range m.takenFrom(templates) {
		nodes[i].Template = template
	}
	return nodes
}
