package pdb

import (
	"iter"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// fewKeys is the most label keys that a look-up tries one by one.
const fewKeys = 8

// A budgetIndex finds budgets by name, and by the pods that they select.
//
// Each budget is filed under its anchor, one requirement of its selector that
// asks for a label. Any pod that it selects has that label, so the pod's labels
// lead to all its budgets. Every check pays for this look-up, so it goes by the
// one or two keys that a namespace's budgets use, and does not allocate.
type budgetIndex struct {
	namespaces immutable.Map[string, namespaceBudgets]
}

type namespaceBudgets struct {
	byName     immutable.Map[string, *budget]
	byKey      []keyBudgets // sorted; replaced, never changed
	unanchored shelf        // selectors that are empty, or only exclude
}

// keyBudgets are the budgets anchored on one label key.
type keyBudgets struct {
	key      string
	byValue  immutable.Map[string, shelf]
	anyValue shelf
}

// A shelf is replaced, never changed, so snapshots can share it.
type shelf []*budget

func (x budgetIndex) get(key types.NamespacedName) *budget {
	return x.namespaces.At(key.Namespace).byName.At(key.Name)
}

func (x budgetIndex) all() iter.Seq[*budget] {
	return func(yield func(*budget) bool) {
		for _, ns := range x.namespaces.All() {
			for _, bu := range ns.byName.All() {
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
	ns := x.namespaces.At(pod.Namespace)
	budgets = ns.unanchored.appendSelecting(budgets, pod)
	if len(ns.byKey) <= fewKeys {
		for i := range ns.byKey {
			budgets = ns.byKey[i].appendSelecting(budgets, pod)
		}
		return budgets
	}
	for key := range pod.Labels {
		if i, found := ns.find(key); found {
			budgets = ns.byKey[i].appendSelecting(budgets, pod)
		}
	}
	return budgets
}

func (ns *namespaceBudgets) find(key string) (int, bool) {
	return slices.BinarySearchFunc(ns.byKey, key, func(k keyBudgets, key string) int { return strings.Compare(k.key, key) })
}

func (k *keyBudgets) appendSelecting(budgets []*budget, pod *v1.Pod) []*budget {
	value, has := pod.Labels[k.key]
	if !has {
		return budgets
	}
	return k.byValue.At(value).appendSelecting(k.anyValue.appendSelecting(budgets, pod), pod)
}

func (s shelf) appendSelecting(budgets []*budget, pod *v1.Pod) []*budget {
	for _, bu := range s {
		// The pod has met the anchor, which is often all there is.
		if bu.anchor != nil && len(bu.selector) == 1 || bu.selector.Matches(pod.Labels) {
			budgets = append(budgets, bu)
		}
	}
	return budgets
}

// add files a budget whose name is free.
func (x *budgetIndex) add(b *immutable.Batch, api *policyv1.PodDisruptionBudget) *budget {
	// An invalid selector selects nothing, here as for the API server.
	parsed, _ := selector.Parse(api.Spec.Selector)
	ns := x.namespaces.Slot(b, api.Namespace)
	bu := &budget{api, parsed, ns.leastCrowded(parsed), markOf(api.Name)}
	ns.byName.Set(b, bu.Name, bu)
	ns.reshelve(b, bu.anchor, func(s shelf) shelf { return append(slices.Clip(s), bu) })
	return bu
}

// update replaces a budget by a version with the same selector.
func (x *budgetIndex) update(b *immutable.Batch, old *budget, api *policyv1.PodDisruptionBudget) *budget {
	ns := x.namespaces.Slot(b, api.Namespace)
	bu := &budget{api, old.selector, old.anchor, old.mark}
	ns.byName.Set(b, bu.Name, bu)
	ns.reshelve(b, bu.anchor, func(s shelf) shelf { return append(s.without(old), bu) })
	return bu
}

func (x *budgetIndex) remove(b *immutable.Batch, bu *budget) {
	ns := x.namespaces.Slot(b, bu.Namespace)
	if ns.byName.Delete(b, bu.Name); ns.byName.Len() == 0 {
		x.namespaces.Delete(b, bu.Namespace)
		return
	}
	ns.reshelve(b, bu.anchor, func(s shelf) shelf { return s.without(bu) })
}

func (s shelf) without(bu *budget) shelf {
	return slices.DeleteFunc(slices.Clone(s), func(other *budget) bool { return other == bu })
}

// reshelve replaces each of the anchor's shelves, and leaves no empty one.
func (ns *namespaceBudgets) reshelve(b *immutable.Batch, anchor *selector.Requirement, change func(shelf) shelf) {
	if anchor == nil {
		ns.unanchored = change(ns.unanchored)
		return
	}
	ns.byKey = slices.Clone(ns.byKey)
	i, found := ns.find(anchor.Key)
	if !found {
		ns.byKey = slices.Insert(ns.byKey, i, keyBudgets{key: anchor.Key})
	}
	k := &ns.byKey[i]
	if anchor.AnyValue {
		k.anyValue = change(k.anyValue)
	}
	for _, value := range anchor.Values {
		s := k.byValue.Slot(b, value)
		if *s = change(*s); len(*s) == 0 {
			k.byValue.Delete(b, value)
		}
	}
	if len(k.anyValue)+k.byValue.Len() == 0 {
		ns.byKey = slices.Delete(ns.byKey, i, i+1)
	}
}

// leastCrowded keeps a label that many selectors share, such as env=prod, from
// gathering them all.
func (ns *namespaceBudgets) leastCrowded(sel selector.Selector) *selector.Requirement {
	var best *selector.Requirement
	fewest := math.MaxInt
	for i, r := range sel {
		if r.Negated {
			continue
		}
		var k keyBudgets
		if at, found := ns.find(r.Key); found {
			k = ns.byKey[at]
		}
		crowd := 0
		if r.AnyValue {
			crowd = len(k.anyValue)
		}
		for _, value := range r.Values {
			crowd += len(k.byValue.At(value))
		}
		if crowd < fewest {
			best, fewest = &sel[i], crowd
		}
	}
	return best
}
