package controllers

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A candidate is a pod that a scale-down could delete, with all that ranks it.
type candidate struct {
	pod *v1.Pod
	// progress is 0 without a node, then 1 to 3 for the phases Pending, Unknown and
	// Running, and 4 once ready.
	progress int
	cost     int
	// crowd is the number of the workload's active pods on the pod's node.
	crowd      int
	readySince time.Time
}

// firstToGo returns the n active pods that a controller of the workload deletes first.
func firstToGo(s *state.State, controller, workload state.Ref, n int, now time.Time) []state.Object {
	crowds := map[string]int{}
	owners := []state.Ref{controller}
	if workload != controller {
		owners = nil
		for _, set := range state.Children[*appsv1.ReplicaSet](s, workload) {
			owners = append(owners, state.RefOf(set))
		}
	}
	var candidates []candidate
	for _, owner := range owners {
		for pod := range s.PodsOf(owner) {
			if !podstate.Active(pod) {
				continue
			}
			crowds[pod.Spec.NodeName]++
			if owner == controller {
				candidates = append(candidates, newCandidate(pod))
			}
		}
	}
	for i := range candidates {
		candidates[i].crowd = crowds[candidates[i].pod.Spec.NodeName]
	}
	goesFirst := func(a, b candidate) int { return compareCandidates(&a, &b, now) }
	if n == 1 { // as in each step of a careful rollout, which must not sort all pods again
		return []state.Object{slices.MinFunc(candidates, goesFirst).pod}
	}
	slices.SortFunc(candidates, goesFirst)
	pods := make([]state.Object, n)
	for i := range pods {
		pods[i] = candidates[i].pod
	}
	return pods
}

func newCandidate(pod *v1.Pod) candidate {
	c := candidate{pod: pod}
	switch {
	case pod.Spec.NodeName == "":
	case state.Available(pod):
		c.progress = 4
	case pod.Status.Phase == v1.PodRunning:
		c.progress = 3
	case pod.Status.Phase == v1.PodUnknown:
		c.progress = 2
	default:
		c.progress = 1
	}
	if cost, set := pod.Annotations[v1.PodDeletionCost]; set {
		c.cost, _ = strconv.Atoi(cost) // A malformed one counts as 0.
	}
	for i := range pod.Status.Conditions {
		if condition := &pod.Status.Conditions[i]; condition.Type == v1.PodReady && condition.Status == v1.ConditionTrue {
			c.readySince = condition.LastTransitionTime.Time
		}
	}
	return c
}

// compareCandidates puts first the pod that is deleted first. The first rule that
// separates two pods decides.
func compareCandidates(a, b *candidate, now time.Time) int {
	if c := cmp.Or(cmp.Compare(a.progress, b.progress), cmp.Compare(a.cost, b.cost), cmp.Compare(b.crowd, a.crowd)); c != 0 {
		return c
	}
	if c := youngerFirst(a.readySince, b.readySince, a.pod, b.pod, now); c != 0 {
		return c
	}
	return cmp.Or(
		cmp.Compare(mostRestarts(b.pod.Status.ContainerStatuses), mostRestarts(a.pod.Status.ContainerStatuses)),
		cmp.Compare(mostRestarts(b.pod.Status.InitContainerStatuses), mostRestarts(a.pod.Status.InitContainerStatuses)),
		youngerFirst(a.pod.CreationTimestamp.Time, b.pod.CreationTimestamp.Time, a.pod, b.pod, now),
		// Kubernetes leaves the rest to chance. Of web-new-9 and web-new-10, the second is younger.
		cmp.Compare(len(b.pod.Name), len(a.pod.Name)), cmp.Compare(b.pod.Name, a.pod.Name),
	)
}

// youngerFirst compares ages by their logarithm, as Kubernetes does, and then compares
// UID. A pod without a time has just been made.
func youngerFirst(a, b time.Time, first, second *v1.Pod, now time.Time) int {
	switch {
	case a.Equal(b):
		return 0
	case a.IsZero() || b.IsZero():
		return a.Compare(b)
	case now.IsZero():
		return b.Compare(a)
	}
	magnitude := func(t time.Time) int { return bits.Len64(uint64(max(0, now.Sub(t)))) }
	return cmp.Or(cmp.Compare(magnitude(a), magnitude(b)), cmp.Compare(first.UID, second.UID))
}

func mostRestarts(containers []v1.ContainerStatus) (most int32) {
	for i := range containers {
		most = max(most, containers[i].RestartCount)
	}
	return most
}
