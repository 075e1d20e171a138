package admission

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Quotas count a deleted pod as finished once its grace period is over, so that a dead
// node cannot hold a namespace's share for ever. There is no clock here: a pod is overdue
// if it is being deleted, and its node has stopped reporting.

// Terminate returns copies of the quotas that change once the pod is being deleted. The
// pod, in the state too, must not be marked so yet.
func Terminate(s *state.State, pod *v1.Pod) []*v1.ResourceQuota {
	if !isSilent(s.Node(pod.Spec.NodeName)) {
		return nil
	}
	return Finish(s, pod)
}

// asCounted returns a finished copy of a pod that is overdue, and any other object as it is.
func asCounted(s *state.State, o state.Object) state.Object {
	pod, isPod := o.(*v1.Pod)
	if !isPod || !podstate.Terminating(pod) || !isSilent(s.Node(pod.Spec.NodeName)) {
		return o
	}
	return asFinished(pod)
}

func asFinished(pod *v1.Pod) *v1.Pod {
	finished := *pod
	finished.Status.Phase = v1.PodSucceeded
	return &finished
}

func isSilent(node *v1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool {
		return c.Type == v1.NodeReady && c.Status == v1.ConditionUnknown
	})
}
