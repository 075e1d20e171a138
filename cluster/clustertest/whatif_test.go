package clustertest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	kit "github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// fickle refuses every node in every other decision.
func fickle() cluster.Policy {
	refuses := false
	return cluster.PolicyFunc(func(context.Context, *cluster.Snapshot, *v1.Pod) (cluster.Evaluation, error) {
		refuses = !refuses
		if !refuses {
			return cluster.Evaluation{}, nil
		}
		return cluster.Evaluation{Filter: func(string) (string, bool) { return "node(s) were out of favour", true }}, nil
	})
}

// slowToStart refuses every node until it has seen the cluster grow.
func slowToStart(s *kit.Scenario) cluster.Policy {
	grown := false
	return cluster.PolicyFunc(func(_ context.Context, snap *cluster.Snapshot, _ *v1.Pod) (cluster.Evaluation, error) {
		if grown = grown || len(snap.Nodes()) > len(s.Objects.Nodes); grown {
			return cluster.Evaluation{}, nil
		}
		return cluster.Evaluation{Filter: func(string) (string, bool) { return "node(s) were out of favour", true }}, nil
	})
}

func TestWhatIfLaws(t *testing.T) {
	type spoiler func(*kit.Scenario) cluster.Policy
	withFickle := func(*kit.Scenario) cluster.Policy { return fickle() }
	for name, c := range map[string]struct {
		law       func(kit.Scenario, cluster.Policy) error
		spoil     spoiler
		complaint string
	}{
		"PlacementReplays": {kit.PlacementReplays, withFickle, "but Decide picks"},
		"GrowthIsNeeded":   {kit.GrowthIsNeeded, slowToStart, "added"},
		"VictimsAreNeeded": {kit.VictimsAreNeeded, withFickle, "could stay"},
		"NeverOvercommits": {kit.NeverOvercommits, func(s *kit.Scenario) cluster.Policy {
			s.Options.Filters = []string{}
			return nil
		}, "which lacks cpu"},
		"WavesKeepBudgets": {kit.WavesKeepBudgets, func(s *kit.Scenario) cluster.Policy {
			s.Options.BudgetRules = pdb.Preemption
			return nil
		}, "more than one disruption budget"},
		"WhatIfsKeepTheSnapshot": {kit.WhatIfsKeepTheSnapshot, func(*kit.Scenario) cluster.Policy { return quota{flaw: sharesItsIndex} }, "changed the snapshot's answer"},
	} {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				s := kit.WhatIfScenarios().Draw(t, "scenario")
				if err := errors.Join(c.law(s, nil), c.law(s, quota{flaw: flawless})); err != nil {
					t.Fatal(err)
				}
			})
			for seed := range 300 {
				s := kit.WhatIfScenarios().Example(seed)
				policy := c.spoil(&s)
				if err := c.law(s, policy); err != nil && strings.Contains(err.Error(), c.complaint) {
					return
				}
			}
			t.Errorf("the law never complains of %q", c.complaint)
		})
	}
}

func TestWhatIfScenariosReachEveryEnding(t *testing.T) {
	seen, missing := map[string]bool{}, []string{"blocked", "strands", "drains", "a later wave", "victims", "a fallback"}
	for seed := 0; seed < 400 && len(missing) > 0; seed++ {
		s := kit.WhatIfScenarios().Example(seed)
		snap := cluster.NewSnapshot(s.Objects)
		drain, drainErr := snap.Drain(t.Context(), s.NodeNames()[:1], cluster.DrainOptions{})
		preemption, preemptErr := snap.Preempt(t.Context(), s.Pod, cluster.Options{})
		if err := errors.Join(drainErr, preemptErr); err != nil {
			t.Fatal(err)
		}
		seen[string(drain.Outcome)] = true
		for _, e := range drain.Moves {
			seen["a later wave"] = seen["a later wave"] || e.Wave > 1
		}
		seen["victims"] = seen["victims"] || len(preemption.Victims) > 1
		seen["a fallback"] = seen["a fallback"] || preemption.Fallback != nil
		missing = slices.DeleteFunc(missing, func(ending string) bool { return seen[ending] })
	}
	if len(missing) > 0 {
		t.Errorf("no scenario has %q", missing)
	}
}

func TestBudgetsFollow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := kit.BudgetsFollow(kit.WhatIfScenarios().Draw(t, "scenario"), nil); err != nil {
			t.Fatal(err)
		}
	})
}
