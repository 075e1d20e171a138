package peer

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// countStalls plays something in ten random orders, none of which a plan was checked with.
func countStalls(works func(cluster.SimulateOptions) bool) (stalls float64) {
	for seed := range uint64(10) {
		if !works(cluster.SimulateOptions{Seed: 5000 + seed}) {
			stalls++
		}
	}
	return stalls
}

func nodesOfStep(bought []fleet.Purchase, step int) (nodes []cluster.NewNode) {
	for _, p := range bought {
		if p.Step == step {
			nodes = append(nodes, cluster.NewNode{Name: p.Node, Template: p.Template})
		}
	}
	return nodes
}

// stallsOfOrder buys the next round whenever pods wait, and the reserve last.
func stallsOfOrder(ctx context.Context, snap *cluster.Snapshot, order *fleet.Order) float64 {
	return countStalls(func(options cluster.SimulateOptions) bool {
		round := 0
		options.Autoscaler = func(context.Context, *cluster.Snapshot, []*v1.Pod) ([]cluster.NewNode, error) {
			round++
			return nodesOfStep(slices.Concat(order.Bought, order.Reserve), round), nil
		}
		return must(snap.Simulate(ctx, options, cluster.Schedule(snap.PodsOn("")...))).Verdict == verdict.Yes
	})
}

// stallsOfPlan takes all steps. Where the plan says to ask again, it goes on from the cluster that the plan expects.
func stallsOfPlan(ctx context.Context, start *cluster.Snapshot, plan *fleet.Plan) float64 {
	take := func(snap *cluster.Snapshot, i int, options cluster.SimulateOptions) *cluster.Result {
		grown := must(snap.WithNewNodes(nodesOfStep(plan.Bought, i+1)...))
		return must(grown.Simulate(ctx, options, cluster.RemoveNodes(plan.Steps[i].Remove...)))
	}
	expected := []*cluster.Snapshot{start}
	for i := range plan.Steps {
		expected = append(expected, take(expected[i], i, cluster.SimulateOptions{}).Snapshot)
	}
	return countStalls(func(options cluster.SimulateOptions) bool {
		snap := start
		for i, step := range plan.Steps {
			if step.AskAgain {
				snap = expected[i]
			}
			result := take(snap, i, options)
			if snap = result.Snapshot; result.Verdict != verdict.Yes {
				return false
			}
		}
		return true
	})
}
