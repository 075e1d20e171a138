package pdbtest_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

// A selection that looks at room alone is caught breaking a budget. In a test,
// draw the scenarios inside rapid.Check, which also shrinks a failure.
func Example() {
	firstThatFit := func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
		candidates := s.Candidates(node)
		for n := range len(candidates) + 1 {
			if s.Fits(node, candidates[:n]) {
				return candidates[:n], true
			}
		}
		return nil, false
	}
	holds := func(law func(pdbtest.Scenario, pdbtest.VictimsFunc) error, choose pdbtest.VictimsFunc) bool {
		for seed := range 50 {
			if law(pdbtest.Scenarios().Example(seed), choose) != nil {
				return false
			}
		}
		return true
	}
	fmt.Println("makes room:", holds(pdbtest.VictimsMakeRoom, firstThatFit))
	fmt.Println("breaks no budget:", holds(pdbtest.VictimsBreakNoBudget, firstThatFit))
	fmt.Println("the library's breaks none:", holds(pdbtest.VictimsBreakNoBudget, pdbtest.Victims))
	// Output:
	// makes room: true
	// breaks no budget: false
	// the library's breaks none: true
}

// allowAll is a ledger that forgets the budgets.
type allowAll struct{}

func (allowAll) Allows(*v1.Pod) bool             { return true }
func (l allowAll) Charge(*v1.Pod) pdbtest.Ledger { return l }

// Your own checker meets the laws through the two methods of [pdbtest.Ledger].
func ExampleLedgerNeverOverspends() {
	newLedger := func(pdbtest.Scenario) pdbtest.Ledger { return allowAll{} }
	for seed := range 50 {
		if pdbtest.LedgerNeverOverspends(pdbtest.Scenarios().Example(seed), newLedger) != nil {
			fmt.Println("caught overspending")
			break
		}
	}
	// Output: caught overspending
}
