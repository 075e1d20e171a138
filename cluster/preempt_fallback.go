package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// fallback returns DefaultPreemption's choice, or nil. That plugin knows no other
// rules than its own, and searches no further than its first set of victims.
func (p *preemptor) fallback(nodes []candidateNode) (*Fallback, error) {
	var plans []pdb.Plan
	for _, x := range nodes {
		if x.fits == nil {
			continue
		}
		ledger, overlooksSome := p.book.schedulersLedger(x.candidates)
		if x.schedulers == nil || overlooksSome {
			plan, err := p.selectVictims(&x, ledger, pdb.SearchOptions{BestEffort: true, MaxCalls: new(0)})
			if err != nil {
				return nil, err
			}
			x.schedulers = &plan
		}
		if plan := *x.schedulers; plan.Found() {
			plan.Violations = schedulersViolations(ledger, x.candidates, plan.Victims)
			plans = append(plans, plan)
		}
	}
	best, found := pdb.BestPlan(plans)
	if !found {
		return nil, nil //nolint:nilnil // no fallback is an answer
	}
	return &Fallback{Node: best.Node, Victims: keysOf(best.Victims)}, nil
}

// schedulersLedger returns the budgets of these pods as kube-scheduler sees them. It
// overlooks a budget with an empty selector, and a pod without labels.
func (b *budgetBook) schedulersLedger(pods []*v1.Pod) (ledger *pdb.Ledger, overlooksSome bool) {
	var changed []*policyv1.PodDisruptionBudget
	for _, key := range b.covering(pods...) {
		budget := b.meet(key)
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
		return b.ledger(pdb.Preemption), false
	}
	ledger, _ = b.statuses.With(pdb.Objects{Budgets: changed}).Ledger(pdb.Options{}) // The zero options are valid.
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

// schedulersViolations counts as kube-scheduler does: a victim violates a budget if
// it would when every candidate went.
func schedulersViolations(ledger *pdb.Ledger, candidates, victims []*v1.Pod) (n int) {
	for _, pod := range candidates {
		if !ledger.Check(pod).Allowed() && slices.Contains(victims, pod) {
			n++
		}
		ledger = ledger.Charge(pod)
	}
	return n
}
