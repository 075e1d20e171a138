package pdb

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// A budget is one version of a PodDisruptionBudget, with its selector parsed.
type budget struct {
	*policyv1.PodDisruptionBudget
	selector selector.Selector
}

func newBudget(api *policyv1.PodDisruptionBudget) *budget {
	// An invalid selector selects nothing, here as for the API server.
	parsed, _ := selector.Parse(api.Spec.Selector)
	return &budget{api, parsed}
}

func (bu *budget) key() types.NamespacedName {
	return types.NamespacedName{Namespace: bu.Namespace, Name: bu.Name}
}

// lists reports whether the status already accounts for the pod's eviction.
func (bu *budget) lists(pod string) bool {
	_, listed := bu.Status.DisruptedPods[pod]
	return listed
}

// keysOf returns the budgets' distinct names, sorted.
func keysOf(budgets []*budget) []types.NamespacedName {
	if len(budgets) == 0 {
		return nil
	}
	keys := make([]types.NamespacedName, len(budgets))
	for i, bu := range budgets {
		keys[i] = bu.key()
	}
	slices.SortFunc(keys, object.CompareKeys)
	return slices.Compact(keys)
}

// A budgetIndex finds budgets by name, and by the pods that they select.
type budgetIndex struct {
	byName    immutable.Map[types.NamespacedName, *budget]
	selectors immutable.Map[string, selector.Index[*budget]] // by namespace
}

func (x *budgetIndex) add(b *immutable.Batch, bu *budget) {
	x.byName.Set(b, bu.key(), bu)
	x.selectors.Slot(b, bu.Namespace).Set(b, bu, bu.selector)
}

func (x *budgetIndex) remove(b *immutable.Batch, bu *budget) {
	x.byName.Delete(b, bu.key())
	selectors := x.selectors.Slot(b, bu.Namespace)
	selectors.Delete(b, bu)
	if selectors.Len() == 0 {
		x.selectors.Delete(b, bu.Namespace)
	}
}

// appendSelecting appends the budgets that select the pod, in no particular
// order.
func (x *budgetIndex) appendSelecting(budgets []*budget, pod *v1.Pod) []*budget {
	for bu := range x.selectors.At(pod.Namespace).Matching(pod.Labels) {
		budgets = append(budgets, bu)
	}
	return budgets
}
