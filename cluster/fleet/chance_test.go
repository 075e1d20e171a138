package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// unseen is added to a seed, so that it is none of those with which a plan was checked.
const unseen = 1000

const keep = "annotations: {karpenter.sh/do-not-disrupt: 'true'}"

func nodesOfStep(bought []fleet.Purchase, step int) (nodes []cluster.NewNode) {
	for _, p := range bought {
		if p.Step == step {
			nodes = append(nodes, cluster.NewNode{Name: p.Node, Template: p.Template})
		}
	}
	return nodes
}

// stalls takes a plan's steps in the order of a seed, until it says to ask again.
func stalls(t *testing.T, snap *cluster.Snapshot, plan *fleet.Plan, seed uint64) bool {
	for i, step := range plan.Steps {
		if step.AskAgain {
			break
		}
		grown := must(snap.WithNewNodes(nodesOfStep(plan.Bought, i+1)...))
		result := must(grown.Simulate(t.Context(), cluster.SimulateOptions{Seed: seed}, cluster.RemoveNodes(step.Remove...)))
		if snap = result.Snapshot; result.Verdict != verdict.Yes {
			return true
		}
	}
	return false
}

// leavesPods makes a change in the order of a seed, and buys the next round whenever pods wait.
func leavesPods(t *testing.T, change cluster.Change, bought []fleet.Purchase, seed uint64) bool {
	round := 0
	next := func(context.Context, *cluster.Snapshot, []*v1.Pod) ([]cluster.NewNode, error) {
		round++
		return nodesOfStep(bought, round), nil
	}
	return must(new(cluster.Snapshot).Simulate(t.Context(), cluster.SimulateOptions{Seed: seed, Autoscaler: next}, change)).Unplaced() > 0
}

func podOn(node, name, cpu string) string {
	return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: %[1]s, uid: %[1]s, controller: true}]},
		spec: {nodeName: %s, containers: [{name: c, resources: {requests: {cpu: %s}}}]}}`, name, node, cpu)
}

func TestANodeStaysIfItsDrainWorksOnlyByLuck(t *testing.T) {
	nodes := []string{nodeOf("n1", ""), nodeOf("n2", keep), nodeOf("n3", keep)}
	// n2 has 8 CPUs free, and n3 has 4. The small pod takes the large one's room if it comes first.
	snap := running(append(nodes, podOn("n1", "a", "7"), podOn("n1", "b", "3"), podOn("n2", "c", "4"), podOn("n3", "d", "8"))...)
	want(t, "the drain in the usual order", must(snap.Simulate(t.Context(), cluster.SimulateOptions{}, cluster.RemoveNodes("n1"))).Verdict, verdict.Yes)
	plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{}))
	want(t, "why n1 stays", strings.HasPrefix(plan.Stays["n1"], "it could fail by chance"), true)

	roomy := must(fleet.Consolidate(t.Context(), snap.Without(parse(podOn("n2", "c", "4"))), fleet.ConsolidateOptions{}))
	want(t, "steps if any order works", len(roomy.Steps), 1)
}

func TestAStepWaitsForPodsThatAreAboutToLand(t *testing.T) {
	// The Pending pod goes to n2 or to n3. Only in the first case is there room for the pod of n1.
	onlyN3 := strings.Replace(podOn("n1", "large", "12"), "spec: {", "spec: {nodeSelector: {disk: fast}, ", 1)
	fast := func(node string) string { return strings.Replace(node, "labels: {", "labels: {disk: fast, ", 1) }
	snap := running(fast(nodeOf("n1", "")), nodeOf("n2", keep), fast(nodeOf("n3", keep)), onlyN3).With(parse(podOn("''", "small", "1")))
	plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{}))
	want(t, "the step, and whether to ask again", fmt.Sprint(plan.Steps[0].Remove, plan.Steps[0].AskAgain), "[n1] true")
}

func TestTheLimitOnEvictionsHoldsInOtherOrders(t *testing.T) {
	// The pod of n1 may land on n2, and then moves twice.
	snap := running(nodeOf("n0", keep), nodeOf("n1", ""), nodeOf("n2", ""), podOn("n0", "a", "1"), podOn("n1", "b", "1"), podOn("n2", "c", "1"))
	for limit, askAgain := range map[int]bool{2: true, 3: false} {
		plan := must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{MaxEvictions: &limit}))
		want(t, fmt.Sprint("ask again before step 2, with a limit of ", limit), plan.Steps[1].AskAgain, askAgain)
	}
}

func TestAPodThatFillsANodeCanMoveAmongManyPods(t *testing.T) {
	snap := running(nodeOf("full", keep), deployment("tiny", 105, "10m", "")).With(parse(nodeOf("n1", ""), nodeOf("n2", keep), podOn("n1", "large", "12")))
	want(t, "steps", len(must(fleet.Consolidate(t.Context(), snap, fleet.ConsolidateOptions{})).Steps), 1)
}

func TestPlansSeldomStallInOtherOrders(t *testing.T) {
	options, orders := fleet.ConsolidateOptions{Options: fleet.Options{Machines: ec2()}}, fixture.Cases(20)
	for seed := range uint64(fixture.Cases(2)) {
		snap := loose(t, 3+seed, max(9, fixture.Cases(12)), options.Machines)
		plan, stalled := must(fleet.Consolidate(t.Context(), snap, options)), 0
		for order := range uint64(orders) {
			if stalls(t, snap, plan, unseen+order) {
				stalled++
			}
		}
		if len(plan.Steps) == 0 || plan.Steps[0].AskAgain || 10*stalled > orders {
			t.Errorf("seed %d: %d of %d orders stall the plan %+v", seed, stalled, orders, plan.Steps)
		}
	}
}

func TestTheReserveTakesThePodsThatAnotherOrderLeaves(t *testing.T) {
	change := cluster.Apply(parse(mixed(1, 30)...))
	order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), fleet.Options{Machines: ec2()}, change))
	needed := false
	for seed := range uint64(8) {
		needed = needed || leavesPods(t, change, order.Bought, unseen+seed)
		want(t, "pods left with the reserve", leavesPods(t, change, slices.Concat(order.Bought, order.Reserve), unseen+seed), false)
	}
	want(t, "some order needs the reserve", needed, true)
}

func TestThereIsAReserveEvenIfNothingIsBought(t *testing.T) {
	// The small pod takes the large one's room if it comes first.
	snap := running(nodeOf("n1", ""), nodeOf("n2", ""), podOn("n1", "c", "4"), podOn("n2", "d", "8"))
	change := cluster.Apply(parse(deployment("a", 1, "7", ""), deployment("b", 1, "3", "")))
	order := must(fleet.Buy(t.Context(), snap, fleet.Options{Machines: catalogue(twoTypes)}, change))
	want(t, "nodes bought and in reserve", fmt.Sprint(len(order.Bought), len(order.Reserve)), "0 1")
}

func TestEqualPodsNeedNoReserve(t *testing.T) {
	order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), fleet.Options{Machines: catalogue(twoTypes)}, cluster.Apply(parse(deployment("web", 120, "1", "")))))
	want(t, "the verdict and the reserve", fmt.Sprint(order.Verdict, len(order.Reserve)), "yes0")
}

func TestAPurchaseIsInDoubtIfAnotherOrderNeedsMoreThanMayBeBought(t *testing.T) {
	pools := must(dump.Decode[fleet.Options](read("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: p}, spec: {limits: {nodes: 2}}}"))).NodePools
	options := fleet.Options{Machines: catalogue("name,cpu,memory,pods,price\nm,4,16Gi,110,0.1\n"), NodePools: pools}
	// If the small pods come first, the scheduler puts one on each node.
	order := must(fleet.Buy(t.Context(), new(cluster.Snapshot), options, cluster.Apply(parse(deployment("large", 1, "4", ""), deployment("small", 2, "2", "")))))
	want(t, "the verdict and its cause", fmt.Sprint(order.Verdict, " ", order.Findings[0].Code), "unknown DependsOnOrder")
}
