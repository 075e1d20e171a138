package pdb_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
)

func TestRecordedCases(t *testing.T) {
	type answer struct{ Allowed, Refused []string }
	type recorded struct {
		Candidates []string
		Want       answer
	}
	fixture.RunCases(t, "testdata/godel*.jsonl", func(t *testing.T, objects pdb.Objects, c recorded) {
		ledger := newLedger(t, objects, pdb.Options{})
		var got answer
		for _, name := range c.Candidates {
			pod := objects.Pods[slices.IndexFunc(objects.Pods, func(pod *v1.Pod) bool { return object.Key(pod).String() == name })]
			if ledger.Check(pod).Allowed() {
				got.Allowed, ledger = append(got.Allowed, name), ledger.Charge(pod)
			} else {
				got.Refused = append(got.Refused, name)
			}
		}
		wantEqual(t, "verdicts", c.Want, got)
	})
}

// verdict builds one from the names of budgets in prod.
func verdict(reason pdb.Reason, budgets ...string) pdb.Verdict {
	v := pdb.Verdict{Reason: reason}
	for _, name := range budgets {
		v.Budgets = append(v.Budgets, types.NamespacedName{Namespace: "prod", Name: name})
	}
	return v
}

func alwaysAllow(budget *policyv1.PodDisruptionBudget) {
	budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
}

func stale(budget *policyv1.PodDisruptionBudget) { budget.Generation++ }

func backlog(entries int) func(*policyv1.PodDisruptionBudget) {
	var listed []string
	for i := range entries {
		listed = append(listed, fmt.Sprint("listed-", i))
	}
	return listing(listed...)
}

func TestRulesSideBySide(t *testing.T) {
	web := func(allowed int32, changes ...func(*policyv1.PodDisruptionBudget)) budgets {
		return budgets{newBudget("web", "app=web", allowed, changes...)}
	}
	selecting := func(selector *metav1.LabelSelector) budgets {
		return web(0, func(budget *policyv1.PodDisruptionBudget) { budget.Spec.Selector = selector })
	}
	pod := func(changes ...func(*v1.Pod)) *v1.Pod { return newPod("a", "app=web", changes...) }
	free, spends, exhausted := verdict(pdb.ReasonAllowed), verdict(pdb.ReasonAllowed, "web"), verdict(pdb.ReasonExhausted, "web")
	several := verdict(pdb.ReasonSeveralBudgets, "all", "web")
	invalid := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn}}}

	for name, c := range map[string]struct {
		budgets              budgets
		pod                  *v1.Pod
		preemption, eviction pdb.Verdict
	}{
		"room":                     {web(1), pod(), spends, spends},
		"used up":                  {web(0), pod(), exhausted, exhausted},
		"negative":                 {web(-1), pod(), exhausted, verdict(pdb.ReasonNegativeAllowance, "web")},
		"nil pod":                  {web(1), nil, verdict(pdb.ReasonInvalidPod), verdict(pdb.ReasonInvalidPod)},
		"nil selector":             {selecting(nil), pod(), free, free},
		"invalid selector":         {selecting(invalid), pod(), free, free},
		"empty selector":           {selecting(&metav1.LabelSelector{}), pod(), exhausted, exhausted},
		"no labels":                {budgets{newBudget("web", "app notin (db)", 0)}, newPod("a", ""), exhausted, exhausted},
		"listed as disrupted":      {web(0, listing("a")), pod(), free, exhausted},
		"two with room":            {append(web(1), newBudget("all", "", 1)), pod(), verdict(pdb.ReasonAllowed, "all", "web"), several},
		"one of two used up":       {append(web(0), newBudget("all", "", 1)), pod(), exhausted, several},
		"two, and unready":         {append(web(0, alwaysAllow), newBudget("all", "", 1, alwaysAllow)), pod(unready), exhausted, several},
		"two, and pending":         {append(web(0), newBudget("all", "", 1)), pod(phase(v1.PodPending)), exhausted, free},
		"succeeded":                {web(0), pod(phase(v1.PodSucceeded)), exhausted, free},
		"failed":                   {web(0), pod(phase(v1.PodFailed)), exhausted, free},
		"terminating":              {web(0), pod(terminating), exhausted, free},
		"unready, budget healthy":  {web(0, health(2, 2)), pod(unready), exhausted, free},
		"unready, budget ailing":   {web(0, health(1, 2)), pod(unready), exhausted, exhausted},
		"unready, nothing desired": {web(1, health(1, 0)), pod(unready), spends, spends},
		"unready, always allowed":  {web(0, health(1, 2), alwaysAllow, stale), pod(unready), exhausted, free},
		"ready, always allowed":    {web(0, alwaysAllow), pod(), exhausted, exhausted},
		"stale":                    {web(1, stale), pod(), spends, verdict(pdb.ReasonStaleStatus, "web")},
		"stale and negative":       {web(-1, stale), pod(), exhausted, verdict(pdb.ReasonStaleStatus, "web")},
		"backlog at the limit":     {web(1, backlog(2000)), pod(), spends, spends},
		"backlog past the limit":   {web(0, backlog(2001)), pod(), exhausted, verdict(pdb.ReasonBacklog, "web")},
	} {
		t.Run(name, func(t *testing.T) {
			objects := pdb.Objects{Budgets: c.budgets}
			wantEqual(t, "under preemption rules", c.preemption, newLedger(t, objects, pdb.Options{}).Check(c.pod))
			wantEqual(t, "under eviction rules", c.eviction, newLedger(t, objects, pdb.Options{Rules: pdb.Eviction}).Check(c.pod))
		})
	}
}

func remaining(ledger *pdb.Ledger) map[string]int64 {
	left := map[string]int64{}
	for _, balance := range ledger.Balances() {
		left[balance.Budget.Name] = balance.Remaining
	}
	return left
}

func TestChargeTakesEveryBudgetOfARefusedPod(t *testing.T) {
	x, y := newBudget("x", "name=a", 0), newBudget("y", "app=web", 1)
	a, b := newPod("a", "app=web,name=a", priority(1)), newPod("b", "app=web")
	for _, order := range []budgets{{x, y}, {y, x}} {
		ledger := newLedger(t, pdb.Objects{Budgets: order}, pdb.Options{})
		wantEqual(t, "remaining", map[string]int64{"x": -1, "y": 0}, remaining(ledger.Charge(a)))
		wantEqual(t, "violations", 2, ledger.Violations(pods{b, nil, a, b}))
	}
}

func TestOverspendingIsNotANegativeStatus(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 0)}}, pdb.Options{Rules: pdb.Eviction})
	wantEqual(t, "verdict", verdict(pdb.ReasonExhausted, "all"), ledger.Charge(newPod("a", "")).Check(newPod("b", "")))
}

func TestAPodSpendsOnce(t *testing.T) {
	a := newPod("a", "")
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1)}}, pdb.Options{}).Charge(a, nil, a.DeepCopy())
	wantEqual(t, "remaining", map[string]int64{"all": 0}, remaining(ledger))
	wantEqual(t, "the same pod", verdict(pdb.ReasonAllowed), ledger.Check(a))
	successor := newPod("a", "", func(pod *v1.Pod) { pod.UID = "new" })
	wantEqual(t, "a later pod of that name", verdict(pdb.ReasonExhausted, "all"), ledger.Check(successor))
}

func TestEveryLedgerOfALongSequenceKeepsItsCounts(t *testing.T) {
	const n = 300
	history := []*pdb.Ledger{newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", n), newBudget("odd", "parity=1", n)}}, pdb.Options{})}
	pod := func(i int) *v1.Pod { return newPod(fmt.Sprint("p", i), fmt.Sprint("parity=", i%2)) }
	for i := range n {
		history[i].Charge(newPod("fork", "parity=1"))
		history = append(history, history[i].Charge(pod(i), pod(i/2)))
	}
	for i, ledger := range history {
		wantEqual(t, fmt.Sprint("after ", i), map[string]int64{"all": int64(n - i), "odd": int64(n - i/2)}, remaining(ledger))
		wantEqual(t, "whether p100 is charged", i > 100, len(ledger.Check(pod(100)).Budgets) == 0)
	}
}

func TestBacklogGrowsWithPodsThatAreNotListed(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("all", "", 1000, backlog(1900))}}, pdb.Options{Rules: pdb.Eviction})
	for i := range 100 {
		ledger = ledger.Charge(newPod(fmt.Sprint("listed-", i), ""), newPod(fmt.Sprint("new-", i), ""))
	}
	a, b := newPod("a", ""), newPod("b", "")
	wantEqual(t, "at 2000 entries", pdb.ReasonAllowed, ledger.Check(a).Reason)
	wantEqual(t, "at 2001 entries", pdb.ReasonBacklog, ledger.Charge(a).Check(b).Reason)

	both := fitsIf(func(victims []*v1.Pod) bool { return len(victims) == 2 })
	wantEqual(t, "a plan that needs both", pdb.OutcomeBlocked, must(ledger.SelectVictims(t.Context(), "n", pods{a, b}, both, pdb.SearchOptions{})).Outcome)
}

func TestRecount(t *testing.T) {
	a, b, c := newPod("a", ""), newPod("b", ""), newPod("c", "")
	for name, tc := range map[string]struct {
		budget *policyv1.PodDisruptionBudget
		pods   pods
		want   int64
	}{
		"status is right":        {newBudget("all", "", 2, health(3, 1)), pods{a, b, c}, 2},
		"status allows less":     {newBudget("all", "", 1, health(2, 1)), pods{a, b, c}, 1},
		"a pod has gone":         {newBudget("all", "", 2, health(3, 1)), pods{a, b}, 1},
		"a pod is terminating":   {newBudget("all", "", 2, health(3, 1)), pods{a, b, newPod("c", "", terminating)}, 1},
		"a pod is unready":       {newBudget("all", "", 2, health(3, 1)), pods{a, b, newPod("c", "", unready)}, 1},
		"a pod is being evicted": {newBudget("all", "", 2, health(3, 1), listing("c")), pods{a, b, c}, 1},
		"too few pods":           {newBudget("all", "", 2, health(5, 3)), pods{a}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			ledger := newLedger(t, pdb.Objects{Budgets: budgets{tc.budget}, Pods: tc.pods}, pdb.Options{Recount: true})
			wantEqual(t, "remaining", tc.want, remaining(ledger)["all"])
		})
	}
}

// A scheduler charges its own victims on each new ledger, while their deletion
// makes its way into the snapshot.
func TestRecountCountsAVictimOnceAsItLeaves(t *testing.T) {
	victim := newPod("a", "")
	before := pdb.NewSnapshot(pdb.Objects{Budgets: budgets{newBudget("all", "", 2, health(3, 1))}, Pods: pods{victim, newPod("b", ""), newPod("c", "")}})
	for _, snap := range []*pdb.Snapshot{before, before.With(pdb.Objects{Pods: pods{newPod("a", "", terminating)}})} {
		ledger := must(snap.Ledger(pdb.Options{Recount: true})).Charge(victim)
		wantEqual(t, "remaining", int64(1), remaining(ledger)["all"])
	}
}

func TestRecountHoldsAnUnreadyPodOfAnAilingBudget(t *testing.T) {
	a := newPod("a", "", unready)
	objects := pdb.Objects{Budgets: budgets{newBudget("all", "", 0, health(2, 2))}, Pods: pods{a, newPod("b", "")}}
	wantEqual(t, "as reported", true, newLedger(t, objects, pdb.Options{Rules: pdb.Eviction}).Check(a).Allowed())
	wantEqual(t, "recounted", false, newLedger(t, objects, pdb.Options{Rules: pdb.Eviction, Recount: true}).Check(a).Allowed())
}

func TestBalance(t *testing.T) {
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{newBudget("b", "", 3), newBudget("dev/b", "", 1), newBudget("a", "app=db", 2)}}, pdb.Options{}).Charge(newPod("p", ""))
	want := []pdb.Balance{
		{Budget: types.NamespacedName{Namespace: "dev", Name: "b"}, Allowance: 1, Remaining: 1},
		{Budget: types.NamespacedName{Namespace: "prod", Name: "a"}, Allowance: 2, Remaining: 2},
		{Budget: types.NamespacedName{Namespace: "prod", Name: "b"}, Allowance: 3, Remaining: 2},
	}
	wantEqual(t, "balances", want, ledger.Balances())
	if got, ok := ledger.Balance(want[2].Budget); !ok || got != want[2] {
		t.Errorf("got %v, %t, want %v", got, ok, want[2])
	}
	if got, ok := ledger.Balance(types.NamespacedName{Namespace: "dev", Name: "a"}); ok {
		t.Errorf("an unknown budget has the balance %v", got)
	}
}

func TestZeroValuesAreEmpty(t *testing.T) {
	a := newPod("a", "", cpus(1))
	for _, ledger := range []*pdb.Ledger{new(pdb.Ledger), must(new(pdb.Snapshot).Ledger(pdb.Options{}))} {
		wantEqual(t, "verdict", verdict(pdb.ReasonAllowed), ledger.Charge(newPod("b", "")).Check(a))
		wantEqual(t, "balances", nil, ledger.Balances())
		wantEqual(t, "victims", "a", names(must(ledger.SelectVictims(t.Context(), "n", pods{a}, freeing(1), pdb.SearchOptions{})).Victims))
	}
}

func TestUnknownRules(t *testing.T) {
	if _, err := new(pdb.Snapshot).Ledger(pdb.Options{Rules: "Eviction"}); !errors.Is(err, pdb.ErrInvalidOptions) {
		t.Errorf("got %v, want ErrInvalidOptions", err)
	}
}

func TestVerdictString(t *testing.T) {
	wantEqual(t, "free", "allowed: it spends from no budget", verdict(pdb.ReasonAllowed).String())
	wantEqual(t, "nil", "refused: the pod is nil", verdict(pdb.ReasonInvalidPod).String())
	wantEqual(t, "escapes", `allowed: it spends from prod/a, prod/b\x1b[2J\n`, verdict(pdb.ReasonAllowed, "a", "b\x1b[2J\n").String())
}

func TestAllocationsDoNotGrowWithTheBudgets(t *testing.T) {
	objects := workloads(2000, 1)
	ledger, covered, uncovered := newLedger(t, objects, pdb.Options{}).Charge(objects.Pods[1:]...), objects.Pods[0], newPod("a", "app=other")
	// A check that is not inlined, as under -cover, allocates its verdict's list.
	for what, run := range map[string]func(){
		"a check of a covered pod":    func() { ledger.Check(covered) },
		"a check of an uncovered pod": func() { ledger.Check(uncovered) },
		"a charge":                    func() { ledger.Charge(covered) },
	} {
		if allocs := testing.AllocsPerRun(10, run); allocs > 1 {
			t.Errorf("%s allocates %v times, want at most once", what, allocs)
		}
	}
}

func TestRecountChargesTheSuccessorOfATerminatingPod(t *testing.T) {
	successor := newPod("a", "", func(pod *v1.Pod) { pod.UID = "new" })
	objects := pdb.Objects{Budgets: budgets{newBudget("all", "", 0)}, Pods: pods{newPod("a", "", terminating)}}
	wantEqual(t, "allowed", false, newLedger(t, objects, pdb.Options{Recount: true}).Check(successor).Allowed())
}

func TestIfHealthyBudgetHoldsAnUnreadyPod(t *testing.T) {
	ailing := newBudget("all", "", 0, health(1, 2))
	ailing.Spec.UnhealthyPodEvictionPolicy = new(policyv1.IfHealthyBudget)
	ledger := newLedger(t, pdb.Objects{Budgets: budgets{ailing}}, pdb.Options{Rules: pdb.Eviction})
	wantEqual(t, "allowed", false, ledger.Check(newPod("a", "", unready)).Allowed())
}
