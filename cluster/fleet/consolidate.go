package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// ConsolidateOptions shape [Consolidate]. Without machines it only removes nodes, and a
// node's price is its number of CPUs.
type ConsolidateOptions struct {
	Options
	// MaxEvictions, unless nil, is the most evictions over all steps.
	MaxEvictions *int
	// MinSaving is the least that a step must save.
	MinSaving float64
}

// A Plan is the answer of [Consolidate]. Its verdict is unknown if the input is in doubt.
type Plan struct {
	cluster.Answer
	// Steps are to be taken in order, and you may stop after any of them.
	Steps   []Step     `json:"steps"`
	Bought  []Purchase `json:"bought"`
	Price   Price      `json:"price"`
	Evicted int        `json:"evicted"`
	// Stays says, for each node that was there and is not removed, why.
	Stays map[string]string `json:"stays"`
	// Interrupted is set if the context ended the search. The steps so far hold all the same.
	Interrupted bool `json:"interrupted,omitempty"`
	// Snapshot is the cluster after the last step.
	Snapshot *cluster.Snapshot `json:"-"`
}

// A Step adds some nodes, and then drains and removes others, all at once.
type Step struct {
	Add     []string `json:"add"`
	Remove  []string `json:"remove"`
	Evicted int      `json:"evicted"`
	// Price is that of the whole fleet after the step.
	Price float64 `json:"price"`
}

// Consolidate plans a cheaper fleet for the pods that run. Every step has been simulated,
// and has the verdict yes. The plan is the same on any number of cores, and planning again on its
// result finds nothing. If the context ends, it returns the plan so far and no error.
// Errors are those of [cluster.Snapshot.Simulate].
func Consolidate(ctx context.Context, snap *cluster.Snapshot, options ConsolidateOptions) (*Plan, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if ptr.Deref(options.MaxEvictions, 0) < 0 || !(options.MinSaving >= 0) {
		return nil, fmt.Errorf("%w: MaxEvictions or MinSaving is negative", cluster.ErrInvalidOptions)
	}
	c := &consolidation{ConsolidateOptions: &options, start: snap, prices: newPriceList(options.Machines), stays: map[string]string{}, removed: map[string]bool{}}
	c.snap = snap.Without(cluster.Objects{Doubts: snap.Doubts()}) // They are about the whole plan, and are in its answer.
	err := c.search(ctx)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	return c.plan(err != nil), nil
}

type consolidation struct {
	*ConsolidateOptions
	start, snap *cluster.Snapshot
	prices      priceList
	// survey is made afresh for each pass over the nodes.
	*survey
	lowerBound float64
	steps      []*trial
	// stays says why a node was kept, and removed has the nodes that are gone, whose names are not used again.
	stays   map[string]string
	removed map[string]bool
}

// A trial is a proposal that has been simulated.
type trial struct {
	*proposal
	bought []Purchase
	result *cluster.Result
}

// objection says why the step may not be taken, or is "". A drain can have the verdict yes and
// still cost pods: by preemption, which heeds no annotation, or if their priority is negative.
func (t *trial) objection() string {
	findings := t.result.Findings
	switch preempts := slices.IndexFunc(findings, func(f verdict.Finding) bool { return f.Code == verdict.Preempted }); {
	case t.result.Verdict != verdict.Yes:
		return "its drain has the verdict " + string(t.result.Verdict) + ": " + findings[0].String()
	case preempts >= 0:
		return "its drain would cost other pods their nodes: " + findings[preempts].String()
	case t.result.Unplaced() > 0:
		return "its drain would leave pods without a node"
	default:
		return ""
	}
}

// placePending gives their nodes to the Pending pods that fit, so that no step takes their room.
func (c *consolidation) placePending(ctx context.Context) error {
	isPending := func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" }
	if !slices.ContainsFunc(c.snap.Objects().Pods, isPending) {
		return nil
	}
	result, err := c.snap.Simulate(ctx, c.simulateOptions())
	if err == nil {
		c.snap = result.Snapshot
	}
	return err
}

// search passes over the nodes until one pass finds nothing. That last pass remembers
// nothing of the earlier ones, so a new search on its result finds nothing either.
func (c *consolidation) search(ctx context.Context) (err error) {
	if err := c.placePending(ctx); err != nil {
		return err
	}
	for pass, found := 0, true; found; pass++ {
		if c.survey, err = c.newSurvey(ctx); err != nil {
			return err
		}
		if pass == 0 {
			c.lowerBound = c.leastPrice()
		}
		found = false
		for candidate := c.nextCandidate(); candidate != nil; candidate = c.nextCandidate() {
			c.report(c.countTried(), len(c.nodes))
			candidate.tried = true
			step, err := c.firstThatHolds(ctx, candidate)
			if err != nil {
				return err
			}
			if step != nil {
				found = true
				c.take(step)
			}
		}
	}
	return ctx.Err()
}

// firstThatHolds tries the proposals that remove a node, one on each core. It takes the
// first in their order, whichever ends first.
func (c *consolidation) firstThatHolds(ctx context.Context, candidate *node) (*trial, error) {
	proposals, why := c.propose(candidate)
	for batch := range slices.Chunk(proposals, runtime.GOMAXPROCS(0)) {
		trials, errs := make([]*trial, len(batch)), make([]error, len(batch))
		var wg sync.WaitGroup
		for i, p := range batch {
			wg.Go(func() { trials[i], errs[i] = c.try(ctx, p) })
		}
		wg.Wait()
		for i, t := range trials {
			if errs[i] != nil || t.objection() == "" {
				return t, errs[i]
			}
			if len(t.remove) == 1 {
				why = t.objection()
			}
		}
	}
	c.stays[candidate.name] = why
	return nil, nil //nolint:nilnil // no step removes the node
}

func (c *consolidation) try(ctx context.Context, p *proposal) (*trial, error) {
	t := &trial{proposal: p}
	nodes := c.market.newNodes(p.add, func(name string) bool {
		return c.snap.Node(name) != nil || c.start.Node(name) != nil || c.removed[name]
	})
	for i, node := range nodes {
		t.bought = append(t.bought, c.market.purchase(node, p.add[i], 0))
	}
	grown, err := c.snap.WithNewNodes(nodes...)
	if err != nil {
		return nil, err
	}
	options := c.simulateOptions()
	options.InputFindings = nil
	t.result, err = grown.Simulate(ctx, options, cluster.RemoveNodes(namesOf(p.remove)...))
	return t, err
}

func (c *consolidation) take(t *trial) {
	c.snap, c.steps = t.result.Snapshot, append(c.steps, t)
	for _, n := range t.remove {
		c.removed[n.name] = true
	}
	c.update(c.snap, t)
	t.result.Snapshot = nil // Only the last is needed.
}

func (c *consolidation) evicted() (n int) {
	for _, t := range c.steps {
		n += len(t.result.Moves)
	}
	return n
}

func (c *consolidation) plan(interrupted bool) *Plan {
	p := &Plan{Steps: []Step{}, Bought: []Purchase{}, Evicted: c.evicted(), Stays: map[string]string{}, Interrupted: interrupted, Snapshot: c.snap.With(cluster.Objects{Doubts: c.start.Doubts()})}
	findings := slices.Concat(c.start.Doubts().Findings, c.InputFindings)
	for _, node := range c.start.Nodes() {
		price, _ := c.priceOf(node)
		if p.Price.Before += price; c.snap.Node(node.Name) != nil {
			p.Stays[node.Name] = cmp.Or(c.stays[node.Name], "the search was interrupted before its turn")
		}
	}
	if _, notes := c.prices.total(c.start); len(c.Machines) > 0 {
		findings = append(findings, notes...)
	}
	price := p.Price.Before
	for i, t := range c.steps {
		price -= t.saving
		step := Step{Add: []string{}, Remove: namesOf(t.remove), Evicted: len(t.result.Moves), Price: rounded(price)}
		for _, bought := range t.bought {
			bought.Step = i + 1
			step.Add, p.Bought = append(step.Add, bought.Node), append(p.Bought, bought)
		}
		p.Steps = append(p.Steps, step)
		findings = append(findings, t.result.Findings...)
	}
	if len(p.Bought) > 0 {
		findings = append(findings, c.market.doubts...)
	}
	p.Answer = withFindings(cluster.Answer{}, findings...)
	p.Price = Price{Before: rounded(p.Price.Before), After: rounded(price), LowerBound: rounded(c.lowerBound)}
	return p
}
