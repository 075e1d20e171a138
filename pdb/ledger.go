package pdb

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// usualBudgets is room, on the stack, for the budgets of one pod.
const usualBudgets = 4

// A Ledger holds what each budget has left after some pods have gone. It never
// changes, so one ledger can start any number of trials. The zero Ledger has
// no budgets.
type Ledger struct {
	base    *ledgerBase
	charges chargeList
}

// Ledger returns a ledger on which nothing is charged yet, in constant time.
// It fails only if the options are invalid.
func (s *Snapshot) Ledger(options Options) (*Ledger, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Ledger{base: &ledgerBase{*s, options}}, nil
}

// Check says whether the pod may go next. The pod need not be in the snapshot.
// One that is already charged is allowed, and spends nothing more; a pod is
// known by its namespace, name and UID.
func (l *Ledger) Check(pod *v1.Pod) Verdict {
	// This is inlined, so a verdict that the caller drops stays on its stack.
	return l.check(pod, make([]types.NamespacedName, 0, 1))
}

func (l *Ledger) check(pod *v1.Pod, buffer []types.NamespacedName) Verdict {
	if pod == nil {
		return Verdict{Reason: ReasonInvalidPod}
	}
	reason, budgets := l.judge(l.budgetsToCharge(pod, make([]*budget, 0, usualBudgets)))
	return Verdict{reason, keysOf(budgets, buffer)}
}

// Charge returns the ledger in which the pods have gone. It charges even a pod
// that [Ledger.Check] refuses, so a budget's remainder can fall below zero. Nil
// entries are skipped.
func (l *Ledger) Charge(pods ...*v1.Pod) *Ledger {
	for _, pod := range pods {
		if pod != nil {
			l = l.withCharge(pod)
		}
	}
	return l
}

// Violations returns how many of the pods are refused if all of them go, the
// most important first. It is zero exactly when they break no budget. Of two
// pods with one namespace and name the last counts.
func (l *Ledger) Violations(pods []*v1.Pod) int {
	count, _ := l.violations(byImportance(pods))
	return count
}

// violations also names the budgets that refuse.
func (l *Ledger) violations(pods []*v1.Pod) (count int, broken []types.NamespacedName) {
	for _, verdict := range l.verdicts(pods) {
		if !verdict.Allowed() {
			count++
			broken = append(broken, verdict.Budgets...)
		}
	}
	slices.SortFunc(broken, object.CompareKeys)
	return count, slices.Compact(broken)
}

// verdicts checks and charges each pod in turn, refused or not.
func (l *Ledger) verdicts(pods []*v1.Pod) []Verdict {
	verdicts := make([]Verdict, len(pods))
	for i, pod := range pods {
		verdicts[i], l = l.Check(pod), l.Charge(pod)
	}
	return verdicts
}

// budgetsToCharge returns the budgets that the pod has yet to spend from.
func (l *Ledger) budgetsToCharge(pod *v1.Pod, buffer []*budget) []*budget {
	if l.charges.has(pod, hashName(pod.Name)) {
		return nil
	}
	return l.base.budgetsToCharge(pod, buffer)
}

// A Balance is one budget's line in a ledger.
type Balance struct {
	Budget types.NamespacedName
	// Allowance is what the budget allowed before any pod was charged.
	Allowance int64
	// Remaining is the allowance less the charges.
	Remaining int64
}

// Balance returns the line of one budget, and whether the ledger has it.
func (l *Ledger) Balance(budget types.NamespacedName) (Balance, bool) {
	if bu := l.base.budgets().get(budget); bu != nil {
		return l.balance(bu), true
	}
	return Balance{}, false
}

// Balances returns the line of every budget, sorted by namespace and name.
func (l *Ledger) Balances() []Balance {
	var balances []Balance
	for bu := range l.base.budgets().all() {
		balances = append(balances, l.balance(bu))
	}
	slices.SortFunc(balances, func(a, b Balance) int { return object.CompareKeys(a.Budget, b.Budget) })
	return balances
}

func (l *Ledger) balance(bu *budget) Balance {
	return Balance{bu.key(), l.base.allowance(bu), l.remaining(bu)}
}

func (l *Ledger) remaining(bu *budget) int64 {
	return l.base.allowance(bu) - l.charges.spentFrom(bu).pods
}
