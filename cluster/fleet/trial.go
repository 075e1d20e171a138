package fleet

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A trial is a step that has been simulated.
type trial struct {
	// add has offers, and bought the nodes that were made of them.
	add    []int
	bought []Purchase
	remove []*node
	saving float64
	result *cluster.Result
	// emptied is from [emptiedDomain].
	emptied string
}

func (t *trial) evicted() int { return len(t.result.Moves) }

func (t *trial) savingPerEviction() float64 { return perPod(t.saving, t.evicted()) }

// perPod puts what needs no eviction before all else.
func perPod(amount float64, pods int) float64 { return amount / math.Max(float64(pods), 1e-9) }

// objection says why the step may not be taken, or is "". A drain can have the verdict yes and
// still cost pods their nodes: by preemption, which ignores annotations, or if their priority is
// negative.
func (t *trial) objection() string {
	findings := t.result.Findings
	switch preempts := slices.IndexFunc(findings, func(f verdict.Finding) bool { return f.Code == verdict.Preempted }); {
	case t.result.Verdict != verdict.Yes:
		return "its drain has the verdict " + string(t.result.Verdict) + ": " + findings[0].String()
	case preempts >= 0:
		return "its drain would cost other pods their nodes: " + findings[preempts].String()
	case t.result.Unplaced() > 0:
		return "its drain would leave pods without a node"
	case t.emptied != "":
		return "its pods must spread, and no node would be left with " + t.emptied
	default:
		return ""
	}
}

// try adds a node of each offer to a snapshot, and drains and removes the others.
func (c *consolidation) try(ctx context.Context, snap *cluster.Snapshot, add []int, remove []*node) (*trial, error) {
	t := &trial{add: add, remove: remove, saving: priceOfAll(remove) - c.market.priceOf(add)}
	nodes := c.market.newNodes(add, func(name string) bool {
		return snap.Node(name) != nil || c.start.Node(name) != nil || c.removed[name]
	})
	for i, node := range nodes {
		t.bought = append(t.bought, c.market.purchase(node, add[i], 0))
	}
	grown, err := snap.WithNewNodes(nodes...)
	if err != nil {
		return nil, err
	}
	options := c.simulateOptions()
	options.InputFindings = nil
	if t.result, err = grown.Simulate(ctx, options, cluster.RemoveNodes(namesOf(remove)...)); err == nil {
		t.emptied = emptiedDomain(remove, t.result.Snapshot)
	}
	return t, err
}

// inParallel returns the results in the order of the inputs, so the number of cores changes nothing.
func inParallel[In, Out any](inputs []In, work func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	var wg sync.WaitGroup
	for i, input := range inputs {
		wg.Go(func() { results[i], errs[i] = work(input) })
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
