package pdb

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// The writes here keep Snapshot.healthy true: for each budget, the number of
// healthy pods that it selects and does not list as disrupted.

func healthy(pod *v1.Pod) bool {
	return pod != nil && !podstate.Terminating(pod) && podstate.Ready(pod)
}

// pod returns the pod of this namespace and name, or nil.
func (s *Snapshot) pod(key types.NamespacedName) *v1.Pod { return s.pods.Value(s.pods.Find(key)) }

// selected yields the namespace's pods that match, in no particular order.
func (s *Snapshot) selected(namespace string, sel selector.Selector) iter.Seq[*v1.Pod] {
	return func(yield func(*v1.Pod) bool) {
		for entry := range s.pods.Namespace(namespace).Selected(sel) {
			if !yield(s.pods.Value(entry)) {
				return
			}
		}
	}
}

func (s *Snapshot) putPod(b *immutable.Batch, pod *v1.Pod, node string) {
	entry := s.pods.Find(object.Key(pod))
	old := s.pods.Value(entry)
	if old == pod && entry.Node == node {
		return
	}
	s.pods.Put(b, podindex.EntryOf(pod, node), pod)
	if old == nil || healthy(old) != healthy(pod) || !maps.Equal(old.Labels, pod.Labels) {
		s.countPod(b, old, -1)
		s.countPod(b, pod, +1)
	}
}

func (s *Snapshot) deletePod(b *immutable.Batch, entry *podindex.Entry) {
	s.countPod(b, s.pods.Value(entry), -1)
	s.pods.Delete(b, entry)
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
	old, bu := s.budgets.get(object.Key(api)), &budget{PodDisruptionBudget: api, hash: hashName(api.Name)}
	var selected int64
	if old != nil && sameSelector(old.Spec.Selector, api.Spec.Selector) {
		// Most updates are of the status alone, and need not visit the pods.
		bu.selector, selected = old.selector, s.healthy.At(old)+s.healthyButListed(old)
	} else {
		// An invalid selector selects nothing, here as for the API server.
		bu.selector, _ = selector.Parse(api.Spec.Selector)
		for pod := range s.selected(bu.Namespace, bu.selector) {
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
		pod := s.pod(types.NamespacedName{Namespace: bu.Namespace, Name: name})
		if healthy(pod) && bu.selector.Matches(pod.Labels) {
			count++
		}
	}
	return count
}
