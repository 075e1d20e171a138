package fleet

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// This file is about nodes that are coming or going. A loop that plans again and again meets
// its own earlier purchases and removals in this state.

// startupTime is how long a new node may take to get ready. After that it counts as broken.
const startupTime = 15 * time.Minute

// isStarting reports whether a node is new, and takes no pods yet. Without a clock, none is.
func (o *Options) isStarting(node *v1.Node) bool {
	isNew := !o.Now.IsZero() && !node.CreationTimestamp.IsZero() && o.Now.Sub(node.CreationTimestamp.Time) < startupTime
	return isNew && !isGoing(node) && !node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, taints.IsStartup)
}

func isGoing(node *v1.Node) bool {
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, taints.IsRemoval)
}

// withAllResources gives a starting node the resources of its type that it does not report yet, such as GPUs.
func (o *Options) withAllResources(node *v1.Node) *v1.Node {
	i := slices.IndexFunc(o.Machines, func(m Machine) bool { return m.Node.Name == node.Labels[v1.LabelInstanceTypeStable] })
	if i < 0 {
		return node
	}
	node = node.DeepCopy()
	for name, amount := range o.Machines[i].Node.Status.Allocatable {
		if own := node.Status.Allocatable[name]; own.IsZero() {
			node.Status.Allocatable[name] = amount
		}
	}
	return node
}

// settled returns the snapshot in which the starting nodes are ready, and those that are being
// deleted take no more pods. It has a note for each starting node.
func (o *Options) settled(snap *cluster.Snapshot) (_ *cluster.Snapshot, notes []verdict.Finding, err error) {
	var replaced, going, otherPods cluster.Objects
	var ready []cluster.NewNode
	for _, node := range snap.Nodes() {
		switch {
		case isGoing(node):
			going.Nodes = append(going.Nodes, cordoned(node))
		case o.isStarting(node) && len(movable(snap, node.Name)) == 0 && len(node.Status.Allocatable) > 0:
			// As a new node, it gets the pods of all its DaemonSets, also those that do not exist yet.
			replaced.Nodes, replaced.Pods = append(replaced.Nodes, node), append(replaced.Pods, snap.PodsOn(node.Name)...)
			otherPods.Pods = append(otherPods.Pods, slices.DeleteFunc(snap.PodsOn(node.Name), func(pod *v1.Pod) bool { return snap.WorkloadOf(pod).Kind == "DaemonSet" })...)
			ready = append(ready, cluster.NewNode{Name: node.Name, Template: o.withAllResources(node)})
			notes = append(notes, noteOn(node, "it is starting, and is assumed to get ready"))
		}
	}
	if snap = snap.With(going); len(ready) == 0 {
		return snap, nil, nil
	}
	if snap, err = snap.Without(replaced).WithNewNodes(ready...); err != nil {
		return nil, nil, err
	}
	return snap.With(otherPods), notes, nil
}

// finishMoves gives their nodes to the Pending pods that fit, and to the pods of the nodes that
// are being deleted, so that no step takes their room. It ignores budgets, which only delay those.
func (c *consolidation) finishMoves(ctx context.Context) error {
	var moves []cluster.Change
	for _, node := range c.snap.Nodes() {
		if !isGoing(node) {
			continue
		}
		c.snap = c.snap.With(cluster.Objects{Nodes: []*v1.Node{cordoned(node)}})
		for _, pod := range movable(c.snap, node.Name) {
			moves = append(moves, cluster.Delete(cluster.Workload{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}))
		}
		c.findings = append(c.findings, noteOn(node, "it is being deleted, so the plan starts from a cluster in which its pods have left it"))
	}
	if len(moves) == 0 && !slices.ContainsFunc(c.snap.PodsOn(""), podstate.Active) {
		return nil
	}
	before, options := c.snap, c.simulateOptions()
	usual, err := before.Simulate(ctx, options, moves...)
	if err != nil {
		return err
	}
	c.snap = usual.Snapshot
	landed := len(moves) + len(before.PodsOn("")) - len(c.snap.PodsOn(""))
	if landed > manyPods { // They could be played in too few orders to build on.
		c.position = c.afterAskingAgain()
		return nil
	}
	for options.Seed = 1; landed > 0 && len(c.random) < ordersFor(landed); options.Seed++ {
		other, err := before.Simulate(ctx, options, moves...)
		if err != nil {
			return err
		}
		c.random = append(c.random, outcome{snap: other.Snapshot})
	}
	return nil
}

func cordoned(node *v1.Node) *v1.Node {
	node = new(*node)
	node.Spec.Unschedulable = true
	return node
}

func noteOn(node *v1.Node, message string) verdict.Finding {
	return verdict.Finding{Code: verdict.NodeInTransit, Object: "Node/" + node.Name, Effect: verdict.EffectNone, Message: message}
}
