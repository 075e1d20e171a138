package fleet

import (
	"context"
	"math"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A trial is a step that has been simulated.
type trial struct {
	// add has offers, nodes has what was made of them, and bought describes those.
	add    []int
	nodes  []cluster.NewNode
	bought []Purchase
	remove []*node
	saving float64
	result *cluster.Result
	// emptied is from [emptiedDomain].
	emptied string
	// random has the step's outcomes in random orders. If one fails, risk says how, and the result is that order's.
	random []outcome
	risk   string
	// askAgain is that of the position before the step.
	askAgain bool
}

func (t *trial) evicted() int { return len(t.result.Moves) }

func (t *trial) savingPerEviction() float64 { return perPod(t.saving, t.evicted()) }

// perPod puts what needs no eviction before all else.
func perPod(amount float64, pods int) float64 { return amount / math.Max(float64(pods), 1e-9) }

// objection says why the step may not be taken, or is "".
func (t *trial) objection() string {
	switch why := objectionTo(t.result); {
	case t.risk != "":
		return t.risk
	case why == "" && t.emptied != "":
		return "its pods must spread, and no node would be left with " + t.emptied
	default:
		return why
	}
}

// objectionTo says what is wrong with a drain, or is "". A drain can have the verdict yes and still
// cost pods their nodes: by preemption, which ignores annotations, or if their priority is negative.
func objectionTo(drain *cluster.Result) string {
	switch preempts := slices.IndexFunc(drain.Findings, func(f verdict.Finding) bool { return f.Code == verdict.Preempted }); {
	case drain.Verdict != verdict.Yes:
		return "its drain has the verdict " + string(drain.Verdict) + ": " + drain.Findings[0].String()
	case preempts >= 0:
		return "its drain would cost other pods their nodes: " + drain.Findings[preempts].String()
	case drain.Unplaced() > 0:
		return "its drain would leave pods without a node"
	default:
		return ""
	}
}

// try plays the step that adds a node of each offer, and drains and removes the other nodes.
func (c *consolidation) try(ctx context.Context, from position, add []int, remove []*node) (t *trial, err error) {
	t = &trial{add: add, remove: remove, saving: priceOfAll(remove) - c.market.priceOf(add), askAgain: from.askAgain}
	t.nodes = c.market.newNodes(add, func(name string) bool {
		return from.snap.Node(name) != nil || c.start.Node(name) != nil || c.removed[name]
	})
	for i, node := range t.nodes {
		t.bought = append(t.bought, c.market.purchase(node, add[i], 0))
	}
	if t.result, err = c.play(ctx, from.snap, t.nodes, remove, 0); err != nil {
		return nil, err
	}
	if t.emptied = emptiedDomain(remove, t.result.Snapshot); t.objection() != "" {
		return t, nil
	}
	return t, c.confirm(ctx, from, t)
}

func (c *consolidation) play(ctx context.Context, snap *cluster.Snapshot, add []cluster.NewNode, remove []*node, seed uint64) (*cluster.Result, error) {
	grown, err := snap.WithNewNodes(add...)
	if err != nil {
		return nil, err
	}
	options := c.simulateOptions()
	options.InputFindings, options.Seed = nil, seed
	return grown.Simulate(ctx, options, cluster.RemoveNodes(namesOf(remove)...))
}
