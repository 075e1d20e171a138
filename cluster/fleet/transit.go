package fleet

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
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

func isGoing(node *v1.Node) bool { return node.DeletionTimestamp != nil }

// settled returns the snapshot in which the starting nodes are ready, and those that are being
// deleted take no more pods. It has a note for each starting node.
func (o *Options) settled(snap *cluster.Snapshot) (_ *cluster.Snapshot, notes []verdict.Finding, err error) {
	var replaced, cordoned, static cluster.Objects
	var ready []cluster.NewNode
	for _, node := range snap.Nodes() {
		switch {
		case isGoing(node):
			node = new(*node)
			node.Spec.Unschedulable = true
			cordoned.Nodes = append(cordoned.Nodes, node)
		case o.isStarting(node) && len(movable(snap, node.Name)) == 0 && len(node.Status.Allocatable) > 0:
			// As a new node, it gets the pods of all its DaemonSets, also those that do not exist yet.
			replaced.Nodes, replaced.Pods = append(replaced.Nodes, node), append(replaced.Pods, snap.PodsOn(node.Name)...)
			static.Pods = append(static.Pods, slices.DeleteFunc(snap.PodsOn(node.Name), func(pod *v1.Pod) bool { return snap.WorkloadOf(pod).Kind == "DaemonSet" })...)
			ready = append(ready, cluster.NewNode{Name: node.Name, Template: node})
			notes = append(notes, verdict.Finding{
				Code: verdict.NodeStarting, Object: "Node/" + node.Name, Effect: verdict.EffectNone, Message: "it is starting, and is assumed to get ready",
			})
		}
	}
	if snap = snap.With(cordoned); len(ready) == 0 {
		return snap, nil, nil
	}
	if snap, err = snap.Without(replaced).WithNewNodes(ready...); err != nil {
		return nil, nil, err
	}
	return snap.With(static), notes, nil
}
