package localstoragetest_test

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/localstorage/localstoragetest"
)

// This placement trusts the drivers' reports, and so promises the same space to one
// pod after another. In a test, draw the scenarios inside rapid.Check, which also
// shrinks the one that fails.
func Example() {
	trusting := func(s localstoragetest.Scenario, node string) *localstorage.Reservation {
		s.Objects.Reservations = nil
		return localstoragetest.Reserve(s, node)
	}
	for seed := range 100 {
		if err := localstoragetest.ReserveNeverOvercommits(localstoragetest.Scenarios().Example(seed), trusting); err != nil {
			fmt.Println("caught:", strings.HasPrefix(err.Error(), "pool "))
			break
		}
	}
	// Output: caught: true
}
