package pdb

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A budget is one version of a PodDisruptionBudget, with its selector parsed.
type budget struct {
	*policyv1.PodDisruptionBudget
	selector selector.Selector
	hash     nameHash
}

func sameSelector(a, b *metav1.LabelSelector) bool {
	if a == nil || b == nil {
		return a == b
	}
	return maps.Equal(a.MatchLabels, b.MatchLabels) && slices.EqualFunc(a.MatchExpressions, b.MatchExpressions, func(x, y metav1.LabelSelectorRequirement) bool {
		return x.Key == y.Key && x.Operator == y.Operator && slices.Equal(x.Values, y.Values)
	})
}

func (bu *budget) key() types.NamespacedName {
	return types.NamespacedName{Namespace: bu.Namespace, Name: bu.Name}
}

// lists reports whether the status already accounts for the pod's eviction.
func (bu *budget) lists(pod string) bool {
	if len(bu.Status.DisruptedPods) == 0 {
		return false // as for most budgets, without a call into the runtime
	}
	_, listed := bu.Status.DisruptedPods[pod]
	return listed
}

// keysOf returns the budgets' names, sorted. It reuses the buffer's space.
func keysOf(budgets []*budget, buffer []types.NamespacedName) []types.NamespacedName {
	if len(budgets) == 0 {
		return nil
	}
	keys := buffer[:0]
	for _, bu := range budgets {
		keys = append(keys, bu.key())
	}
	if len(keys) > 1 {
		slices.SortFunc(keys, object.CompareKeys)
	}
	return keys
}
