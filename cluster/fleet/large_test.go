//go:build !race

// These sizes take the race detector very long. .ci/run also tests without it.

package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

func TestALargeClusterTakesATinyReplacementOnlyUnderALimitOnEvictions(t *testing.T) {
	documents := []string{strings.Replace(nodeOf("odd", ""), "type: large", "type: odd", 1)}
	for i := range 22 {
		documents = append(documents, nodeOf(fmt.Sprint("n", i), keep))
	}
	for i := range 23 {
		documents = append(documents, deployment(fmt.Sprint("app-", i), 100, "120m", ""))
	}
	// Replacing the odd node saves 0.1, of a price of 220.
	machines := catalogue("name,cpu,memory,pods,price\nlarge,12,48Gi,110,10\nodd,12,48Gi,110,0.2\ncheap,12,48Gi,110,0.1\n")
	snap, options := running(documents...), fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}}
	want(t, "why it stays", strings.Contains(must(fleet.Consolidate(t.Context(), snap, options)).Stays["odd"], "less than 0.2%"), true)
	options.MaxEvictions = new(100)
	want(t, "steps under a limit", len(must(fleet.Consolidate(t.Context(), snap, options)).Steps), 1)
}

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

func TestOneBlockedNodeDoesNotSpoilTheStep(t *testing.T) {
	options := fleet.ConsolidateOptions{Options: fleet.Options{Machines: ec2()}}
	snap := loose(t, 1, 14, options.Machines).With(parse("{kind: Pod, metadata: {name: bare}, spec: {nodeName: old-7, containers: [{name: c}]}}"))
	plan := must(fleet.Consolidate(t.Context(), snap, options))
	want(t, "why it stays", strings.Contains(plan.Stays["old-7"], "it has no controller"), true)
	want(t, "a step replaces many nodes", slices.ContainsFunc(plan.Steps, func(s fleet.Step) bool { return len(s.Remove) > 10 }), true)
}
