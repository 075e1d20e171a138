package framework

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// A distance sums a node's misses by kind, the worst kind first. The number of obstacles counts
// before their sizes. So a node that is full and cordoned is further than one that is only full,
// even if it lacks less.
type distance struct{ obstacles, sizes [byrow.MissKinds]float64 }

func (d *distance) add(m byrow.Miss) {
	d.obstacles[byrow.MissKinds-1-m.Kind] += math.Ceil(m.By)
	d.sizes[byrow.MissKinds-1-m.Kind] += m.By
}

func (d *distance) compare(other *distance) int {
	return cmp.Or(slices.Compare(d.obstacles[:], other.obstacles[:]), slices.Compare(d.sizes[:], other.sizes[:]))
}

// A refusing is a filter that refuses a row, with how far the row is from passing.
type refusing struct {
	*filter
	byrow.Miss
}

// refusing runs every filter on a row, also those after the first that refuses it.
func (ch *chain) refusing(row int32) (all []refusing) {
	for i := range ch.filters {
		f := &ch.filters[i]
		if f.Passes(row) {
			continue
		}
		miss := byrow.Miss{Kind: byrow.Unsuited, By: 1}
		if f.Miss != nil {
			miss = f.Miss(row)
		} else if _, resolvable := f.Refusal(row); resolvable {
			miss.Kind = byrow.Full
		}
		if miss.By > 0 {
			all = append(all, refusing{f, miss})
		}
	}
	return all
}

// RefusedAlike groups the refused nodes by the filters that refuse them. The nearest node
// comes first in each group, and the group with the nearest node comes first.
func (d *Decision) RefusedAlike() (groups [][]string) {
	type node struct {
		name, filters string
		distance      distance
	}
	var nodes []node
	for row := range d.nodes().ByName() {
		if !d.candidates.Has(row) || d.feasible.Has(row) {
			continue
		}
		n := node{name: d.nodes().Name(row)}
		deciding, _ := d.chainFor(row)
		for _, r := range deciding.refusing(row) {
			n.distance.add(r.Miss)
			n.filters += fmt.Sprint(r.Plugin, r.Kind, ",")
		}
		nodes = append(nodes, n)
	}
	slices.SortStableFunc(nodes, func(a, b node) int { return a.distance.compare(&b.distance) })
	places := map[string]int{}
	for _, n := range nodes {
		if _, seen := places[n.filters]; !seen {
			places[n.filters], groups = len(groups), append(groups, nil)
		}
		groups[places[n.filters]] = append(groups[places[n.filters]], n.name)
	}
	return groups
}

// A Reason is one thing that keeps a pod from a node. Package cluster has the same fields
// in Obstacle, and describes them.
type Reason struct {
	Policy  string
	Plugin  string
	Message string
	Details fmt.Stringer
}

// Reasons returns all that keeps the pod from a refused node, the hardest to change first.
// The pods are the nominees that count against it there.
func (d *Decision) Reasons(node string) (reasons []Reason, nominees []*v1.Pod) {
	row := d.nodes().Row(node)
	deciding, withNominees := d.chainFor(row)
	if withNominees {
		nominees = d.nominees(row)
	}
	all := deciding.refusing(row)
	// A policy's own explanation is of its first refusal.
	first := map[int]*filter{}
	for _, r := range slices.Backward(all) {
		first[r.result] = r.filter
	}
	slices.SortStableFunc(all, func(a, b refusing) int { return int(b.Kind - a.Kind) })
	for _, r := range all {
		result, details := &deciding.results[r.result], []fmt.Stringer{nil}
		if r.Describe != nil {
			details = r.Describe(row)
		} else if result.Explain != nil && first[r.result] == r.filter {
			details[0] = result.Explain([]string{node}, false)[0].Text
		}
		for _, detail := range details {
			messages, _ := r.Refusal(row)
			reason := Reason{Policy: result.policy.Name, Plugin: r.Plugin, Message: strings.Join(messages, ", "), Details: detail}
			if detail != nil {
				reason.Message = detail.String()
			}
			// Two plugins may both turn away a node that the pod does not name.
			if !slices.ContainsFunc(reasons, func(other Reason) bool { return other.Message == reason.Message }) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons, nominees
}
