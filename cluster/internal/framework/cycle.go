package framework

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Cycle is the decision on one pod, by the policies of one state.
type Cycle struct {
	//nolint:containedctx // a caller's policy may be asked again, about a nominated pod
	Context context.Context
	State   *state.State
	// Pod is admitted, and lacks the volumes whose place cannot be known.
	Pod *v1.Pod
	Now time.Time

	profile *Profile
	// failure is the first fault of a caller's policy.
	failure atomic.Pointer[error]
}

// Fail ends the cycle with an error, unless it has one.
func (c *Cycle) Fail(err error) { c.failure.CompareAndSwap(nil, &err) }

// Err returns the cycle's failure, or the context's error.
func (c *Cycle) Err() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return c.Context.Err()
}

func (c *Cycle) nodes() *nodeset.Table { return &c.State.Core.Nodes }

// FilterByName makes a plugin of a filter that does not share the node table.
func (c *Cycle) FilterByName(plugin string, filter func(node string) (reason string, resolvable bool)) byrow.Filter {
	return byrow.Filter{
		Plugin: plugin,
		Passes: func(row int32) bool {
			reason, _ := filter(c.nodes().Name(row))
			return reason == ""
		},
		Refusal: func(row int32) ([]string, bool) {
			reason, resolvable := filter(c.nodes().Name(row))
			return []string{reason}, resolvable
		},
	}
}

// ScorerByName makes a plugin of a scorer that does not share the node table.
func (c *Cycle) ScorerByName(plugin string, score func(nodes []string) []int64) byrow.Scorer {
	return byrow.Scorer{Plugin: plugin, Once: true, Score: func(rows nodeset.Rows, byRow []uint8) {
		names := c.nodes().Names(rows)
		scores := score(names)
		outOfRange := func(score int64) bool { return score < 0 || score > byrow.MaxScore }
		if len(scores) != len(names) || slices.ContainsFunc(scores, outOfRange) {
			c.Fail(fmt.Errorf("policy %s: Score must return a number from 0 to %d for each node", plugin, byrow.MaxScore))
			return
		}
		for i, row := range c.nodes().Rows(names) {
			byRow[row] = uint8(scores[i])
		}
	}}
}

// admissionPolicy refuses a manifest that the API server would.
var admissionPolicy = &Policy{Name: "admission"}

// Decide filters and scores the nodes for a pod. A manifest is admitted first, and gets
// what controllers would create for it. The cache may be nil.
func (sc *Scheduler) Decide(ctx context.Context, s *state.State, pod *v1.Pod, cache *Cache) (*Decision, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d := &Decision{Cycle: &Cycle{Context: ctx, Now: sc.Now, profile: sc.ProfileOf(pod)}, asked: pod}
	cache.start(s, pod)
	var results []result
	if object.IsManifest(pod) {
		var err error
		if pod, err = admission.Pod(s, pod); err != nil {
			results = append(results, result{policy: admissionPolicy, err: &byrow.Rejection{Message: err.Error()}})
		}
		var created []state.Object
		pod, created = sc.Prepare(s, pod)
		s = s.Put(created...)
	}
	d.State = s
	d.Pod, d.unforeseeable = volumes.WithoutUnforeseeable(s, pod)
	d.chain = d.newChain(d.evaluate(results, cache))
	d.chooseCandidates(sc.Nodes)
	d.filter(cache)
	if err := d.Err(); err != nil {
		return nil, err
	}
	d.score(cache, sc.Seed)
	if err := d.Err(); err != nil {
		return nil, err
	}
	return d, nil
}

// A result is one policy's part in a decision.
type result struct {
	policy *Policy
	// err says that no node can take the pod. The evaluation is then empty.
	err error
	Evaluation
}

func (c *Cycle) evaluate(results []result, cache *Cache) []result {
	results = slices.Grow(results, len(c.profile.Policies))
	for _, p := range c.profile.Policies {
		e, cached := cache.evaluation(p.Policy)
		var err error
		if !cached {
			e, err = p.Evaluate(c)
		}
		if !errors.Is(err, ErrSkip) {
			results = append(results, result{p.Policy, err, e})
		}
	}
	return results
}

func (d *Decision) chooseCandidates(names []string) {
	if names == nil {
		d.candidates = d.nodes().Occupied()
		return
	}
	rows, unknown := d.nodes().Rows(names), map[string]bool{}
	for i, row := range rows {
		if row == nodeset.None {
			unknown[names[i]] = true
		}
	}
	d.candidates, d.unknown = d.nodes().SetOf(rows), len(unknown)
}

// filter sweeps one plugin at a time over the rows that are left.
func (d *Decision) filter(cache *Cache) {
	if d.rejecting() != nil {
		d.feasible = d.nodes().NoRows()
		return
	}
	d.feasible = slices.Clone(d.candidates)
	left := d.feasible.Len()
	for i := range d.chain.filters {
		f := &d.chain.filters[i]
		var reached nodeset.Rows
		if f.Fails != nil {
			reached = slices.Clone(d.feasible)
		}
		cache.filter(f.Filter, d.chain.results[f.result].Signature, d.feasible)
		if f.Fails != nil {
			reached.Subtract(d.feasible)
			d.inspectRefusals(f, reached)
		}
		before := left
		left = d.feasible.Len()
		f.refusedSome = left < before
	}
	// A node must fit both with its nominees and without, since they may never come.
	for row := range d.nominatedRows() {
		if with, ok := d.withNominees(row); ok && with.firstRefusing(row) != nil {
			d.feasible.Remove(row)
			d.heldForNominees = true
		}
	}
	d.endIfFailed()
}

// nominatedRows yields the feasible rows for which some pod is nominated.
func (d *Decision) nominatedRows() iter.Seq[int32] {
	if d.feasible.Len() == 1 { // as when a pod is tried on its own nominated node
		return d.feasible.All()
	}
	return func(yield func(int32) bool) {
		for node := range d.State.NominatedNodes() {
			if row := d.nodes().Row(node); d.feasible.Has(row) && !yield(row) {
				return
			}
		}
	}
}
