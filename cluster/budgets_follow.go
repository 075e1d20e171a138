package cluster

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An account follows one budget as pods come and go, in place of the disruption
// controller. It adjusts the reported status rather than counting pods afresh, so it
// is right even if the snapshot holds only some of the budget's pods.
type account struct {
	// budget has the status at the start.
	budget *policyv1.PodDisruptionBudget
	// These are the changes in the status's counts since.
	healthy, desired, expected int32
}

// settled returns the budget with the status that the controller would write next.
func (a *account) settled() *policyv1.PodDisruptionBudget {
	budget := *a.budget
	budget.Status.CurrentHealthy += a.healthy
	budget.Status.DesiredHealthy += a.desired
	budget.Status.ExpectedPods += a.expected
	budget.Status.DisruptedPods = nil
	if !a.stuck() {
		budget.Status.DisruptionsAllowed = max(0, a.slack())
	}
	return &budget
}

// stuck reports whether the budget allows nothing however many pods are healthy.
func (a *account) stuck() bool {
	status := &a.budget.Status
	return status.DisruptionsAllowed < 0 || failureOf(status) != "" || expectsNoPods(status) && a.expected == 0
}

// slack is how many more healthy pods the budget has than it needs.
func (a *account) slack() int32 {
	status, change := &a.budget.Status, a.healthy-a.desired
	if status.DisruptionsAllowed > 0 {
		return status.DisruptionsAllowed + change
	}
	return min(0, status.CurrentHealthy-status.DesiredHealthy) + change
}

// couldReopen reports whether the budget would let a pod go if the pods that were
// unhealthy from the start recovered.
func (a *account) couldReopen() bool {
	unhealthy := max(0, a.budget.Status.ExpectedPods-a.budget.Status.CurrentHealthy)
	return !a.stuck() && a.slack()+unhealthy-max(0, a.healthy) > 0
}

// accounts are by budget.
type accounts map[types.NamespacedName]*account

// openAccounts brings a stale status up to date.
func openAccounts(book *budgetBook, keys []types.NamespacedName) accounts {
	opened := accounts{}
	for _, key := range keys {
		if opened[key] != nil {
			continue
		}
		budget := *book.meet(key)
		if isStale(&budget) {
			budget.Status = book.snapshot.computeStatus(&budget, book.now)
			budget.Status.ObservedGeneration = budget.Generation
		}
		opened[key] = &account{budget: &budget}
	}
	return opened
}

// debit notes that a pod has gone, on this verdict.
func (all accounts) debit(pod *v1.Pod, covering []Key, verdict pdb.Verdict) {
	for _, key := range covering {
		a := all[types.NamespacedName(key)]
		_, listed := a.budget.Status.DisruptedPods[pod.Name]
		spent := slices.Contains(verdict.Budgets, types.NamespacedName(key))
		healthy := podstate.Ready(pod) && !podstate.Terminating(pod)
		if !listed && (spent || healthy) {
			a.healthy--
		}
	}
}

// credit notes that a replacement has become ready.
func (all accounts) credit(covering []Key) {
	for _, key := range covering {
		all[types.NamespacedName(key)].healthy++
	}
}

func (all accounts) settled() (budgets []*policyv1.PodDisruptionBudget) {
	for _, a := range all {
		budgets = append(budgets, a.settled())
	}
	slices.SortFunc(budgets, compareObjects)
	return budgets
}

// withSettled stores the accounts' statuses. A budget that has none stays so, and is
// counted afresh for each question.
func (s *Snapshot) withSettled(all accounts) *Snapshot {
	return s.With(Objects{Budgets: slices.DeleteFunc(all.settled(), func(b *policyv1.PodDisruptionBudget) bool {
		return lacksStatus(get[*policyv1.PodDisruptionBudget](s, b.Namespace, b.Name))
	})})
}

// followBudgets moves the statuses of these pods' budgets by all that has changed
// since an earlier snapshot, so that the next question does not meet stale ones.
func (s *Snapshot) followBudgets(earlier *Snapshot, pods []*v1.Pod, now time.Time) *Snapshot {
	changed := accounts{}
	for _, pod := range pods {
		for _, key := range s.budgets.BudgetsOf(pod) {
			budget := get[*policyv1.PodDisruptionBudget](s, key.Namespace, key.Name)
			if changed[key] == nil && !lacksStatus(budget) && !isStale(budget) {
				changed[key] = changeBetween(earlier, s, asV1(budget), now)
			}
		}
	}
	if len(changed) == 0 {
		return s
	}
	return s.withSettled(changed)
}

func changeBetween(before, after *Snapshot, budget *policyv1.PodDisruptionBudget, now time.Time) *account {
	a := &account{budget: budget, healthy: after.healthyPods(budget) - before.healthyPods(budget)}
	// Without the pods' controllers, how many pods are expected cannot be known.
	was, is := before.computeStatus(budget, now), after.computeStatus(budget, now)
	if failureOf(&was) == "" && failureOf(&is) == "" {
		a.desired, a.expected = is.DesiredHealthy-was.DesiredHealthy, is.ExpectedPods-was.ExpectedPods
	}
	return a
}

func (s *Snapshot) healthyPods(budget *policyv1.PodDisruptionBudget) (n int32) {
	for _, pod := range s.podsSelectedBy(budget) {
		_, disrupted := budget.Status.DisruptedPods[pod.Name]
		if podstate.Ready(pod) && !podstate.Terminating(pod) && !disrupted {
			n++
		}
	}
	return n
}

func isStale(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ObservedGeneration < budget.Generation
}
