package cluster

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A move is a change to the pods of one node, which is only tried out.
type move struct {
	from              *Snapshot
	node              string
	arriving, leaving []*v1.Pod
	forked            *Snapshot
}

// snapshot returns the snapshot after the move, for the policies that cannot
// count pods in and out.
func (m *move) snapshot() *Snapshot {
	if m.forked == nil {
		var bound []*v1.Pod
		for _, pod := range m.arriving {
			bound = append(bound, boundTo(pod, m.node))
		}
		m.forked = m.from.Without(Objects{Pods: m.leaving}).With(Objects{Pods: bound})
	}
	return m.forked
}

// A chain is the parts of a decision, with the filters that run in their order.
type chain struct {
	parts   []part
	filters []filter
}

type filter struct {
	*byrow.Filter
	part, rank int
}

func (q *question) newChain(parts []part) chain {
	p := chain{parts: parts}
	for i := range parts {
		for j := range parts[i].Filters {
			f := &parts[i].Filters[j]
			rank := slices.Index(q.plan.Filters, f.Plugin)
			switch {
			case parts[i].joined:
				rank = len(q.plan.Filters)
			case f.Early:
				rank = -1
			case rank < 0:
				continue
			}
			p.filters = append(p.filters, filter{f, i, rank})
		}
	}
	slices.SortStableFunc(p.filters, func(a, b filter) int { return cmp.Compare(a.rank, b.rank) })
	return p
}

// after returns the chain once pods have moved. As in kube-scheduler, a filter
// that had nothing to check before the move stays off.
func (q *question) after(p chain, m *move) chain {
	m.from = q.snapshot
	parts := slices.Clone(p.parts)
	for i, before := range p.parts {
		if before.after != nil {
			parts[i] = before.after(m)
			parts[i].policy = before.policy
		}
	}
	moved := q.newChain(parts)
	moved.filters = slices.DeleteFunc(moved.filters, func(f filter) bool {
		return !parts[f.part].joined && !slices.ContainsFunc(p.filters, func(before filter) bool { return before.Plugin == f.Plugin })
	})
	return moved
}

// firstRefusing returns the first filter that a row does not pass, or nil.
func (p *chain) firstRefusing(row int32) *filter {
	for i := range p.filters {
		if !p.filters[i].Passes(row) {
			return &p.filters[i]
		}
	}
	return nil
}

// nominees returns, by row, the other pods for which room is held against this
// one: those that are nominated to the node and at least as important.
func (q *question) nominees() map[int32][]*v1.Pod {
	if q.snapshot.nominees.Len() == 0 {
		return nil
	}
	byRow := map[int32][]*v1.Pod{}
	for key, other := range q.snapshot.nominees.All() {
		if key != object.Key(q.pod) && podstate.Priority(other) >= podstate.Priority(q.pod) {
			row := q.nodes.Row(other.Status.NominatedNodeName)
			byRow[row] = append(byRow[row], other)
		}
	}
	for _, pods := range byRow {
		slices.SortFunc(pods, compareObjects)
	}
	return byRow
}
