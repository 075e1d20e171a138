package cluster

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/claims"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A NotReplaced says why an evicted pod gets no replacement.
type NotReplaced string

// The reasons. Only with the first is a running workload lost.
const (
	NoController    NotReplaced = "it has no controller"
	AlreadyFinished NotReplaced = "it has finished"
	AlreadyReplaced NotReplaced = "it was terminating, so its controller has replaced it already"
	TiedToNode      NotReplaced = "it belongs to its node"
)

// whyNotReplaced returns "" for a pod whose eviction makes its controller create another.
func whyNotReplaced(pod *v1.Pod) NotReplaced {
	switch kind := controllerKind(pod); {
	case kind == kindStatefulSet: // It waits for the name to be free, whatever the pod's state.
		return ""
	case podstate.Finished(pod):
		return AlreadyFinished
	case kind == "":
		return NoController
	case kind == kindDaemonSet:
		return TiedToNode
	case podstate.Terminating(pod):
		return AlreadyReplaced
	default:
		return ""
	}
}

// replacementOf copies the pod rather than its controller's template. That keeps
// what webhooks have added, and serves for controllers of any kind.
func (s *Snapshot) replacementOf(pod *v1.Pod) *v1.Pod {
	replacement := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
		},
		Spec:   pod.Spec,
		Status: v1.PodStatus{Phase: v1.PodPending},
	}
	replacement.Spec.NodeName, replacement.UID = "", successorUID(pod)
	if controllerKind(pod) == kindStatefulSet {
		return replacement
	}
	for replacement.Name == pod.Name || s.Pod(pod.Namespace, replacement.Name) != nil {
		replacement.Name += "-new"
	}
	return replacement
}

// withoutPodsAndTheirClaims also removes the claims of the pods' ephemeral volumes.
func (s *Snapshot) withoutPodsAndTheirClaims(pods []*v1.Pod) *Snapshot {
	gone := Objects{Pods: pods}
	for _, pod := range pods {
		for i := range pod.Spec.Volumes {
			if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
				name, _ := claims.NameOf(pod, volume)
				gone.PersistentVolumeClaims = append(gone.PersistentVolumeClaims, get[*v1.PersistentVolumeClaim](s, pod.Namespace, name))
			}
		}
	}
	return s.Without(gone)
}

func emptyDirsOf(pod *v1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil && !podstate.Finished(pod) {
			names = append(names, volume.Name)
		}
	}
	return names
}

// compareByOrdinal orders pods by name, except that db-2 comes before db-10.
func compareByOrdinal(a, b *v1.Pod) int {
	firstSet, first := ordinalOf(a)
	secondSet, second := ordinalOf(b)
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(cmp.Or(firstSet, a.Name), cmp.Or(secondSet, b.Name)),
		cmp.Compare(first, second), cmp.Compare(a.Name, b.Name),
	)
}
