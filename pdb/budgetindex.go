package pdb

import (
	"iter"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A budgetIndex finds budgets by name, and by the pods that they select.
type budgetIndex struct {
	namespaces immutable.Map[string, selector.Map[string, *budget]]
}

func (x budgetIndex) get(key types.NamespacedName) *budget {
	return x.namespaces.At(key.Namespace).At(key.Name)
}

func (x budgetIndex) all() iter.Seq[*budget] {
	return func(yield func(*budget) bool) {
		for _, ns := range x.namespaces.All() {
			for bu := range ns.Values() {
				if !yield(bu) {
					return
				}
			}
		}
	}
}

// appendSelecting appends the budgets that select the pod, in no particular
// order.
func (x budgetIndex) appendSelecting(budgets []*budget, pod *v1.Pod) []*budget {
	if ns := x.namespaces.Peek(pod.Namespace); ns != nil {
		return ns.AppendMatching(budgets, pod.Labels)
	}
	return budgets
}

func (x *budgetIndex) put(b *immutable.Batch, bu *budget) {
	x.namespaces.Slot(b, bu.Namespace).Set(b, bu.Name, bu.selector, bu)
}

func (x *budgetIndex) delete(b *immutable.Batch, bu *budget) {
	ns := x.namespaces.Slot(b, bu.Namespace)
	ns.Delete(b, bu.Name)
	if ns.Len() == 0 {
		x.namespaces.Delete(b, bu.Namespace)
	}
}
