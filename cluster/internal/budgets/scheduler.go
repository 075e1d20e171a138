package budgets

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// SchedulersLedger returns the budgets of these pods as kube-scheduler's preemption sees
// them. It overlooks a budget with an empty selector, and a pod without labels.
func (v *View) SchedulersLedger(pods []*v1.Pod) (ledger *pdb.Ledger, overlooksSome bool) {
	var changed []*policyv1.PodDisruptionBudget
	for _, key := range v.Covering(pods...) {
		budget := v.Budget(key)
		if slices.ContainsFunc(changed, func(other *policyv1.PodDisruptionBudget) bool { return object.Key(other) == key }) {
			continue
		}
		if budget.Spec.Selector.Size() == 0 {
			budget = budget.DeepCopy()
			budget.Spec.Selector = nil
			changed = append(changed, budget)
		} else if slices.ContainsFunc(pods, hasNoLabels) {
			changed = append(changed, exempting(budget, pods))
		}
	}
	if len(changed) == 0 {
		return v.Ledger(pdb.Preemption, nil), false
	}
	ledger, _ = v.statuses.With(pdb.Objects{Budgets: changed}).Ledger(pdb.Options{}) // The zero options are valid.
	return ledger, true
}

func hasNoLabels(pod *v1.Pod) bool { return len(pod.Labels) == 0 }

// exempting lists the pods without labels as disrupted already, so that they spend nothing.
func exempting(budget *policyv1.PodDisruptionBudget, pods []*v1.Pod) *policyv1.PodDisruptionBudget {
	budget = budget.DeepCopy()
	if budget.Status.DisruptedPods == nil {
		budget.Status.DisruptedPods = map[string]metav1.Time{}
	}
	for _, pod := range pods {
		if hasNoLabels(pod) && pod.Namespace == budget.Namespace {
			budget.Status.DisruptedPods[pod.Name] = metav1.Time{}
		}
	}
	return budget
}
