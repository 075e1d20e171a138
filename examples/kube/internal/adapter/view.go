package adapter

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// A View brings the scheduler's nodes and pods into a mirror, by passing on the
// nodes whose generation has changed. Only scheduling cycles may use it, which
// run one at a time.
type View[S mirror.Snapshot[S, Objects], Objects any] struct {
	Handle fwk.Handle
	Mirror *mirror.Mirror[S, Objects]
	// WithNode replaces a node and its pods.
	WithNode func(S, *v1.Node, []*v1.Pod) S
	// Nodes puts nodes in their field, to remove them. It is nil if the snapshot
	// holds only their pods.
	Nodes func([]*v1.Node) Objects

	// listed is the scheduler's list as last seen. Generations are unique across
	// nodes, so a node that has kept its place needs no look-up by name.
	listed []listedNode
}

type listedNode struct {
	name       string
	generation int64
}

// untrusted is no node's generation.
const untrusted = -1

// Snapshot returns the cluster as this cycle sees it.
func (v *View[S, Objects]) Snapshot(ctx context.Context, state fwk.CycleState) (S, error) {
	if err := v.Mirror.WaitUntilSynced(ctx); err != nil {
		return v.Mirror.Current(), err
	}
	nodes, err := v.Handle.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return v.Mirror.Current(), err
	}
	// A pod group's cycle changes nodes without a new generation, so neither it
	// nor the cycle after it can rely on generations.
	if state.IsPodGroupSchedulingCycle() {
		v.distrust()
		defer v.distrust()
	}
	changed, gone := v.compare(nodes)
	if len(changed)+len(gone) == 0 {
		return v.Mirror.Current(), nil
	}
	return v.Mirror.Update(func(s S) S { return v.apply(s, changed, gone) }), nil
}

func (v *View[S, Objects]) distrust() {
	for i := range v.listed {
		v.listed[i].generation = untrusted
	}
}

// compare finds what differs from the last list, and remembers this one.
func (v *View[S, Objects]) compare(nodes []fwk.NodeInfo) (changed []fwk.NodeInfo, gone []string) {
	displaced := map[string]int64{}
	for len(v.listed) > len(nodes) {
		last := v.listed[len(v.listed)-1]
		displaced[last.name], v.listed = last.generation, v.listed[:len(v.listed)-1]
	}
	var moved []fwk.NodeInfo
	for i, node := range nodes {
		switch {
		case i == len(v.listed):
			v.listed = append(v.listed, listedNode{})
		case v.listed[i].generation == node.GetGeneration():
			continue
		default:
			displaced[v.listed[i].name] = v.listed[i].generation
		}
		v.listed[i], moved = listedNode{node.Node().Name, node.GetGeneration()}, append(moved, node)
	}
	for _, node := range moved {
		if before, known := displaced[node.Node().Name]; !known || before != node.GetGeneration() {
			changed = append(changed, node)
		}
		delete(displaced, node.Node().Name)
	}
	for name := range displaced {
		gone = append(gone, name)
	}
	return changed, gone
}

func (v *View[S, Objects]) apply(s S, changed []fwk.NodeInfo, gone []string) S {
	for _, name := range gone {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		s = v.WithNode(s, node, nil)
		if v.Nodes != nil {
			s = s.Without(v.Nodes([]*v1.Node{node}))
		}
	}
	for _, node := range changed {
		s = v.WithNode(s, node.Node(), Pods(node))
	}
	return s
}

// Pods returns the pods on a node.
func Pods(node fwk.NodeInfo) []*v1.Pod {
	pods := make([]*v1.Pod, len(node.GetPods()))
	for i, info := range node.GetPods() {
		pods[i] = info.GetPod()
	}
	return pods
}
