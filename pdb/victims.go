package pdb

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
)

// DefaultMaxCalls is the default bound on one node's search. It is enough to
// try every set of 12 candidates.
const DefaultMaxCalls = 5000

// A FitsFunc reports whether the preemptor fits on the node once exactly these
// victims have gone. They come most important first, in a slice that is the
// function's own. Calls are made one at a time, and never twice for a set.
type FitsFunc func(ctx context.Context, victims []*v1.Pod) (bool, error)

// SearchOptions configure [Ledger.SelectVictims]. The zero value never breaks a budget,
// and has the default bound.
type SearchOptions struct {
	// BestEffort falls back to kube-scheduler's victims when the search finds
	// none that are safe.
	BestEffort bool `json:"bestEffort,omitempty"`
	// MaxCalls bounds the search's calls of the [FitsFunc]. Nil means
	// [DefaultMaxCalls], and zero or less means no search.
	//
	// The search keeps a call in reserve for each victim that it may have to put
	// back. So it needs more calls than there are candidates to start at all.
	//
	// kube-scheduler's procedure always runs, and is not counted: it makes one
	// call for each candidate, and one or two more.
	MaxCalls *int `json:"maxCalls,omitempty"`
	// Limit, unless nil, also bounds this search together with all the others that
	// are given it.
	Limit *CallLimit `json:"-"`
	// Hints, unless nil, avoid most calls, and keep the search within its bound on nodes
	// with many candidates.
	Hints *Hints `json:"-"`
}

func (o SearchOptions) maxCalls() int {
	if o.MaxCalls == nil {
		return DefaultMaxCalls
	}
	return max(0, *o.MaxCalls)
}

// SelectVictims chooses which of the candidates on a node should go, so that a
// preemptor fits. See [Candidates] for those that kube-scheduler would offer.
// The node's name only labels the plan.
//
// It runs kube-scheduler's procedure, and keeps those victims if they break no
// budget. Otherwise it searches for victims that break none: the set that
// spares the most important candidate if any does, then the next, and so on.
//
// Both assume that removing more pods never makes the preemptor fit worse. Where that
// is false, as with pod affinity, a set may be missed, but the victims returned are
// always a set that fits accepted. An error from fits or from the context ends the
// selection, and comes with a plan that holds only Node and SearchCalls.
//
// kube-scheduler's procedure puts back first the pods that a budget would refuse. Every
// victim that the search returns is needed, even if the search reached its limit.
func (l *Ledger) SelectVictims(ctx context.Context, node string, candidates []*v1.Pod, fits FitsFunc, options SearchOptions) (Plan, error) {
	if fits == nil {
		return Plan{Node: node}, fmt.Errorf("%w: the fits function is nil", ErrInvalidOptions)
	}
	m := &memoizedFits{ctx: ctx, call: fits, pods: byImportance(candidates), answers: map[string]bool{}}
	m.shortages = options.Hints.shortagesFor(m.pods)
	plan := l.plan(m, options)
	if m.err != nil {
		return Plan{Node: node, SearchCalls: plan.SearchCalls}, fmt.Errorf("selecting victims on node %q: %w", node, m.err)
	}
	plan.Node = node
	return plan, nil
}

func (l *Ledger) plan(m *memoizedFits, options SearchOptions) Plan {
	first, ok := l.reprieve(m)
	if !ok {
		return Plan{Outcome: OutcomeNoRoom, Exhaustive: true}
	}
	victims := m.podsIn(first)
	violations, broken := l.violations(victims)
	if violations == 0 {
		return Plan{Outcome: OutcomeSafe, Victims: victims, Exhaustive: true}
	}
	var safe podSet
	plan, found := Plan{Budgets: broken}, false
	options.Limit.spend(options.maxCalls(), func(maxCalls int) int {
		s := newSearch(l, m, maxCalls)
		safe, found = s.best()
		plan.SearchCalls, plan.Exhaustive = s.used(), !s.cutShort
		return plan.SearchCalls
	})
	switch {
	case found:
		plan.Outcome, plan.Victims = OutcomeSafe, m.podsIn(safe)
	case options.BestEffort:
		plan.Outcome, plan.Victims, plan.Violations = OutcomeViolating, victims, violations
	case plan.Exhaustive:
		plan.Outcome = OutcomeBlocked
	default:
		plan.Outcome = OutcomeUndecided
	}
	return plan
}

// reprieve is kube-scheduler's procedure. It removes every candidate, then puts
// back each that leaves room: first those that a budget would refuse if all
// went, then the others.
func (l *Ledger) reprieve(m *memoizedFits) (podSet, bool) {
	victims := everyPod(len(m.pods))
	if !m.fits(victims) {
		return nil, false
	}
	verdicts, order := l.verdicts(m.pods), make([]int, 0, len(m.pods))
	for _, allowed := range []bool{false, true} {
		for i, verdict := range verdicts {
			if verdict.Allowed() == allowed {
				order = append(order, i)
			}
		}
	}
	return m.spare(victims, order), true
}
