package pdb_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

// bruteForce returns the safe set that fits and spares the most important
// candidates, which come first. It tries every safe set.
func bruteForce(ledger *pdb.Ledger, victims, rest pods, fits func([]*v1.Pod) bool) (pods, bool) {
	if len(rest) == 0 {
		return victims, fits(victims)
	}
	if best, found := bruteForce(ledger, victims, rest[1:], fits); found || !ledger.Check(rest[0]).Allowed() {
		return best, found
	}
	return bruteForce(ledger.Charge(rest[0]), append(slices.Clip(victims), rest[0]), rest[1:], fits)
}

// The log says how often kube-scheduler's procedure breaks a budget needlessly.
// Raise -rapid.checks for a steadier figure.
func TestSearchAgainstBruteForce(t *testing.T) {
	type tally struct{ roomy, violating, needless, mostCalls int }
	tallies := map[pdb.Options]*tally{}
	for _, rules := range []pdb.Rules{pdb.Preemption, pdb.Eviction} {
		tallies[pdb.Options{Rules: rules}], tallies[pdb.Options{Rules: rules, Recount: true}] = new(tally), new(tally)
	}
	compare := func(t *rapid.T, s pdbtest.Scenario) {
		for options, tally := range tallies {
			ledger := newLedger(t, s.Objects, options)
			for _, node := range s.NodeNames() {
				candidates, fits := pdb.Candidates(s.Pod, s.Candidates(node)), func(victims []*v1.Pod) bool { return s.Fits(node, victims) }
				upstream := must(ledger.SelectVictims(t.Context(), node, candidates, fitsIf(fits), pdb.SearchOptions{BestEffort: true, MaxCalls: new(0)}))
				plan := must(ledger.SelectVictims(t.Context(), node, candidates, fitsIf(fits), pdb.SearchOptions{}))
				wantEqual(t, "exhaustive", true, plan.Exhaustive)
				wantEqual(t, "room", fits(candidates), upstream.Found())
				if upstream.Found() {
					tally.roomy++
				}
				if upstream.Outcome != pdb.OutcomeViolating {
					wantEqual(t, "a plan that needs no search", names(upstream.Victims), names(plan.Victims))
					wantEqual(t, "its violations", 0, ledger.Violations(plan.Victims))
					continue
				}
				tally.violating, tally.mostCalls = tally.violating+1, max(tally.mostCalls, plan.SearchCalls)
				want, exists := bruteForce(ledger, nil, candidates, fits)
				wantEqual(t, "found", exists, plan.Found())
				if exists {
					wantEqual(t, "victims", names(want), names(plan.Victims))
					tally.needless++
				}
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		// Few nodes need the search, so each check takes several scenarios.
		for range 5 {
			compare(t, pdbtest.Scenarios().Draw(t, "scenario"))
		}
	})
	for options, tally := range tallies {
		t.Logf("%+v: %+v", options, *tally)
	}
	if tallies[pdb.Options{Rules: pdb.Preemption}].needless == 0 {
		t.Error("no scenario needed the search")
	}
}

// contested draws a node on which nearly every pod has a tight budget or two,
// so that the search has work.
func contested(t *rapid.T) (*pdb.Ledger, pods) {
	var objects pdb.Objects
	for _, selector := range []string{"app=0", "app=1", "tier=0"} {
		objects.Budgets = append(objects.Budgets, newBudget(selector, selector, rapid.Int32Range(1, 3).Draw(t, "allowed")))
	}
	for i := range 12 {
		podLabels := fmt.Sprintf("app=%d,tier=%d", rapid.IntRange(0, 2).Draw(t, "app"), rapid.IntRange(0, 2).Draw(t, "tier"))
		objects.Pods = append(objects.Pods, newPod(fmt.Sprintf("p%02d", i), podLabels, cpus(rapid.Int64Range(1, 9).Draw(t, "cpu"))))
	}
	return newLedger(t, objects, pdb.Options{}), objects.Pods
}

func TestSearchUnderAnyBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ledger, candidates := contested(t)
		fits := freeing(rapid.Int64Range(8, 30).Draw(t, "need"))
		accepts := func(victims []*v1.Pod) bool { return must(fits(t.Context(), victims)) }
		best, exists := bruteForce(ledger, nil, candidates, accepts)
		for _, bound := range []int{0, 1, 7, 13, 14, 20, 30, 60, pdb.DefaultMaxCalls} {
			calls, asked := 0, map[string]bool{}
			plan := must(ledger.SelectVictims(t.Context(), "n", candidates, func(ctx context.Context, victims []*v1.Pod) (bool, error) {
				calls, asked[names(victims)] = calls+1, true
				defer clear(victims)
				return fits(ctx, victims)
			}, pdb.SearchOptions{MaxCalls: &bound}))
			if plan.Outcome == pdb.OutcomeNoRoom {
				return
			}
			if plan.SearchCalls > bound || calls != 1+len(candidates)+plan.SearchCalls || calls != len(asked) {
				t.Fatalf("bound %d: %d calls about %d sets, of which the plan counts %d", bound, calls, len(asked), plan.SearchCalls)
			}
			wantEqual(t, "violations", 0, ledger.Violations(plan.Victims))
			wantEqual(t, "fits", plan.Found(), accepts(plan.Victims))
			for i := range plan.Victims {
				wantEqual(t, "fits with one victim fewer", false, accepts(slices.Delete(slices.Clone(plan.Victims), i, i+1)))
			}
			if plan.Exhaustive || bound == pdb.DefaultMaxCalls {
				wantEqual(t, "found", exists, plan.Found())
				if exists && len(plan.Budgets) > 0 {
					wantEqual(t, "victims", names(best), names(plan.Victims))
				}
			}
		}
	})
}

func TestOneLimitHoldsOverNodesTriedInParallel(t *testing.T) {
	reachedBound := 0
	rapid.Check(t, func(t *rapid.T) {
		ledger, candidates := contested(t)
		fits := freeing(rapid.Int64Range(8, 20).Draw(t, "need"))
		alone := must(ledger.SelectVictims(t.Context(), "n", candidates, fits, pdb.SearchOptions{}))
		if alone.Outcome == pdb.OutcomeNoRoom {
			return
		}
		const nodes = 8
		bound := rapid.IntRange(0, 300).Draw(t, "bound")
		options := pdb.SearchOptions{Limit: pdb.NewCallLimit(bound)}
		var calls atomic.Int64
		counted := func(ctx context.Context, victims []*v1.Pod) (bool, error) {
			calls.Add(1)
			return fits(ctx, victims)
		}
		var running sync.WaitGroup
		plans := make([]pdb.Plan, nodes)
		for i := range plans {
			running.Go(func() { plans[i] = must(ledger.SelectVictims(t.Context(), "n", candidates, counted, options)) })
		}
		running.Wait()

		searchCalls, cutShort := 0, false
		for _, plan := range plans {
			searchCalls, cutShort = searchCalls+plan.SearchCalls, cutShort || !plan.Exhaustive
			if plan.Exhaustive {
				wantEqual(t, "victims", names(alone.Victims), names(plan.Victims))
			}
		}
		wantEqual(t, "calls beside the searches'", nodes*(1+len(candidates)), int(calls.Load())-searchCalls)
		wantEqual(t, "within the bound", true, searchCalls <= bound)
		if cutShort {
			reachedBound++
			wantEqual(t, "the bound was too low for them all", true, bound <= nodes*alone.SearchCalls+len(candidates))
		}
	})
	if reachedBound == 0 && fixture.Thorough() {
		t.Error("the bound was never reached")
	}
}

// Here more victims often fit worse, as they can with pod affinity.
func TestPlanIsSafeAndAcceptedWhateverFitsAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ledger, candidates := contested(t)
		for salt := range 30 {
			accepted := map[string]bool{}
			plan := must(ledger.SelectVictims(t.Context(), "n", candidates, fitsIf(func(victims []*v1.Pod) bool {
				hash := fnv.New32a()
				fmt.Fprint(hash, salt, names(victims))
				accepted[names(victims)] = int(hash.Sum32()>>8%12) < len(victims)
				return accepted[names(victims)]
			}), pdb.SearchOptions{}))
			wantEqual(t, "accepted", plan.Found(), accepted[names(plan.Victims)])
			wantEqual(t, "violations", 0, ledger.Violations(plan.Victims))
		}
	})
}
