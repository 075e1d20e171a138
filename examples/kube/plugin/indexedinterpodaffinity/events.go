package indexedinterpodaffinity

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

func (p *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	pods := adapter.On(fwk.AssignedPod, fwk.Add|fwk.UpdatePodLabel|fwk.Delete)
	pods.QueueingHintFn = queueIf(p.view, (*podaffinity.Snapshot).PodChangeMayHelp)
	nodes := adapter.On(fwk.Node, fwk.Add|fwk.UpdateNodeLabel)
	nodes.QueueingHintFn = queueIf(p.view, (*podaffinity.Snapshot).NodeChangeMayHelp)
	return []fwk.ClusterEventWithHint{pods, adapter.On(fwk.TargetPod, fwk.UpdatePodLabel), nodes}, nil
}

// queueIf makes a hint for the events of one kind of object.
func queueIf[T any](v *view, mayHelp func(snap *podaffinity.Snapshot, pod *v1.Pod, before, after *T) bool) fwk.QueueingHintFn {
	return func(_ klog.Logger, pod *v1.Pod, oldObject, newObject any) (fwk.QueueingHint, error) {
		before, _ := oldObject.(*T)
		after, _ := newObject.(*T)
		if mayHelp(v.Mirror.Current(), pod, before, after) {
			return fwk.Queue, nil
		}
		return fwk.QueueSkip, nil
	}
}
