package storageplugin

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

// EventsToRegister names what the tracker cannot see, since nodes and pods reach
// the mirror only during a cycle, and the changes to a pod's own claims. For
// the rest the tracker requeues just the pods that they help.
func (*plugin[S, Objects]) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	pods, claims := adapter.On(fwk.AssignedPod, fwk.Delete), adapter.On(fwk.PersistentVolumeClaim, fwk.Add|fwk.Update)
	pods.QueueingHintFn, claims.QueueingHintFn = afterPodDeletion, afterClaimChange
	return []fwk.ClusterEventWithHint{adapter.On(fwk.Node, fwk.Add|fwk.UpdateNodeLabel), pods, claims}, nil
}

// SignPod signs only the pods that the plugin skips: pools can be shared between
// nodes, and each pod's claims are its own.
func (p *plugin[S, Objects]) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	if p.policy.ScoresEveryPod || slices.ContainsFunc(pod.Spec.Volumes, mayBeLocal) {
		return adapter.Unsignable("local storage may affect the pod")
	}
	return nil, nil
}

func mayBeLocal(v v1.Volume) bool {
	return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.CSI != nil
}

// afterPodDeletion requeues if an inline volume went with the pod.
func afterPodDeletion(_ klog.Logger, _ *v1.Pod, deleted, _ any) (fwk.QueueingHint, error) {
	if pod, ok := deleted.(*v1.Pod); ok && !hasInlineVolume(pod) {
		return fwk.QueueSkip, nil
	}
	return fwk.Queue, nil
}

// afterClaimChange requeues if the claim is the pod's own.
func afterClaimChange(_ klog.Logger, pod *v1.Pod, _, changed any) (fwk.QueueingHint, error) {
	claim, ok := changed.(*v1.PersistentVolumeClaim)
	if ok && !usesClaim(pod, claim) {
		return fwk.QueueSkip, nil
	}
	return fwk.Queue, nil
}

func usesClaim(pod *v1.Pod, claim *v1.PersistentVolumeClaim) bool {
	return claim.Namespace == pod.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		if v.Ephemeral != nil {
			return ephemeral.VolumeClaimName(pod, &v) == claim.Name
		}
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
	})
}
