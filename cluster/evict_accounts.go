package cluster

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An account follows one budget as pods go and their replacements become ready. It
// adjusts the reported status rather than counting pods afresh, so it is right even
// if the snapshot holds only some of the budget's pods.
type account struct {
	// budget has the status at the start, brought up to date if that was stale.
	budget *policyv1.PodDisruptionBudget
	// healthy is the change in the number of healthy pods since.
	healthy int32
}

func openAccounts(book *budgetBook, keys []types.NamespacedName) map[types.NamespacedName]*account {
	accounts := map[types.NamespacedName]*account{}
	for _, key := range keys {
		if accounts[key] != nil {
			continue
		}
		budget := *book.meet(key)
		if budget.Status.ObservedGeneration < budget.Generation {
			budget.Status = book.snapshot.computeStatus(&budget, book.now)
			budget.Status.ObservedGeneration = budget.Generation
		}
		accounts[key] = &account{budget: &budget}
	}
	return accounts
}

// debit notes that a pod has gone, on this verdict.
func (e *evictor) debit(pod *v1.Pod, covering []Key, verdict pdb.Verdict) {
	for _, key := range covering {
		a := e.accounts[types.NamespacedName(key)]
		_, listed := a.budget.Status.DisruptedPods[pod.Name]
		spent := slices.Contains(verdict.Budgets, types.NamespacedName(key))
		if !listed && (spent || podstate.Ready(pod) && !podstate.Terminating(pod)) {
			a.healthy--
		}
	}
}

// credit notes that a replacement has become ready.
func (e *evictor) credit(covering []Key) {
	for _, key := range covering {
		e.accounts[types.NamespacedName(key)].healthy++
	}
}

// reopened returns the budgets with the statuses that the disruption controller
// would write next.
func (e *evictor) reopened() (budgets []*policyv1.PodDisruptionBudget) {
	for _, key := range slices.SortedFunc(maps.Keys(e.accounts), object.CompareKeys) {
		a := e.accounts[key]
		budget := *a.budget
		budget.Status.CurrentHealthy += a.healthy
		budget.Status.DisruptedPods = nil
		if !a.stuck() {
			budget.Status.DisruptionsAllowed = max(0, a.slack())
		}
		budgets = append(budgets, &budget)
	}
	return budgets
}

// stuck reports whether the budget allows nothing however many pods are healthy.
func (a *account) stuck() bool {
	status := &a.budget.Status
	return status.DisruptionsAllowed < 0 || failureOf(status) != "" || expectsNoPods(status)
}

// slack is how many more healthy pods the budget has than it needs.
func (a *account) slack() int32 {
	status := &a.budget.Status
	if status.DisruptionsAllowed > 0 {
		return status.DisruptionsAllowed + a.healthy
	}
	return min(0, status.CurrentHealthy-status.DesiredHealthy) + a.healthy
}

// couldReopen reports whether the budget would let a pod go if the pods that were
// unhealthy from the start recovered.
func (a *account) couldReopen() bool {
	unhealthy := max(0, a.budget.Status.ExpectedPods-a.budget.Status.CurrentHealthy)
	return !a.stuck() && a.slack()+unhealthy-max(0, a.healthy) > 0
}
