package fleet

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

// These figures come from generated clusters.
const (
	// usualLoss is the share of new machines that the scheduler leaves unused, if there are many pods.
	usualLoss = 0.08
	// A replacement must save, for each eviction, this share of what a pod is worth. Among many
	// pods it is higher, since small gains there add up to a great many evictions.
	leastSaved, leastSavedAmongMany = 0.03, 0.12
)

func (s *survey) hasManyPods() bool { return s.demand[podsIndex] > manyPods }

// waste is what a node costs beyond the worth of its pods.
func (s *survey) waste(n *node) float64 { return n.price - n.demand.Dot(s.rates) }

// byWastePerPod puts first the node that wastes most for each of its pods.
func (s *survey) byWastePerPod(a, b *node) int {
	return cmp.Or(cmp.Compare(perPod(s.waste(b), len(b.pods)), perPod(s.waste(a), len(a.pods))), cmp.Compare(a.name, b.name))
}

// isOverpriced reports whether a node would cost more than new machines even if it were full.
func (s *survey) isOverpriced(n *node) bool {
	return len(s.market.offers) > 0 && n.whyKept == "" && n.price > (1+usualLoss)*(n.demand.Dot(s.rates)+n.free.Dot(s.rates))
}

// shareOfRoomOnOverpricedNodes is about the chance that an evicted pod lands on one.
func (s *survey) shareOfRoomOnOverpricedNodes() float64 {
	onOverpriced, onAll := 0.0, 1e-12
	for _, n := range s.nodes {
		room := n.free.Dot(s.rates)
		if onAll += room; s.isOverpriced(n) {
			onOverpriced += room
		}
	}
	return onOverpriced / onAll
}

// isWorthReplacing reports whether new machines could hold a node's pods so much more cheaply that
// it is worth the evictions.
func (s *survey) isWorthReplacing(n *node) bool {
	saving := s.waste(n)
	if s.hasManyPods() {
		saving -= usualLoss * n.demand.Dot(s.rates)
	}
	noMachineTakes := func(c *class) bool { return c == nil || c.refusal != "" && !mayFollow(c.pods[0]) }
	return n.whyKept == "" && len(n.pods) > 0 && !slices.ContainsFunc(n.classes, noMachineTakes) && saving > s.leastSaving(n)
}

// leastSaving keeps pods from being moved for a tiny gain. Where a few pods are worth far more
// than the rest, as with GPUs, the nodes' own price caps it.
func (s *survey) leastSaving(nodes ...*node) float64 {
	share := leastSaved
	if s.hasManyPods() {
		share = leastSavedAmongMany
	}
	return share * min(2*priceOfAll(nodes), s.podWorth*float64(countPods(nodes)))
}

// usable leaves out free CPU that has too little memory beside it for pods to use it, and the reverse.
func (s *survey) usable(free packing.Amounts) packing.Amounts {
	const mostSkew = 2 // from the mix that all pods request
	usable, cpu, memory := slices.Clone(free), s.demand[cpuIndex], s.demand[memoryIndex]
	if cpu > 0 && memory > 0 {
		usable[cpuIndex] = min(free[cpuIndex], mostSkew*free[memoryIndex]*cpu/memory)
		usable[memoryIndex] = min(free[memoryIndex], mostSkew*free[cpuIndex]*memory/cpu)
	}
	return usable
}

// othersHaveRoom is a quick check by requests alone, which avoids most drains that would fail.
func (s *survey) othersHaveRoom(candidate *node) bool {
	var rooms []packing.Amounts
	for _, n := range s.nodes {
		if n != candidate && n.schedulable {
			rooms = append(rooms, slices.Clone(n.free))
		}
	}
	largestFirst := slices.SortedFunc(slices.Values(candidate.requests), func(a, b packing.Amounts) int { return slices.Compare(b, a) })
	for _, request := range largestFirst {
		i := slices.IndexFunc(rooms, func(room packing.Amounts) bool { return room.Holds(request) > 0 })
		if i < 0 {
			return false
		}
		rooms[i].Add(request, -1)
	}
	return true
}
