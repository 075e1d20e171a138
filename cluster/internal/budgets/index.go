// Package budgets plays the disruption controller and the Eviction API over a state.
// Package pdb has their rules; this one finds the pods and controllers that they need.
package budgets

import (
	"iter"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An Index finds the budgets of a pod. A state must keep one, and the zero Index is
// that of an empty cluster.
type Index struct {
	// budgets has no pods, so that a state need not keep a second index of them.
	budgets pdb.Snapshot
	// expectingNone are the budgets that may select no pod, going by their status.
	// Those without a status are among them.
	expectingNone immutable.Map[types.NamespacedName, bool]
	// idle lists those that do select none. It is worked out once for all questions about
	// these pods, such as the drain of each node in turn.
	idle func() []types.NamespacedName
}

// Update implements [state.Index].
func (x *Index) Update(s *state.State, added, removed state.Objects) state.Index {
	put, taken := state.Pick[*policyv1.PodDisruptionBudget](added), state.Pick[*policyv1.PodDisruptionBudget](removed)
	idleMayChange := x.expectingNone.Len() > 0 && len(added.Pods)+len(removed.Pods) > 0
	if len(put)+len(taken) == 0 && !idleMayChange {
		return x
	}
	next, b := *x, new(immutable.Batch)
	for _, budget := range taken {
		next.expectingNone.Delete(b, object.Key(budget))
	}
	for i, budget := range put {
		put[i] = asV1(budget)
		next.expectingNone.Delete(b, object.Key(budget))
		if budget.Status.ExpectedPods == 0 && budget.Status.CurrentHealthy == 0 {
			next.expectingNone.Set(b, object.Key(budget), true)
		}
	}
	if len(put)+len(taken) > 0 {
		next.budgets = *x.budgets.Without(pdb.Objects{Budgets: taken}).With(pdb.Objects{Budgets: put})
	}
	next.idle = nil
	if next.expectingNone.Len() > 0 {
		next.idle = sync.OnceValue(func() []types.NamespacedName { return selectingNone(s, next.expectingNone.Keys()) })
	}
	return &next
}

func selectingNone(s *state.State, keys iter.Seq[types.NamespacedName]) (idle []types.NamespacedName) {
	selectsAny := func(budget *policyv1.PodDisruptionBudget) bool {
		for range s.PodsSelected(budget.Namespace, budget.Spec.Selector) {
			return true
		}
		return false
	}
	for key := range keys {
		if !selectsAny(asV1(get(s, key))) {
			idle = append(idle, key)
		}
	}
	return idle
}

// Covering returns the budgets that select a pod.
func Covering(s *state.State, pod *v1.Pod) []types.NamespacedName {
	return state.IndexOf[*Index](s).budgets.BudgetsOf(pod)
}

func get(s *state.State, key types.NamespacedName) *policyv1.PodDisruptionBudget {
	return state.Get[*policyv1.PodDisruptionBudget](s, key.Namespace, key.Name)
}

// asV1 returns a shallow copy. In policy/v1beta1 an empty selector covers nothing.
func asV1(budget *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	converted := *budget
	if budget.APIVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		converted.Spec.Selector = nil
	}
	return &converted
}
