//go:build !race

// Reaching these limits takes the race detector very long. .ci/run also tests without it.

package devicefit_test

import (
	"fmt"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// Shares of many sizes on devices of many sizes are bin packing, for which no quick method is known.
func TestASearchPastTheBoundIsUndecided(t *testing.T) {
	nics := gpus(10, func(i int) string {
		return fmt.Sprintf("allowMultipleAllocations: true, capacity: {bandwidth: {value: %d}}", 1001+2*i)
	})
	// The sizes add up to 2 less than there is, but they are even, so each device wastes at least 1.
	w := newWorld().slice("n0", nics).claim("want", separately(30, func(i int) string {
		return fmt.Sprintf("capacity: {requests: {bandwidth: %d}}", 306+2*i+i/29*48)
	}))
	cf.Same(t, "verdict", w.explain(t).Reason, devicefit.ReasonUndecided)
}
