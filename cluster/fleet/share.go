package fleet

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

// A zoning says in which zones to buy for the pods that may run in any.
type zoning int

const (
	// anyZone leaves it to the packing.
	anyZone zoning = iota
	// ownZone buys where each pod is now.
	ownZone
	// evenZones buys evenly, since by default the scheduler spreads a workload over zones. A zone
	// with too little room fills up early, and then blocks every pod that must spread.
	evenZones
)

// A share is the pods of a step for which machines are bought in one zone, or with the zone "", in any.
type share struct {
	zone  string
	items []packing.Item
	// itemOf finds an item of each workload, and extras counts the pods that were added to it.
	itemOf, extras map[cluster.Workload]int
	// moving is what those pods request. staying and free are of the zone's other nodes.
	moving, staying, free packing.Amounts
	// level is an index of spareRoom.
	level int
}

// spareRoom has the shares of a zone's CPU to leave free, from the first try to the last.
// Pods differ more in their memory, so three times as much of that is left.
var spareRoom = []float64{0, 0.02, 0.04, 0.06, 0.08, 0.11, 0.15, 0.2, 0.3}

// firstLevelOfManyPods allows from the first try for the margin, and for the gaps that the scheduler leaves.
const firstLevelOfManyPods = 3

// scale returns how much of the pods' CPU and memory to buy. The rest fits on the other nodes.
func (s *share) scale() (scale [2]float64) {
	const leastScale = 0.3
	for j, spare := range [2]float64{spareRoom[s.level], 3 * spareRoom[s.level]} {
		if scale[j] = 1; s.moving[j] > 0 {
			lacking := s.moving[j] - s.free[j] + spare*(s.moving[j]+s.staying[j])
			// A small step does not pay for all of a full zone's spare room.
			scale[j] = min(max(leastScale, lacking/s.moving[j]), 1+3*spare)
		}
	}
	return scale
}

// addSpareRoom raises the level of each share, and reports whether any had one left.
func addSpareRoom(shares []*share) (raised bool) {
	for _, s := range shares {
		if s.level < len(spareRoom)-1 {
			s.level++
			raised = true
		}
	}
	return raised
}

// addExtraPods buys for one more pod of each workload that lacks room, and reports whether it added any.
// That costs less than spare room, and also helps if each of the pods needs a node of its own.
func addExtraPods(shares []*share, wanted map[cluster.Workload][]string) (added bool) {
	const mostExtras = 2
	for workload, zones := range wanted {
		helpful := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool {
			_, has := s.itemOf[workload]
			return !has || s.extras[workload] >= mostExtras || s.zone != "" && !slices.Contains(zones, s.zone)
		})
		if len(helpful) > 0 {
			s := slices.MinFunc(helpful, func(a, b *share) int { return cmp.Compare(a.extras[workload], b.extras[workload]) })
			s.items[s.itemOf[workload]].Count++
			s.extras[workload]++
			added = true
		}
	}
	return added
}

// sharesToGrow picks a share for each workload that lacks room: the tightest of those that could
// help it. If there is none, as when pods were preempted, it picks all.
func sharesToGrow(shares []*share, wanted map[cluster.Workload][]string) []*share {
	picked := map[*share]bool{}
	for _, zones := range wanted {
		helpful := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return !slices.Contains(zones, s.zone) })
		if len(helpful) > 0 {
			picked[slices.MinFunc(helpful, func(a, b *share) int { return cmp.Compare(a.level, b.level) })] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return len(picked) > 0 && !picked[s] })
}

// shareOut sorts a group's pods into zones. A pod that must spread stays in its domain.
func (s *survey) shareOut(snap *cluster.Snapshot, group []*node, zones zoning) []*share {
	byZone, zero := map[string]*share{}, func() packing.Amounts { return make(packing.Amounts, len(s.rates)) }
	shareOf := func(n *node) *share {
		zone := n.labels[v1.LabelTopologyZone]
		if zones == anyZone {
			zone = ""
		}
		if byZone[zone] == nil {
			byZone[zone] = &share{zone: zone, itemOf: map[cluster.Workload]int{}, extras: map[cluster.Workload]int{}, moving: zero(), staying: zero(), free: zero()}
			if countPods(group) > manyPods {
				byZone[zone].level = firstLevelOfManyPods
			}
		}
		return byZone[zone]
	}
	for _, n := range s.nodes {
		if own := shareOf(n); !slices.Contains(group, n) && n.schedulable {
			own.staying.Add(n.demand, 1)
			own.free.Add(s.usable(n.free), 1)
		}
	}
	shares := slices.SortedFunc(maps.Values(byZone), func(a, b *share) int { return cmp.Compare(a.zone, b.zone) })

	type key struct {
		share  *share
		domain string
	}
	classes, homes := classesOf(group)
	for turn, c := range s.market.bundled(classes) {
		counts, order, suited := map[key]int{}, []key{}, s.market.zonesFor(c)
		for i, pod := range c.pods {
			k := key{shareOf(homes[pod]), homes[pod].labels[c.spreadKey]}
			if next := shares[(turn+i)%len(shares)]; zones == evenZones && c.spreadKey == "" && slices.Contains(suited, next.zone) {
				k.share = next
			}
			if counts[k]++; counts[k] == 1 {
				order = append(order, k)
			}
		}
		for _, k := range order {
			item := s.market.item(s.market.narrowed(c, k.share.zone), counts[k], k.domain, s.allowance)
			k.share.itemOf[snap.WorkloadOf(c.pods[0])] = len(k.share.items)
			k.share.items = append(k.share.items, item)
			k.share.moving.Add(c.request, float64(counts[k]))
		}
	}
	return slices.DeleteFunc(shares, func(s *share) bool { return len(s.items) == 0 })
}

// classesOf returns the classes of a group's pods, with those pods alone, and the node of each pod.
func classesOf(group []*node) (classes []*class, homes map[*v1.Pod]*node) {
	copies, homes := map[*class]*class{}, map[*v1.Pod]*node{}
	for _, n := range group {
		for i, c := range n.classes {
			if copies[c] == nil {
				copies[c] = &class{request: c.request, limits: c.limits, spreadKey: c.spreadKey, refusal: c.refusal}
				classes = append(classes, copies[c])
			}
			copies[c].pods, homes[n.pods[i]] = append(copies[c].pods, n.pods[i]), n
		}
	}
	return classes, homes
}

// machinesFor packs each share. It returns nil if some pod is left out.
func (s *survey) machinesFor(shares []*share, fee float64) (offers []int) {
	left, unpacked := s.allowance.clone(), 0
	for _, share := range shares {
		items, scale := packing.Blend(share.items, s.rates, blend), share.scale()
		for _, item := range items {
			item.Request[cpuIndex] *= scale[cpuIndex]
			item.Request[memoryIndex] *= scale[memoryIndex]
			unpacked += item.Count
		}
		for _, bin := range s.market.pack(items, left, fee) {
			offers = append(offers, bin.Machine)
			left.spend(s.market.offers[bin.Machine].pool, s.market.offers[bin.Machine].Node)
			for _, n := range bin.Counts {
				unpacked -= n
			}
		}
	}
	if unpacked > 0 {
		return nil
	}
	return slices.Sorted(slices.Values(offers))
}
