package pdbtest

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Ledger is a budget checker under test.
type Ledger interface {
	// Allows reports whether the pod may go next.
	Allows(pod *v1.Pod) bool
	// Charge returns the ledger in which the pod has gone. A checker that
	// changes in place may return itself, and so obey every law except
	// [LedgerUnchangedByUse].
	Charge(pod *v1.Pod) Ledger
}

// A LedgerFunc returns a new ledger of the scenario's objects and options.
type LedgerFunc func(s Scenario) Ledger

// A VictimsFunc chooses victims on the node from [Scenario.Candidates], so that
// [Scenario.Fits] holds, and reports whether it found any such set.
type VictimsFunc func(s Scenario, node string) (victims []*v1.Pod, found bool)

// NewLedger is the library's ledger as a [LedgerFunc]. With invalid options it
// allows no pod.
func NewLedger(s Scenario) Ledger {
	ledger, _ := pdb.NewSnapshot(s.Objects).Ledger(s.Options)
	return libraryLedger{ledger}
}

type libraryLedger struct{ ledger *pdb.Ledger }

func (l libraryLedger) Allows(pod *v1.Pod) bool {
	return l.ledger != nil && l.ledger.Check(pod).Allowed()
}

func (l libraryLedger) Charge(pod *v1.Pod) Ledger {
	if l.ledger == nil {
		return l
	}
	return libraryLedger{l.ledger.Charge(pod)}
}

// Victims is the library's strict selection, with the default bound, as a
// [VictimsFunc]. With invalid options it finds none.
func Victims(s Scenario, node string) (victims []*v1.Pod, found bool) {
	ledger, err := pdb.NewSnapshot(s.Objects).Ledger(s.Options)
	if err != nil {
		return nil, false
	}
	fits := func(_ context.Context, victims []*v1.Pod) (bool, error) { return s.Fits(node, victims), nil }
	plan, err := ledger.SelectVictims(context.Background(), node, s.Candidates(node), fits, pdb.SearchOptions{})
	return plan.Victims, err == nil && plan.Found()
}
