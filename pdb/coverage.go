package pdb

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// BudgetsOf returns the budgets that select the pod, sorted. Unlike [Ledger.Check]
// it looks only at labels and namespace, not at any status. The pod need not be in the snapshot.
func (s *Snapshot) BudgetsOf(pod *v1.Pod) []types.NamespacedName {
	if pod == nil {
		return nil
	}
	return keysOf(s.budgets.appendSelecting(nil, pod), nil)
}

// PodsOf returns the snapshot's pods that a budget selects, in any state, sorted by
// name. An unknown budget selects none, and so does one with an invalid selector.
func (s *Snapshot) PodsOf(budget types.NamespacedName) []*v1.Pod {
	bu := s.budgets.get(budget)
	if bu == nil {
		return nil
	}
	return slices.SortedFunc(s.selected(bu.Namespace, bu.selector), func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
}
