package framework

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A chain is the policies' results, with the filters that run in their order.
type chain struct {
	results []result
	filters []filter
}

type filter struct {
	*byrow.Filter
	// result is the index of the policy's result, and rank the filter's place in the profile.
	result, rank int
	refusedSome  bool
}

func (c *Cycle) newChain(results []result) chain {
	ch := chain{results: results}
	for i := range results {
		for j := range results[i].Filters {
			f := &results[i].Filters[j]
			rank := slices.Index(c.profile.Filters, f.Plugin)
			switch {
			case results[i].policy.Custom:
				rank = len(c.profile.Filters)
			case f.Early:
				rank = -1
			case rank < 0:
				continue
			}
			ch.filters = append(ch.filters, filter{Filter: f, result: i, rank: rank})
		}
	}
	slices.SortStableFunc(ch.filters, func(a, b filter) int { return cmp.Compare(a.rank, b.rank) })
	return ch
}

// firstRefusing returns the first filter that a row does not pass, or nil.
func (ch *chain) firstRefusing(row int32) *filter {
	for i := range ch.filters {
		if !ch.filters[i].Passes(row) {
			return &ch.filters[i]
		}
	}
	return nil
}

// A Trial is a change to the pods of one node, which is only tried out.
type Trial struct {
	Node              string
	Arriving, Leaving []*v1.Pod
	before, after     *state.State
}

// State returns the state after the trial, for policies that cannot count pods in and out.
func (t *Trial) State() *state.State {
	if t.after == nil {
		var bound []*v1.Pod
		for _, pod := range t.Arriving {
			bound = append(bound, state.BoundTo(pod, t.Node))
		}
		t.after = t.before.Without(state.Objects{Pods: t.Leaving}).With(state.Objects{Pods: bound})
	}
	return t.after
}

// after returns the chain once pods have come and gone. As in kube-scheduler, a filter
// that had nothing to check before stays off.
func (c *Cycle) after(ch chain, row int32, arriving, leaving []*v1.Pod) chain {
	t := &Trial{Node: c.nodes().Name(row), Arriving: arriving, Leaving: leaving, before: c.State}
	results := slices.Clone(ch.results)
	for i := range results {
		if after := results[i].After; after != nil {
			results[i].Evaluation = after(t)
		}
	}
	moved := c.newChain(results)
	moved.filters = slices.DeleteFunc(moved.filters, func(f filter) bool {
		return !results[f.result].policy.Custom && !slices.ContainsFunc(ch.filters, func(before filter) bool { return before.Plugin == f.Plugin })
	})
	return moved
}

// nominees returns the other pods whose room in a row this pod may not take: those that are
// nominated to the node and have at least its priority.
func (c *Cycle) nominees(row int32) []*v1.Pod {
	return slices.DeleteFunc(c.State.Nominees(c.nodes().Name(row)), func(other *v1.Pod) bool {
		return object.Key(other) == object.Key(c.Pod) || podstate.Priority(other) < podstate.Priority(c.Pod)
	})
}

// withNominees returns the chain that counts a row's nominees, if it has any.
func (d *Decision) withNominees(row int32) (with chain, ok bool) {
	nominees := d.nominees(row)
	if len(nominees) == 0 {
		return chain{}, false
	}
	return d.after(d.chain, row, nominees, nil), true
}

// chainFor returns the chain whose verdict on a row holds. kube-scheduler first
// tries a node with its nominees, and only if that passes without them.
func (d *Decision) chainFor(row int32) (deciding chain, withNominees bool) {
	if with, ok := d.withNominees(row); ok && with.firstRefusing(row) != nil {
		return with, true
	}
	return d.chain, false
}
