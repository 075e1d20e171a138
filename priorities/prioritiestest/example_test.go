package prioritiestest_test

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/priorities/prioritiestest"
)

// This placement counts only the volumes that exist, and so promises the same space
// to one pod after another. In a test, draw the scenarios inside rapid.Check,
// which also shrinks the one that fails.
func Example() {
	forgetful := func(s prioritiestest.Scenario, node string) *priorities.Reservation {
		s.Objects.Reservations = nil
		return prioritiestest.Reserve(s, node)
	}
	for seed := range 100 {
		if err := prioritiestest.ReserveNeverOvercommits(prioritiestest.Scenarios().Example(seed), forgetful); err != nil {
			fmt.Println("caught:", strings.HasPrefix(err.Error(), "pool "))
			break
		}
	}
	// Output: caught: true
}
