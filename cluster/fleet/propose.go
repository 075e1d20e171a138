package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

// A proposal is a step that the requests allow, and that is yet to be simulated.
type proposal struct {
	// add has offers.
	add    []int
	remove []*node
	saving float64
	// efficiency is the worth of the moved pods for the price of the new nodes, plus a bonus.
	efficiency float64
}

// The search for one node's step is bounded by these.
var (
	// groupSizes are how many nodes are replaced together.
	groupSizes = []int{1, 2, 3, 4, 6, 8, 11, 15, 22}
	// margins are the shares of room that a packing leaves free, since the scheduler packs less well.
	margins = []float64{0, 0.04, 0.1}
)

const (
	mostReplacements = 6
	// leastShareSaved keeps pods from being moved for next to nothing.
	leastShareSaved = 0.05
	// groupBonus favours large steps, in which fewer pods land on a node that a later step drains.
	groupBonus = 0.02
)

// propose returns steps that remove a node, the best first, and why it stays if there are none.
func (c *consolidation) propose(candidate *node) (proposals []*proposal, why string) {
	why = "the other nodes lack room for its pods"
	if len(c.market.offers) > 0 {
		why += ", and no cheaper machines were found for them"
	}
	if len(c.allowance) > 0 {
		why += " within the NodePools' limits"
	}
	consider := func(group []*node, add []int) {
		var before, after, worth float64
		evictions := c.evicted()
		for _, n := range group {
			before, worth, evictions = before+n.price, worth+n.demand.Dot(c.rates), evictions+len(n.pods)
		}
		for _, offer := range add {
			after += c.market.offers[offer].Price
		}
		p := &proposal{add: add, remove: group, saving: before - after, efficiency: worth/max(after, 1e-12) + groupBonus*math.Log(float64(len(group)))}
		switch {
		case p.saving <= leastShareSaved*before:
		case p.saving < c.MinSaving:
			why = fmt.Sprintf("no step that removes it saves %g", c.MinSaving)
		case c.MaxEvictions != nil && evictions > *c.MaxEvictions:
			why = fmt.Sprintf("removing it would take more than %d evictions in all", *c.MaxEvictions)
		case !slices.ContainsFunc(proposals, func(other *proposal) bool { return len(other.remove) == len(group) && slices.Equal(other.add, add) }):
			proposals = append(proposals, p)
		}
	}
	if len(c.market.offers) > 0 {
		group := c.groupOf(candidate)
		for _, size := range groupSizes {
			size = min(size, len(group))
			for _, margin := range margins {
				if add, found := c.replacement(group[:size], margin); found {
					consider(group[:size], add)
				}
			}
			if size == len(group) {
				break
			}
		}
		slices.SortStableFunc(proposals, func(a, b *proposal) int { return cmp.Compare(b.efficiency, a.efficiency) })
		proposals = proposals[:min(len(proposals), mostReplacements)]
	}
	if replacements := proposals; c.othersHaveRoom(candidate) {
		proposals = nil
		consider([]*node{candidate}, nil)
		proposals = append(proposals, replacements...)
	}
	return proposals, why
}

// groupOf returns the node, and the most promising others of its zone. Many pods must stay in their zone.
func (s *survey) groupOf(candidate *node) []*node {
	others := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool {
		return n == candidate || n.tried || n.whyKept != "" || n.labels[v1.LabelTopologyZone] != candidate.labels[v1.LabelTopologyZone] || s.waste(n) < leastShareSaved*n.price
	})
	slices.SortFunc(others, s.byPromise)
	return append([]*node{candidate}, others...)
}

// othersHaveRoom is a quick check by requests alone, which spares most drains that would fail.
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

// replacement packs a group's pods on new machines. A pod that must spread stays in its domain.
func (s *survey) replacement(group []*node, margin float64) (offers []int, found bool) {
	type key struct {
		class  *class
		domain string
	}
	var items []packing.Item
	places, pods := map[key]int{}, 0
	for _, n := range group {
		for _, c := range n.classes {
			if c == nil || c.refusal != "" {
				return nil, false
			}
			k := key{c, n.labels[c.spreadKey]}
			if _, seen := places[k]; !seen {
				item := s.market.item(c, 0, k.domain, s.allowance)
				item.Request = slices.Clone(item.Request)
				item.Request[0], item.Request[1] = item.Request[0]*(1+margin), item.Request[1]*(1+margin) // CPU and memory
				places[k], items = len(items), append(items, item)
			}
			items[places[k]].Count++
			pods++
		}
	}
	bins := s.market.pack(packing.Blend(items, s.rates, blend), s.allowance)
	for _, bin := range bins {
		for _, n := range bin.Counts {
			pods -= n
		}
	}
	return slices.Sorted(slices.Values(offersOf(bins))), pods == 0 && len(bins) > 0
}
