package cluster

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Drain is the answer of [Snapshot.Drain].
type Drain = Result

// DrainOptions are the options of [Snapshot.Drain]. The last three fields are as in [SimulateOptions].
type DrainOptions struct {
	Options
	// Remove deletes each node once it is empty.
	Remove    bool
	Templates []*v1.Node
	MaxNodes  int
	Force     bool
}

// Drain is [Snapshot.Simulate] with the change [DrainNodes], or [RemoveNodes].
func (s *Snapshot) Drain(ctx context.Context, nodes []string, options DrainOptions) (*Drain, error) {
	change := DrainNodes(nodes...)
	if options.Remove {
		change = RemoveNodes(nodes...)
	}
	return s.Simulate(ctx, SimulateOptions{Options: options.Options, Templates: options.Templates, MaxNodes: options.MaxNodes, Force: options.Force}, change)
}

func (r *Result) addDrain(d *simulation.DrainResult, rules pdb.Rules) {
	r.Outcome, r.Moves, r.Rules, r.Warnings = DrainCompletes, []Move{}, rules, drainWarnings(r.Findings)
	var first []budgets.Eviction
	for _, e := range d.Evictions {
		move := newMove(e, d.Budgets, rules)
		if move.Wave == 0 {
			r.Outcome = DrainBlocked
		} else if move.WhyPending != "" && r.Outcome != DrainBlocked {
			r.Outcome = DrainStrands
		}
		r.Moves, first = append(r.Moves, move), append(first, e.Eviction)
	}
	r.Budgets = budgetsAfter(first, d.Budgets, rules)
	for _, pod := range d.Skipped {
		r.Skipped = append(r.Skipped, Skipped{keyOf(pod), pod.Spec.NodeName, simulation.WhySkipped(pod)})
	}
}

func newMove(e simulation.EvictionResult, view *budgets.View, rules pdb.Rules) Move {
	move := Move{Eviction: newEviction(e.Eviction, view, rules), Workload: Workload(e.Workload), From: e.Pod.Spec.NodeName, Wave: e.Wave, WhyPending: e.WhyPending}
	move.Retryable = e.Retryable
	if e.WaitsFor != nil {
		move.WaitsFor = keyOf(e.WaitsFor)
	}
	if e.Wave == 0 {
		return move
	}
	move.LostData = simulation.EmptyDirs(e.Pod)
	switch {
	case e.Replacement != nil:
		move.Replacement, move.To = keyOf(e.Replacement), e.Replacement.Spec.NodeName
	case e.WhyPending != "":
	case podstate.Finished(e.Pod):
		move.NotReplaced = AlreadyFinished
	case state.ControllerOf(e.Pod).Kind == "":
		move.NotReplaced = NoController
	case !controllers.IsCopied(e.Pod):
		move.NotReplaced = TiedToNode
	case podstate.Terminating(e.Pod):
		move.NotReplaced = AlreadyReplaced
	case e.JobFails:
		move.NotReplaced = JobFails
	default:
		move.NotReplaced = NotNeeded
	}
	return move
}

func drainWarnings(findings []verdict.Finding) (warnings []string) {
	for _, f := range findings {
		if f.Code == verdict.PodReturns || f.Code == verdict.MayNotRecover || f.Code == verdict.DrainHangs {
			warnings = append(warnings, f.Message)
		}
	}
	return warnings
}
