package cluster

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// predecessorInTheWay returns the pod that keeps a StatefulSet from creating this
// one, or nil. Unless its pods are managed in parallel, a StatefulSet stops at the
// first ordinal that has no node or is not ready.
func (p *placer) predecessorInTheWay(pod *v1.Pod) (first *v1.Pod, trouble string) {
	s := p.snapshot
	name, ordinal := ordinalOf(pod)
	set := get[*appsv1.StatefulSet](s, pod.Namespace, name)
	exists := s.Pod(pod.Namespace, pod.Name) != nil
	if set == nil || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || exists {
		return nil, ""
	}
	consider := func(other *v1.Pod, its string) {
		if otherSet, otherOrdinal := ordinalOf(other); otherSet == name && otherOrdinal < ordinal {
			first, trouble, ordinal = other, its, otherOrdinal
		}
	}
	for entry, other := range s.index.Pods.On("") {
		if entry.Namespace == pod.Namespace && !entry.Finished {
			consider(other, "has no node")
		}
	}
	if _, known := p.unready[keyOf(set)]; !known {
		p.unready[keyOf(set)] = s.firstUnready(set)
	}
	if other := p.unready[keyOf(set)]; other != nil {
		consider(other, "is not ready")
	}
	return first, trouble
}

// firstUnready returns the set's lowest pod that has a node and reports that it is
// not ready, or nil.
func (s *Snapshot) firstUnready(set *appsv1.StatefulSet) *v1.Pod {
	notReady := func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status != v1.ConditionTrue }
	unready := slices.DeleteFunc(s.activePods(statefulSetController(set)), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == "" || !slices.ContainsFunc(pod.Status.Conditions, notReady)
	})
	if len(unready) == 0 {
		return nil
	}
	return slices.MinFunc(unready, compareByOrdinal)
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
