package gang

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/preemption"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// PlaceWithFewVictims takes as few victims as a greedy search finds, and breaks no budget.
// The search is exhaustive unless it ran into its bound on some node.
func (g Gang) PlaceWithFewVictims(ctx context.Context, s *state.State, view *budgets.View, rules pdb.Rules) (plan *Plan, exhaustive bool, err error) {
	if plan, err = g.Place(ctx, s, nil); err != nil || plan.Found {
		return plan, true, err
	}
	exhaustive = true
	plan, err = g.Place(ctx, s, func() RoomMaker {
		fewest := preemption.NewFewest(view, rules)
		return func(plan *Plan, d *framework.Decision, lacking int) (string, error) {
			node, victims, err := fewest.Next(d, lacking)
			plan.State, plan.Victims = plan.State.Without(state.Objects{Pods: victims}), append(plan.Victims, victims...)
			exhaustive = exhaustive && fewest.Exhaustive()
			return node, err
		}
	})
	if err == nil && plan.Found {
		// A victim that one pod took may be needless once a later pod has taken its own.
		aboveAll := &v1.Pod{Spec: v1.PodSpec{Priority: new(int32(math.MaxInt32))}} // The gang's pods may differ in priority.
		plan.Victims, err = g.needed(ctx, s, plan.Seats, pdb.Candidates(aboveAll, plan.Victims))
	}
	return plan, exhaustive, err
}

// Preempt plans as kube-scheduler does for a group: it places the gang as if no pod of a
// lower priority were there, and then lets each return that can. That may break budgets,
// but the pods which would break one return first.
func (g Gang) Preempt(ctx context.Context, s *state.State, view *budgets.View) (*Plan, error) {
	lower := preemption.Below(s, g.Pods[0])
	plan, err := g.Place(ctx, s.Without(state.Objects{Pods: lower}), nil)
	if err != nil || !plan.Found {
		return plan, err
	}
	// As a rule only the pods on the gang's own nodes are in its way.
	used := nodesOf(plan.Seats)
	near := slices.DeleteFunc(slices.Clone(lower), func(pod *v1.Pod) bool { return !used[pod.Spec.NodeName] })
	if enough, err := g.fits(ctx, s.Without(state.Objects{Pods: near}), plan.Seats); err != nil {
		return nil, err
	} else if enough {
		lower = near
	}
	var breaking, others []*v1.Pod
	ledger, _ := view.SchedulersLedger(lower)
	for _, pod := range lower {
		if ledger.Check(pod).Allowed() {
			others = append(others, pod)
		} else {
			breaking = append(breaking, pod)
		}
		ledger = ledger.Charge(pod)
	}
	plan.Victims, err = g.needed(ctx, s, plan.Seats, append(breaking, others...))
	return plan, err
}

func nodesOf(seats []Seat) map[string]bool {
	nodes := map[string]bool{}
	for _, seat := range seats {
		nodes[seat.Node] = true
	}
	return nodes
}

// needed lets the victims return to the state, in order, and returns those that cannot.
func (g Gang) needed(ctx context.Context, s *state.State, seats []Seat, victims []*v1.Pod) (needed []*v1.Pod, err error) {
	s = s.Without(state.Objects{Pods: victims})
	for _, victim := range victims {
		back := s.Put(victim)
		// The seats on its own node are the quickest to object.
		near := slices.DeleteFunc(slices.Clone(seats), func(seat Seat) bool { return seat.Node != victim.Spec.NodeName })
		mayReturn := true
		for _, asked := range [][]Seat{near, seats} {
			if mayReturn && err == nil {
				mayReturn, err = g.fits(ctx, back, asked)
			}
		}
		switch {
		case err != nil:
			return nil, err
		case mayReturn:
			s = back
		default:
			needed = append(needed, victim)
		}
	}
	return needed, nil
}

// fits reports whether the pods can take these seats in a state.
func (g Gang) fits(ctx context.Context, s *state.State, seats []Seat) (bool, error) {
	plan := &Plan{State: s}
	for _, seat := range seats {
		if seated, err := g.seat(ctx, plan, seat.Pod, seat.Node); !seated {
			return false, err
		}
	}
	return true, nil
}
