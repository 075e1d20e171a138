package pdb_test

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// Each test here but the last is a fault that users reported in another system.

// https://github.com/kubernetes/kubernetes/issues/119731
func TestEmptySelectorProtectsTheNamespace(t *testing.T) {
	for _, rules := range []pdb.Rules{pdb.Preemption, pdb.Eviction} {
		ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 0)}}, pdb.Options{Rules: rules})
		wantEqual(t, "a labelled pod", pdb.ReasonExhausted, ledger.Check(newPod("a", "app=web")).Reason)
		wantEqual(t, "an unlabelled pod", pdb.ReasonExhausted, ledger.Check(newPod("b", "")).Reason)
	}
}

// https://github.com/kubernetes/autoscaler/issues/98
func TestAnotherNamespacesBudgetDoesNotBlock(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("dev/web", "app=web", 0)}}, pdb.Options{})
	wantEqual(t, "in dev", false, ledger.Check(newPod("dev/a", "app=web")).Allowed())
	wantEqual(t, "in prod", true, ledger.Check(newPod("prod/a", "app=web")).Allowed())
}

// https://github.com/kubernetes/kubernetes/issues/91492
func TestPreemptionBreaksNoBudgetNeedlessly(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1)}}, pdb.Options{})
	candidates := pods{newPod("small-0", "", cpus(1), started(1)), newPod("large", "", cpus(2), started(2)), newPod("small-1", "", cpus(1), started(3))}

	upstream := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(2), pdb.SearchOptions{BestEffort: true, MaxCalls: new(0)}))
	wantEqual(t, "without a search", "evict prod/small-0, prod/small-1, which breaks prod/all", upstream.String())
	for _, bestEffort := range []bool{false, true} {
		plan := must(ledger.SelectVictims(t.Context(), "n", candidates, freeing(2), pdb.SearchOptions{BestEffort: bestEffort}))
		wantEqual(t, "with one", "evict prod/large, which breaks no budget", plan.String())
	}

	next := must(ledger.Charge(candidates[1]).SelectVictims(t.Context(), "n", pods{candidates[0], candidates[2]}, freeing(1), pdb.SearchOptions{}))
	wantEqual(t, "the next preemptor", pdb.OutcomeBlocked, next.Outcome)
}

// https://github.com/kubernetes/kubernetes/issues/92475
func TestPreemptionDoesNotChargeAnEvictionUnderWay(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1, listing("a"))}}, pdb.Options{})
	wantEqual(t, "violations", 0, ledger.Violations(pods{newPod("a", ""), newPod("b", "")}))
}

// https://github.com/kubernetes/kubernetes/pull/128307
func TestNodeChoiceLooksAtEveryVictim(t *testing.T) {
	best, _ := pdb.BestPlan([]pdb.Plan{
		{Node: "a", Outcome: pdb.OutcomeViolating, Violations: 1, Victims: pods{newPod("low", "", priority(1)), newPod("high", "", priority(9))}},
		{Node: "b", Outcome: pdb.OutcomeViolating, Violations: 1, Victims: pods{newPod("mid-0", "", priority(8)), newPod("mid-1", "", priority(8))}},
	})
	wantEqual(t, "node", "b", best.Node)
}

// https://github.com/kubernetes-sigs/karpenter/issues/454
func TestCrashLoopingPodDoesNotBlockADrain(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 0, health(0, 1), alwaysAllow)}}, pdb.Options{Rules: pdb.Eviction})
	wantEqual(t, "verdict", verdict(pdb.ReasonAllowed), ledger.Check(newPod("a", "", unready)))
}

// https://github.com/kubernetes-sigs/karpenter/issues/2361
func TestPodWithTwoBudgetsIsNotWorthARetry(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("y", "", 5), newBudget("x", "", 5)}}, pdb.Options{Rules: pdb.Eviction})
	got := ledger.Check(newPod("a", ""))
	wantEqual(t, "verdict", verdict(pdb.ReasonSeveralBudgets, "x", "y"), got)
	wantEqual(t, "retryable", false, got.Reason.Retryable())
}

// https://github.com/kubernetes-sigs/descheduler/issues/1805
func TestDryRunSharesOneBudget(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 2)}}, pdb.Options{Rules: pdb.Eviction})
	var gone pods
	for _, pod := range (pods{newPod("a", ""), newPod("b", ""), newPod("c", "")}) {
		if v := ledger.Check(pod); v.Allowed() {
			gone, ledger = append(gone, pod), ledger.Charge(pod)
		} else {
			wantEqual(t, "retryable", true, v.Reason.Retryable())
		}
	}
	wantEqual(t, "evicted", "a b", names(gone))
}

// The dump and the verdicts were recorded from one real cluster.
func TestRealCluster(t *testing.T) {
	objects := fixture.Parse[pdb.Objects](t, string(must(os.ReadFile("testdata/cluster.yaml"))))
	var want map[string]bool
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/cluster-evictable.json")), &want); err != nil {
		t.Fatal(err)
	}
	for _, recount := range []bool{false, true} {
		ledger, got := newLedger(t, objects, pdb.Options{Rules: pdb.Eviction, Recount: recount}), map[string]bool{}
		for _, pod := range objects.Pods {
			got[object.Key(pod).String()] = ledger.Check(pod).Allowed()
		}
		wantEqual(t, "evictable", want, got)
	}
	snap := pdb.NewSnapshot(objects)
	for _, budget := range objects.Budgets {
		status := must(snap.Status(budget, budget.CreationTimestamp.Time))
		if budget.Name == "queue" {
			// The dump's status lags, and counts two of three ready pods. They have
			// two budgets, and the controller wakes only one when a pod changes.
			wantEqual(t, budget.Name, [4]int32{3, 2, 3, 1}, numbers(status))
		} else {
			wantEqual(t, budget.Name, budget.Status, status)
		}
	}
}
