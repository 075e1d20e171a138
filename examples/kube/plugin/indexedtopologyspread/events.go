package indexedtopologyspread

import (
	"context"
	"maps"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

func (p *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	// A pod stops counting once it is terminating, which is a plain update.
	neighbours := adapter.On(fwk.AssignedPod, fwk.Add|fwk.Update|fwk.Delete)
	neighbours.QueueingHintFn = p.afterNeighbourChange
	return []fwk.ClusterEventWithHint{
		neighbours,
		adapter.On(fwk.TargetPod, fwk.UpdatePodLabel|fwk.UpdatePodToleration),
		adapter.On(fwk.Node, fwk.Add|fwk.Delete|fwk.UpdateNodeLabel|fwk.UpdateNodeTaint),
	}, nil
}

// afterNeighbourChange requeues if the change moves one of the pod's counts.
func (p *plugin) afterNeighbourChange(_ klog.Logger, pod *v1.Pod, oldObject, newObject any) (fwk.QueueingHint, error) {
	before, _ := oldObject.(*v1.Pod)
	after, _ := newObject.(*v1.Pod)
	if before != nil && after != nil && before.Spec.NodeName == after.Spec.NodeName &&
		maps.Equal(before.Labels, after.Labels) && before.DeletionTimestamp.Equal(after.DeletionTimestamp) {
		return fwk.QueueSkip, nil
	}
	if before != nil && after == nil {
		// It may have stopped counting earlier, but the queue passes on no update
		// of a nominated pod, and none to a preemptor whose victims are being deleted.
		before = &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: before.Namespace, Name: before.Name, Labels: before.Labels}}
	}
	snap := p.view.Mirror.Current()
	for _, neighbour := range []*v1.Pod{before, after} {
		if snap.Counts(pod, neighbour, p.options) {
			return fwk.Queue, nil
		}
	}
	return fwk.QueueSkip, nil
}
