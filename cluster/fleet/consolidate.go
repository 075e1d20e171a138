package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// ConsolidateOptions are the options of [Consolidate]. Without machines it only removes nodes, and
// a node's price is its number of CPUs.
type ConsolidateOptions struct {
	Options
	// MaxEvictions, unless nil, is the most evictions over all steps.
	MaxEvictions *int
	// MinSaving is the least that a step must save.
	MinSaving float64
	// Keep, unless nil, returns why a node of the snapshot must stay, or "". Use it for rules of your
	// own, such as nodes that you do not manage. The reason goes into [Plan.Stays].
	Keep func(*v1.Node) string
}

// A Plan is the answer of [Consolidate]. Its verdict is unknown if the input is in doubt.
type Plan struct {
	cluster.Answer
	// Steps are to be taken in order, and you may stop after any of them. Those that save most for
	// each eviction come first. The exceptions are a step with AskAgain, and one that needs the one
	// before it and cannot be joined with it.
	Steps []Step `json:"steps"`
	// Bought describes the nodes that the steps add.
	Bought  []Purchase `json:"bought"`
	Price   Price      `json:"price"`
	Evicted int        `json:"evicted"`
	// Stays says, for each node that was there and is not removed, why.
	Stays map[string]string `json:"stays"`
	// Interrupted is set if the context ended the search. The steps found so far are still valid.
	Interrupted bool `json:"interrupted,omitempty"`
	// Snapshot is the cluster after the last step, even if that is past one with AskAgain.
	Snapshot *cluster.Snapshot `json:"-"`
}

// A Step adds some nodes, and then drains and removes others, all at once.
type Step struct {
	Add     []string `json:"add"`
	Remove  []string `json:"remove"`
	Evicted int      `json:"evicted"`
	// Price is that of the whole fleet after the step.
	Price float64 `json:"price"`
	// AskAgain is set if the step depends on where pods land that move before it. Stop before it, and
	// plan again once they run. It and the later steps are only a forecast.
	AskAgain bool `json:"askAgain,omitempty"`
}

// Consolidate plans a cheaper fleet for the pods that run. Every step has been simulated, and has the
// verdict yes in the usual order of pods and in random ones. The plan is the same on any number of cores,
// and planning again on its result finds nothing. If the context ends, it returns the plan so far and
// no error. Errors are those of [cluster.Snapshot.Simulate].
func Consolidate(ctx context.Context, snap *cluster.Snapshot, options ConsolidateOptions) (*Plan, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if ptr.Deref(options.MaxEvictions, 0) < 0 || !(options.MinSaving >= 0) {
		return nil, fmt.Errorf("%w: MaxEvictions or MinSaving is negative", cluster.ErrInvalidOptions)
	}
	c := &consolidation{ConsolidateOptions: &options, start: snap, prices: newPriceList(options.Machines), stays: map[string]string{}, blocked: map[string]string{}, removed: map[string]bool{}}
	c.snap = snap.Without(cluster.Objects{Doubts: snap.Doubts()}) // They are about the whole plan, and are in its answer.
	err := c.search(ctx)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	return c.plan(err != nil), nil
}

func (c *consolidation) plan(interrupted bool) *Plan {
	p := &Plan{Steps: []Step{}, Bought: []Purchase{}, Evicted: c.evicted, Stays: map[string]string{}, Interrupted: interrupted, Snapshot: c.snap.With(cluster.Objects{Doubts: c.start.Doubts()})}
	findings := slices.Concat(c.start.Doubts().Findings, c.InputFindings, c.findings)
	for _, node := range c.start.Nodes() {
		price, _ := c.priceOf(node)
		if p.Price.Before += price; c.snap.Node(node.Name) != nil {
			p.Stays[node.Name] = cmp.Or(c.blocked[node.Name], c.stays[node.Name], "the search was interrupted before its turn")
		}
	}
	if total, notes := c.prices.total(c.start); len(c.Machines) > 0 {
		for i := range notes {
			if total == 0 { // No node has a price, so none was judged.
				notes[i].Effect = verdict.EffectUnknown
			}
		}
		findings = append(findings, notes...)
	}
	price := p.Price.Before
	for i, t := range c.steps {
		price -= t.saving
		step := Step{Add: []string{}, Remove: namesOf(t.remove), Evicted: t.evicted(), Price: rounded(price), AskAgain: t.askAgain}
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
