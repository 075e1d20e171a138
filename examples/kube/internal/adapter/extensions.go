package adapter

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Counter is an evaluation that can count one pod more or fewer on a node.
type Counter[E any] interface {
	WithPod(pod *v1.Pod, node string) E
	WithoutPod(pod *v1.Pod, node string) E
}

// Extensions returns the AddPod and RemovePod of a plugin that keeps its evaluation
// in this slot. The scheduler calls them for nominated pods and for victims.
func Extensions[E Counter[E]](slot Slot[E]) fwk.PreFilterExtensions { return &extensions[E]{slot} }

type extensions[E Counter[E]] struct{ slot Slot[E] }

func (x *extensions[E]) AddPod(_ context.Context, state fwk.CycleState, _ *v1.Pod, added fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	eval, status := x.slot.Read(state)
	if status.IsSuccess() {
		x.slot.Write(state, eval.WithPod(added.GetPod(), node.Node().Name))
	}
	return status
}

func (x *extensions[E]) RemovePod(_ context.Context, state fwk.CycleState, _ *v1.Pod, removed fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	eval, status := x.slot.Read(state)
	if status.IsSuccess() {
		x.slot.Write(state, eval.WithoutPod(removed.GetPod(), node.Node().Name))
	}
	return status
}
