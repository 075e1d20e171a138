package cluster

import (
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// predecessorWaiting returns the pod that keeps a StatefulSet from creating this
// one, or nil. Unless its pods are managed in parallel, a StatefulSet stops at the
// first ordinal that has no node.
func (s *Snapshot) predecessorWaiting(pod *v1.Pod) (first *v1.Pod) {
	name, ordinal := ordinalOf(pod)
	set := get[*appsv1.StatefulSet](s, pod.Namespace, name)
	exists := s.Pod(pod.Namespace, pod.Name) != nil
	if set == nil || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || exists {
		return nil
	}
	for entry, other := range s.index.Pods.On("") {
		if entry.Namespace != pod.Namespace || entry.Finished {
			continue
		}
		if otherSet, otherOrdinal := ordinalOf(other); otherSet == name && otherOrdinal < ordinal {
			first, ordinal = other, otherOrdinal
		}
	}
	return first
}

// ordinalOf returns the pod's StatefulSet and its place in it, or "" and 0.
func ordinalOf(pod *v1.Pod) (set string, ordinal int) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != kindStatefulSet {
		return "", 0
	}
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, owner.Name+"-"))
	if err != nil {
		return "", 0
	}
	return owner.Name, ordinal
}
