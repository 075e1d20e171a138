package pdb_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

func TestCandidates(t *testing.T) {
	preemptor := newPod("new", "", priority(5))
	onNode := pods{
		newPod("unstarted", ""), newPod("late", "", started(2)), newPod("twin-b", "", started(1)), newPod("twin-a", "", started(1)), nil,
		newPod("equal", "", priority(5)), newPod("high", "", priority(4)), newPod("low", "", priority(-1)),
		newPod("done", "", phase(v1.PodSucceeded)), newPod("raised", ""), newPod("raised", "", priority(6)),
	}
	wantEqual(t, "candidates", "high twin-a twin-b late unstarted low", names(pdb.Candidates(preemptor, onNode)))
	preemptor.Spec.PreemptionPolicy = new(v1.PreemptNever)
	wantEqual(t, "of a pod that never preempts", nil, pdb.Candidates(preemptor, onNode))
	wantEqual(t, "of nil", nil, pdb.Candidates(nil, onNode))
}

func TestOutcomes(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1)}}, pdb.Options{})
	candidates := pods{newPod("a", "", cpus(1)), newPod("b", "", cpus(1)), newPod("c", "", cpus(1))}
	for _, c := range []struct {
		need       int64
		options    pdb.SearchOptions
		outcome    pdb.Outcome
		violations int
		text       string
	}{
		{0, pdb.SearchOptions{}, pdb.OutcomeSafe, 0, "there is room without victims"},
		{1, pdb.SearchOptions{}, pdb.OutcomeSafe, 0, "evict prod/a, which breaks no budget"},
		{2, pdb.SearchOptions{}, pdb.OutcomeBlocked, 0, "every set of victims that makes room breaks a budget (prod/all)"},
		{2, pdb.SearchOptions{MaxCalls: new(-1)}, pdb.OutcomeUndecided, 0, "the search reached its bound without finding victims that break no budget (prod/all)"},
		{3, pdb.SearchOptions{BestEffort: true}, pdb.OutcomeViolating, 2, "evict prod/a, prod/b, prod/c, which breaks prod/all"},
		{4, pdb.SearchOptions{BestEffort: true}, pdb.OutcomeNoRoom, 0, "no set of victims makes room"},
	} {
		plan := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(c.need), c.options))
		wantEqual(t, "text", c.text, plan.String())
		wantEqual(t, c.text, c.outcome, plan.Outcome)
		wantEqual(t, c.text, c.violations, plan.Violations)
		wantEqual(t, c.text, c.outcome != pdb.OutcomeUndecided, plan.Exhaustive)
		wantEqual(t, c.text, plan.Found() && c.need > 0, len(plan.Victims) > 0)
	}
}

func TestExhaustedBudgetsBlockWithoutASearch(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("web", "app=web", 0)}}, pdb.Options{})
	for _, free := range []int{0, 2} {
		candidates := slices.Concat(alike("web", "app=web", 5, cpus(1)), alike("free", "", free, cpus(1)))
		plan := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(3), pdb.SearchOptions{MaxCalls: new(0)}))
		wantEqual(t, "plan", pdb.Plan{Node: "n", Outcome: pdb.OutcomeBlocked, Budgets: verdict("", "web").Budgets, Exhaustive: true}, plan)
	}
}

// kube-scheduler marks b as violating, evicts it alone, and counts 1.
func TestViolationsAreRecounted(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1)}}, pdb.Options{})
	plan := must(ledger.SelectVictims(t.Context(), "n", pods{newPod("a", "", cpus(1)), newPod("b", "", cpus(3))}, freeing(2), pdb.SearchOptions{}))
	wantEqual(t, "plan", pdb.Plan{Node: "n", Outcome: pdb.OutcomeSafe, Victims: pods{newPod("b", "", cpus(3))}, Exhaustive: true}, plan)
}

func alike(prefix, podLabels string, n int, changes ...func(*v1.Pod)) (list pods) {
	for i := range n {
		list = append(list, newPod(fmt.Sprintf("%s%02d", prefix, i), podLabels, changes...))
	}
	return list
}

// The most sets that can each be safe, with none inside another, are the halves.
func TestDefaultBoundCoversTheWorstTwelve(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 6)}}, pdb.Options{})
	candidates := alike("p", "", 12, cpus(1))
	plan := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(7), pdb.SearchOptions{}))
	wantEqual(t, "with no safe set", pdb.OutcomeBlocked, plan.Outcome)
	t.Logf("the proof takes %d calls", plan.SearchCalls)

	needle := fitsIf(func(victims []*v1.Pod) bool { return len(victims) > 6 || names(victims) == "p00 p01 p02 p03 p04 p06" })
	plan = must(ledger.SelectVictims(t.Context(), "n", candidates, needle, pdb.SearchOptions{}))
	wantEqual(t, "with one", "p00 p01 p02 p03 p04 p06", names(plan.Victims))
	wantEqual(t, "exhaustive", true, plan.Exhaustive)
}

func TestPodsWithoutABudgetDoNotMultiplyTheSearch(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("web", "app=web", 1)}}, pdb.Options{})
	candidates := slices.Concat(alike("free", "", 100, cpus(1), priority(2)), alike("small", "app=web", 9, cpus(10), priority(1)),
		pods{newPod("small00-large", "app=web", cpus(20), priority(1))})
	plan := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(115), pdb.SearchOptions{}))
	wantEqual(t, "victims", names(candidates[5:100])+" small00-large", names(plan.Victims))
	wantEqual(t, "exhaustive", true, plan.Exhaustive)
	t.Logf("the search takes %d calls", plan.SearchCalls)
}

func TestAFailureEndsTheSelection(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 2)}}, pdb.Options{})
	candidates, fault := alike("p", "", 6, cpus(1)), errors.New("the filter failed")
	const upstreamCalls = 7
	for failAt := 1; failAt <= upstreamCalls+5; failAt++ {
		for _, want := range []error{fault, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			calls := 0
			plan, err := ledger.SelectVictims(ctx, "n", candidates, func(ctx context.Context, victims []*v1.Pod) (bool, error) {
				calls++
				if calls == failAt && errors.Is(want, fault) {
					return true, fault
				} else if calls == failAt {
					cancel()
				}
				return freeing(3)(ctx, victims)
			}, pdb.SearchOptions{BestEffort: true})
			cancel()
			if !errors.Is(err, want) || calls != failAt {
				t.Fatalf("failing at call %d with %v: got %v after %d calls", failAt, want, err, calls)
			}
			wantEqual(t, "plan", pdb.Plan{Node: "n", SearchCalls: max(0, failAt-upstreamCalls)}, plan)
		}
	}
	if _, err := ledger.SelectVictims(t.Context(), "n", candidates, nil, pdb.SearchOptions{}); !errors.Is(err, pdb.ErrInvalidOptions) {
		t.Errorf("a nil function gives %v", err)
	}
}

func TestBestPlan(t *testing.T) {
	victim := func(p int32, changes ...func(*v1.Pod)) *v1.Pod {
		return newPod("p", "", append(changes, priority(p))...)
	}
	safe := func(victims ...*v1.Pod) pdb.Plan { return pdb.Plan{Outcome: pdb.OutcomeSafe, Victims: victims} }
	for name, c := range map[string]struct{ better, worse pdb.Plan }{
		"found":              {safe(victim(9)), pdb.Plan{Outcome: pdb.OutcomeBlocked}},
		"fewer violations":   {safe(victim(9)), pdb.Plan{Outcome: pdb.OutcomeViolating, Violations: 1, Victims: pods{victim(1)}}},
		"no victims":         {safe(), safe(victim(math.MinInt32))},
		"lower top priority": {safe(victim(4), victim(4)), safe(victim(5))},
		"lower sum":          {safe(victim(5), victim(1)), safe(victim(5), victim(2))},
		"negative in a sum":  {safe(victim(5)), safe(victim(5), victim(-100))},
		"fewer victims":      {safe(victim(5, started(1))), safe(victim(5, started(2)), victim(math.MinInt32))},
		"later start":        {safe(victim(5, started(3)), victim(5, started(4)), victim(1, started(1))), safe(victim(5, started(9)), victim(5, started(2)), victim(1, started(9)))},
		"not started":        {safe(victim(5)), safe(victim(5, started(9)))},
	} {
		c.better.Node, c.worse.Node = "z", "a"
		for _, plans := range [][]pdb.Plan{{c.better, c.worse}, {c.worse, c.better}} {
			best, _ := pdb.BestPlan(plans)
			wantEqual(t, name, "z", best.Node)
		}
	}
	best, _ := pdb.BestPlan([]pdb.Plan{{Node: "b", Outcome: pdb.OutcomeSafe}, {Node: "a", Outcome: pdb.OutcomeSafe}, {Node: "c", Outcome: pdb.OutcomeSafe}})
	wantEqual(t, "a tie", "a", best.Node)
	if plan, found := pdb.BestPlan([]pdb.Plan{{}, {Outcome: pdb.OutcomeNoRoom}}); found {
		t.Errorf("got %v from no plan that was found", plan)
	}
}
