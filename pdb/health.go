package pdb

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// The writes here keep Snapshot.healthy true: for each budget, the number of
// healthy pods that it selects and does not list as disrupted.

func ready(pod *v1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1.PodReady {
			return c.Status == v1.ConditionTrue
		}
	}
	return false
}

func healthy(pod *v1.Pod) bool {
	return pod != nil && !podstate.Terminating(pod) && ready(pod)
}

func (s *Snapshot) putPod(b *immutable.Batch, pod placedPod) {
	s.replacePod(b, object.Key(pod), pod)
}

func (s *Snapshot) deletePod(b *immutable.Batch, key types.NamespacedName) {
	s.replacePod(b, key, placedPod{})
}

func (s *Snapshot) replacePod(b *immutable.Batch, key types.NamespacedName, pod placedPod) {
	old := s.pods.get(key)
	if old == pod {
		return
	}
	s.pods.replace(b, key, old, pod)
	if healthy(old.Pod) != healthy(pod.Pod) || !maps.Equal(old.labels(), pod.labels()) {
		s.countPod(b, old.Pod, -1)
		s.countPod(b, pod.Pod, +1)
	}
}

func (s *Snapshot) countPod(b *immutable.Batch, pod *v1.Pod, delta int64) {
	if !healthy(pod) {
		return
	}
	for _, bu := range s.budgets.appendSelecting(make([]*budget, 0, usualBudgets), pod) {
		if !bu.lists(pod.Name) {
			*s.healthy.Slot(b, bu) += delta
		}
	}
}

func (s *Snapshot) putBudget(b *immutable.Batch, api *policyv1.PodDisruptionBudget) {
	old, bu := s.budgets.get(object.Key(api)), &budget{PodDisruptionBudget: api, mark: markOf(api.Name)}
	var selected int64
	if old != nil && sameSelector(old.Spec.Selector, api.Spec.Selector) {
		// Most updates are of the status alone, and need not visit the pods.
		bu.selector, selected = old.selector, s.healthy.At(old)+s.healthyButListed(old)
	} else {
		// An invalid selector selects nothing, here as for the API server.
		bu.selector, _ = selector.Parse(api.Spec.Selector)
		for pod := range s.pods.selected(bu.Namespace, bu.selector) {
			if healthy(pod) {
				selected++
			}
		}
	}
	s.budgets.put(b, bu)
	s.healthy.Delete(b, old)
	if count := selected - s.healthyButListed(bu); count > 0 {
		s.healthy.Set(b, bu, count)
	}
}

func (s *Snapshot) deleteBudget(b *immutable.Batch, key types.NamespacedName) {
	if old := s.budgets.get(key); old != nil {
		s.budgets.delete(b, old)
		s.healthy.Delete(b, old)
	}
}

func (s *Snapshot) healthyButListed(bu *budget) int64 {
	var count int64
	for name := range bu.Status.DisruptedPods {
		pod := s.pods.get(types.NamespacedName{Namespace: bu.Namespace, Name: name})
		if healthy(pod.Pod) && bu.selector.Matches(pod.Labels) {
			count++
		}
	}
	return count
}
