//go:build !race

// This size takes the race detector very long. .ci/run also tests without it.

package fleet_test

import (
	"fmt"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

func TestALargeClusterIsReplacedInSeveralSteps(t *testing.T) {
	var documents []string
	for i := range 22 {
		documents = append(documents, nodeOf(fmt.Sprint("n", i), ""), deployment(fmt.Sprint("app-", i), 100, "120m", ""))
	}
	machines := catalogue("name,cpu,memory,pods,price\ncheap,12,48Gi,110,0.1\nlarge,12,48Gi,110,0.5\n")
	plan := must(fleet.Consolidate(t.Context(), running(documents...), fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}}))
	want(t, "old nodes that stay", len(plan.Stays), 0)
	want(t, "the first step's evictions", plan.Steps[0].Evicted, 2000)
	want(t, "ask again after it", plan.Steps[1].AskAgain, true)
}
