package pdb

import (
	"cmp"
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// An Outcome says how the selection of victims on a node ended. Its text holds no names
// or numbers, so that nodes with the same outcome can be counted together.
type Outcome string

// The outcomes. The first two come with victims.
const (
	OutcomeSafe      Outcome = "node(s) had victims that break no disruption budget"
	OutcomeViolating Outcome = "node(s) had victims that break a disruption budget"
	OutcomeNoRoom    Outcome = "node(s) had no room even without every candidate"
	OutcomeBlocked   Outcome = "node(s) had room only by breaking a disruption budget"
	OutcomeUndecided Outcome = "node(s) had no budget-safe victims within the search's bound"
)

// String returns the outcome's fixed text.
func (o Outcome) String() string { return string(o) }

// A Plan is the result of [Ledger.SelectVictims] on one node.
type Plan struct {
	Node    string
	Outcome Outcome
	// Victims make room, and come most important first. A plan that is found
	// has none only if the preemptor fits as things are.
	Victims []*v1.Pod
	// Violations is [Ledger.Violations] of the victims.
	Violations int
	// Budgets are those that kube-scheduler's victims would break, sorted. They block the
	// preemption, unless the search has found other victims.
	Budgets []types.NamespacedName
	// SearchCalls is how much of [SearchOptions.MaxCalls] was used.
	SearchCalls int
	// Exhaustive is false if that bound cut the search short. Safe victims may
	// then exist though none were found, or less important ones than these.
	Exhaustive bool
}

// Found reports whether the plan makes room.
func (p Plan) Found() bool { return p.Outcome == OutcomeSafe || p.Outcome == OutcomeViolating }

// String returns the plan as one line, without the node's name.
func (p Plan) String() string {
	victims := make([]types.NamespacedName, 0, len(p.Victims))
	for pod := range object.NonNil(p.Victims) {
		victims = append(victims, object.Key(pod))
	}
	switch {
	case p.Outcome == OutcomeBlocked:
		return "every set of victims that makes room breaks a budget" + inBrackets(p.Budgets)
	case p.Outcome == OutcomeUndecided:
		return "the search reached its bound without finding victims that break no budget" + inBrackets(p.Budgets)
	case !p.Found():
		return "no set of victims makes room"
	case len(victims) == 0:
		return "there is room without victims"
	case p.Outcome == OutcomeViolating:
		return "evict " + joinKeys(victims) + ", which breaks " + joinKeys(p.Budgets)
	default:
		return "evict " + joinKeys(victims) + ", which breaks no budget"
	}
}

// BestPlan returns the plan that kube-scheduler would choose among those found,
// and whether there is one. Each of these settles the ties of the one before:
//
//  1. the fewest violations;
//  2. the lowest priority of the most important victim;
//  3. the lowest sum of priorities, each first made non-negative;
//  4. the fewest victims;
//  5. the latest start of the most important victim;
//  6. the node's name.
func BestPlan(plans []Plan) (Plan, bool) {
	var best *cost
	for i := range plans {
		if plans[i].Found() {
			if c := costOf(&plans[i]); best == nil || c.compare(best) < 0 {
				best = c
			}
		}
	}
	if best == nil {
		return Plan{}, false
	}
	return *best.plan, true
}

type cost struct {
	plan        *Plan
	top         *v1.Pod // the most important victim
	prioritySum int64
	victims     int
}

func costOf(plan *Plan) *cost {
	c := &cost{plan: plan}
	for pod := range object.NonNil(plan.Victims) {
		if c.top == nil || compareImportance(pod, c.top) < 0 {
			c.top = pod
		}
		c.prioritySum += int64(podstate.Priority(pod)) - math.MinInt32
		c.victims++
	}
	return c
}

func (c *cost) compare(other *cost) int {
	harm := cmp.Compare(c.victims, other.victims)
	if c.top != nil && other.top != nil {
		harm = cmp.Or(
			cmp.Compare(podstate.Priority(c.top), podstate.Priority(other.top)),
			cmp.Compare(c.prioritySum, other.prioritySum),
			harm,
			compareStart(other.top, c.top))
	}
	return cmp.Or(cmp.Compare(c.plan.Violations, other.plan.Violations), harm, cmp.Compare(c.plan.Node, other.plan.Node))
}
