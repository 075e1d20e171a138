package pdbtest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// LedgerNeverOverspends checks that the evictions which the ledger allows,
// tried in order, together break no budget.
func LedgerNeverOverspends(s Scenario, newLedger LedgerFunc) error {
	var gone []*v1.Pod
	for i, allowed := range newLedger.try(s) {
		if allowed {
			gone = append(gone, s.Evictions[i])
		}
	}
	if err := newAudit(s).check(gone); err != nil {
		return fmt.Errorf("the ledger lets %v go, but %w", names(gone), err)
	}
	return nil
}

// LedgerRefusesOnlyWithCause checks that each eviction which the ledger refuses
// would break a budget. A pod offered twice spends once.
func LedgerRefusesOnlyWithCause(s Scenario, newLedger LedgerFunc) error {
	var gone []*v1.Pod
	audit := newAudit(s)
	for i, allowed := range newLedger.try(s) {
		if with := append(slices.Clone(gone), s.Evictions[i]); allowed {
			gone = with
		} else if audit.check(with) == nil {
			return fmt.Errorf("pod %s is refused after %v, though it would break no budget", object.Key(s.Evictions[i]), names(gone))
		}
	}
	return nil
}

// LedgerKeepsNamespacesApart checks that no verdict changes when another
// namespace has pods of the same names and labels, which are tried first, and
// either budgets that allow nothing or no budgets.
func LedgerKeepsNamespacesApart(s Scenario, newLedger LedgerFunc) error {
	elsewhere := func(pods []*v1.Pod) (copies []*v1.Pod) {
		for _, pod := range pods {
			pod = pod.DeepCopy()
			pod.Namespace, pod.UID = pod.Namespace+"-other", pod.UID+"-other"
			copies = append(copies, pod)
		}
		return copies
	}
	unguarded := s
	unguarded.Objects.Pods = append(elsewhere(s.Objects.Pods), s.Objects.Pods...)
	unguarded.Evictions = append(elsewhere(s.Evictions), s.Evictions...)
	guarded := unguarded
	for _, budget := range s.Objects.Budgets {
		budget = budget.DeepCopy()
		budget.Namespace, budget.UID = budget.Namespace+"-other", budget.UID+"-other"
		budget.Status.DisruptionsAllowed = 0
		guarded.Objects.Budgets = append(slices.Clip(guarded.Objects.Budgets), budget)
	}
	want := newLedger.try(s)
	for _, mixed := range []Scenario{unguarded, guarded} {
		got := newLedger.try(mixed)[len(s.Evictions):]
		if err := law.Same(fmt.Sprintf("another namespace changed the verdicts on %v", names(s.Evictions)), want, got); err != nil {
			return err
		}
	}
	return nil
}

// LedgerIgnoresOrder checks that the verdicts are the same whatever the order
// of the budgets and other objects, even if refused pods are charged too.
func LedgerIgnoresOrder(s Scenario, newLedger LedgerFunc) error {
	return law.IgnoresObjectOrder(s.Objects, func(objects pdb.Objects) []bool {
		s.Objects = objects
		verdicts, ledger := newLedger.try(s), newLedger(s)
		for _, pod := range s.Evictions {
			verdicts = append(verdicts, ledger.Allows(pod))
			ledger = ledger.Charge(pod)
		}
		return verdicts
	})
}

// LedgerUnchangedByUse checks that each ledger along the evictions gives the
// same verdicts after it has been asked about every pod, and charged with each.
func LedgerUnchangedByUse(s Scenario, newLedger LedgerFunc) error {
	verdicts := func(ledger Ledger) map[string]bool {
		allowed := map[string]bool{}
		for _, pod := range s.Objects.Pods {
			allowed[object.Key(pod).String()] = ledger.Allows(pod)
		}
		return allowed
	}
	ledger := newLedger(s)
	for i, next := range s.Evictions {
		want := verdicts(ledger)
		after := ledger.Charge(next)
		for _, pod := range s.Evictions {
			ledger.Charge(pod)
		}
		if err := law.Same(fmt.Sprintf("use changed the ledger charged with %v", names(s.Evictions[:i])), want, verdicts(ledger)); err != nil {
			return err
		}
		ledger = after
	}
	return nil
}

// LedgerKeepsInput checks that checking and charging change nothing in the
// scenario.
func LedgerKeepsInput(s Scenario, newLedger LedgerFunc) error {
	return law.KeepsInput(s, func() { newLedger.try(s) })
}

// LedgerAgrees checks that the evictions, tried in order, get the same verdicts
// as from a reference, such as [NewLedger].
func LedgerAgrees(s Scenario, newLedger, reference LedgerFunc) error {
	return law.Same(fmt.Sprintf("the verdicts on %v differ from the reference's", names(s.Evictions)), reference.try(s), newLedger.try(s))
}

// try offers the evictions in order, and charges those that are allowed.
func (newLedger LedgerFunc) try(s Scenario) []bool {
	ledger, allowed := newLedger(s), make([]bool, len(s.Evictions))
	for i, pod := range s.Evictions {
		allowed[i] = ledger.Allows(pod)
		if allowed[i] {
			ledger = ledger.Charge(pod)
		}
	}
	return allowed
}
