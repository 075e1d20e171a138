package pdb_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// A denseNode has workloads with a budget of one each, and pods of a few sizes.
type denseNode struct {
	snapshot *pdb.Snapshot
	pods     []*v1.Pod
	frees    map[*v1.Pod]map[v1.ResourceName]int64
	lacking  map[v1.ResourceName]int64
	// mustGo, unless nil, is in the way for a reason that the hints do not know.
	mustGo *v1.Pod
}

func drawDenseNode(r *rand.Rand, candidates int, resources ...v1.ResourceName) *denseNode {
	n := &denseNode{frees: map[*v1.Pod]map[v1.ResourceName]int64{}, lacking: map[v1.ResourceName]int64{}}
	var budgets []*policyv1.PodDisruptionBudget
	for w := range candidates / (2 + r.IntN(4)) {
		budgets = append(budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(w)},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint(w)}}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1},
		})
	}
	for i := range candidates {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("p%03d", i), Labels: budgets[r.IntN(len(budgets))].Spec.Selector.MatchLabels}}
		n.pods, n.frees[pod] = append(n.pods, pod), map[v1.ResourceName]int64{}
		for _, name := range resources {
			n.frees[pod][name] = []int64{100, 200, 250, 500, 1000, 2000, 4000}[r.IntN(7)]
			n.lacking[name] += n.frees[pod][name]
		}
	}
	for _, name := range resources {
		n.lacking[name] = 1 + r.Int64N(n.lacking[name]*3/4)
	}
	n.snapshot = pdb.NewSnapshot(pdb.Objects{Budgets: budgets, Pods: n.pods})
	return n
}

func (n *denseNode) fits(_ context.Context, victims []*v1.Pod) (bool, error) {
	for name, lacking := range n.lacking {
		for _, pod := range victims {
			lacking -= n.frees[pod][name]
		}
		if lacking > 0 {
			return false, nil
		}
	}
	return n.mustGo == nil || slices.Contains(victims, n.mustGo), nil
}

func (n *denseNode) plan(t *testing.T, options pdb.SearchOptions) pdb.Plan {
	t.Helper()
	ledger, _ := n.snapshot.Ledger(pdb.Options{})
	plan, err := ledger.SelectVictims(t.Context(), "n", n.pods, n.fits, options)
	if err != nil {
		t.Fatal(err)
	}
	fits, _ := n.fits(t.Context(), plan.Victims)
	sound := fits && ledger.Violations(plan.Victims) == 0
	if plan.Found() && !sound {
		t.Fatalf("%s does not fit, or is not safe", plan)
	}
	return plan
}

func (n *denseNode) hints() *pdb.Hints {
	return &pdb.Hints{Lacking: n.lacking, Frees: func(pod *v1.Pod, name v1.ResourceName) int64 { return n.frees[pod][name] }}
}

// With one resource, a safe set exists exactly if each workload's largest pod is enough.
func TestHintsSettleEveryDenseNode(t *testing.T) {
	for _, candidates := range []int{12, 30, 60, 110} {
		r, outcomes := rand.New(rand.NewPCG(1, 2)), map[pdb.Outcome]int{}
		for range 100 {
			n, largest := drawDenseNode(r, candidates, v1.ResourceCPU), map[string]int64{}
			for _, pod := range n.pods {
				largest[pod.Labels["app"]] = max(largest[pod.Labels["app"]], n.frees[pod][v1.ResourceCPU])
			}
			want, short := pdb.OutcomeSafe, n.lacking[v1.ResourceCPU]
			for _, size := range largest {
				short -= size
			}
			if short > 0 {
				want = pdb.OutcomeBlocked
			}
			plan := n.plan(t, pdb.SearchOptions{Hints: n.hints()})
			outcomes[plan.Outcome]++
			if plan.Outcome != want || !plan.Exhaustive {
				t.Fatalf("%d candidates: got %q, exhaustive: %t, want %q", candidates, plan.Outcome, plan.Exhaustive, want)
			}
		}
		if len(outcomes) != 2 {
			t.Errorf("%d candidates: the nodes were all alike: %v", candidates, outcomes)
		}
	}
}

func TestHintsChangeNoPlan(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 600 {
		n := drawDenseNode(r, 5+r.IntN(7), v1.ResourceCPU, v1.ResourceMemory)
		if i%2 == 0 {
			n.mustGo = n.pods[r.IntN(len(n.pods))]
		}
		got, want := n.plan(t, pdb.SearchOptions{Hints: n.hints()}), n.plan(t, pdb.SearchOptions{})
		if got.String() != want.String() || !slices.Equal(got.Budgets, want.Budgets) || !got.Exhaustive {
			t.Fatalf("node %d: with hints: %s; without: %s", i, got, want)
		}
	}
}

func TestHintsKeepToTheBound(t *testing.T) {
	r, cutShort := rand.New(rand.NewPCG(5, 6)), 0
	for range 200 {
		n, bound := drawDenseNode(r, 40, v1.ResourceCPU, v1.ResourceMemory), r.IntN(80)
		n.mustGo = n.pods[0]
		plan := n.plan(t, pdb.SearchOptions{Hints: n.hints(), MaxCalls: &bound})
		if plan.SearchCalls > bound {
			t.Fatalf("used %d calls of %d", plan.SearchCalls, bound)
		}
		if !plan.Exhaustive {
			cutShort++
		}
	}
	if cutShort == 0 {
		t.Error("the bound was never reached")
	}
}

func TestBudgetsAndPodsFindEachOther(t *testing.T) {
	n := drawDenseNode(rand.New(rand.NewPCG(7, 8)), 20)
	for _, pod := range n.pods {
		budget := types.NamespacedName{Name: pod.Labels["app"]}
		if got := n.snapshot.BudgetsOf(pod); !slices.Equal(got, []types.NamespacedName{budget}) {
			t.Errorf("the budgets of %s are %v, want %s", pod.Name, got, budget)
		}
		want := slices.DeleteFunc(slices.Clone(n.pods), func(other *v1.Pod) bool { return other.Labels["app"] != budget.Name })
		if got := n.snapshot.PodsOf(budget); !slices.Equal(got, want) {
			t.Errorf("%s has %d pods, want %d", budget, len(got), len(want))
		}
	}
	if n.snapshot.BudgetsOf(nil) != nil || n.snapshot.PodsOf(types.NamespacedName{Name: "unknown"}) != nil {
		t.Error("nothing has something")
	}
}
