package pdb_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

// answers is all that the snapshot says about these pods and budgets.
func answers(snap *pdb.Snapshot, about pdb.Objects) []string {
	var said []string
	for _, rules := range []pdb.Rules{pdb.Preemption, pdb.Eviction} {
		ledger := must(snap.Ledger(pdb.Options{Rules: rules, Recount: true}))
		for _, pod := range about.Pods {
			said = append(said, ledger.Check(pod).String())
		}
		said = append(said, fmt.Sprint(ledger.Charge(about.Pods...).Balances()))
	}
	for _, budget := range about.Budgets {
		status, err := snap.Status(budget, time.Time{})
		said = append(said, fmt.Sprint(numbers(status), status.DisruptedPods, err))
	}
	return said
}

// showingHealth makes a recounted allowance equal the number of healthy pods.
func showingHealth(objects pdb.Objects) pdb.Objects {
	for _, budget := range objects.Budgets {
		budget.Status.DisruptionsAllowed, budget.Status.DesiredHealthy = 1000, 0
	}
	return objects
}

func TestUpdatesEqualARebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := showingHealth(pdbtest.Scenarios().Draw(t, "first").Objects)
		second := showingHealth(pdbtest.Scenarios().Draw(t, "second").Objects)
		start := pdb.NewSnapshot(first)
		before, snap, held := answers(start, second), start, first
		for range 8 {
			change := fixture.Some(t, draw.Pick(t, "from", first, second))
			switch draw.Pick(t, "update", "with", "without", "node", "status") {
			case "with":
				snap, held = snap.With(change), fixture.With(held, change)
			case "without":
				snap, held = snap.Without(change), fixture.Without(held, change)
			case "node":
				node := newNode(draw.Pick(t, "node", "n0", "n1"))
				snap, held = snap.WithNode(node, change.Pods), withNode(held, node.Name, change.Pods)
			case "status":
				var updated pdb.Objects
				for _, budget := range held.Budgets {
					budget = budget.DeepCopy()
					listing(draw.Pick(t, "listed", "n0-p0", "n0-p1", "n1-p0"))(budget)
					updated.Budgets = append(updated.Budgets, budget)
				}
				snap, held = snap.With(updated), fixture.With(held, updated)
			}
			wantEqual(t, "answers", answers(pdb.NewSnapshot(held), second), answers(snap, second))
		}
		wantEqual(t, "the first snapshot's answers", before, answers(start, second))
	})
}

func withNode(held pdb.Objects, node string, onNode pods) pdb.Objects {
	held.Pods = slices.DeleteFunc(slices.Clone(held.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == node })
	var moved pdb.Objects
	for _, pod := range onNode {
		pod = pod.DeepCopy()
		pod.Spec.NodeName = node
		moved.Pods = append(moved.Pods, pod)
	}
	return fixture.With(held, moved)
}

// The budgets start with more label keys than a pod has, and end with fewer.
func TestIndexesAgainstAScan(t *testing.T) {
	choices := map[string][]string{}
	for i := range 14 {
		choices[fmt.Sprint("key", i)] = []string{"a", "b", ""}
	}
	rapid.Check(t, func(t *rapid.T) {
		objects := showingHealth(pdb.Objects{
			Pods: draw.Named(t, "p", 5, 10, func(t *rapid.T) *v1.Pod {
				return newPod("", "", func(pod *v1.Pod) { pod.Labels = draw.Labels(t, choices, 2) })
			}),
			Budgets: draw.Named(t, "b", draw.Pick(t, "at least", 1, 30), 40, func(t *rapid.T) *policyv1.PodDisruptionBudget {
				return newBudget("", "", 0, func(budget *policyv1.PodDisruptionBudget) { budget.Spec.Selector = draw.Selector(t, choices) })
			}),
		})
		snap := pdb.NewSnapshot(pdb.Objects{Pods: objects.Pods}).With(pdb.Objects{Budgets: objects.Budgets})
		for left := objects.Budgets; len(left) > 0; left = left[(len(left)+1)/2:] {
			ledger, verdicts := must(snap.Ledger(pdb.Options{Recount: true})), map[*v1.Pod]pdb.Verdict{}
			for _, budget := range left {
				var selected int64
				for _, pod := range objects.Pods {
					if must(metav1.LabelSelectorAsSelector(budget.Spec.Selector)).Matches(labels.Set(pod.Labels)) {
						selected, verdicts[pod] = selected+1, pdb.Verdict{Budgets: append(verdicts[pod].Budgets, object.Key(budget))}
					}
				}
				balance, _ := ledger.Balance(object.Key(budget))
				wantEqual(t, "pods of "+budget.Name, selected, balance.Allowance)
			}
			for _, pod := range objects.Pods {
				slices.SortFunc(verdicts[pod].Budgets, object.CompareKeys)
				wantEqual(t, "budgets of "+pod.Name, verdicts[pod], ledger.Check(pod))
			}
			snap = snap.Without(pdb.Objects{Budgets: left[:(len(left)+1)/2]})
		}
	})
}

func TestNilEntriesAreSkippedAndTheLastDuplicateWins(t *testing.T) {
	snap := pdb.NewSnapshot(pdb.Objects{
		Budgets: budgets{nil, newBudget("all", "app=db", 1), newBudget("all", "", 5)},
		Pods:    pods{newPod("a", ""), nil, newPod("b", ""), newPod("b", "", unready)},
	}).WithNode(nil, pods{newPod("c", "")}).Without(pdb.Objects{Budgets: budgets{nil}, Pods: pods{nil}})
	wantEqual(t, "remaining", map[string]int64{"all": 1}, remaining(must(snap.Ledger(pdb.Options{Recount: true}))))
}

func TestManyGoroutinesReadAndForkOneSnapshot(t *testing.T) {
	objects := workloads(40, 5)
	snap := pdb.NewSnapshot(objects)
	// One charge short of filing its chain, which each fork then does.
	kept := must(snap.Ledger(pdb.Options{Recount: true})).Charge(objects.Pods[:63]...)
	work := func(i int) []string {
		own := pdb.Objects{Budgets: objects.Budgets[i : i+2], Pods: objects.Pods[60+5*i : 70+5*i]}
		fork := snap.Without(own).With(pdb.Objects{Budgets: budgets{newBudget("extra", "access", int32(i)), newBudget("app-39", "access=internal,app=app-39", 3)}}).
			WithNode(newNode("node-0"), own.Pods)
		plan := must(kept.SelectVictims(t.Context(), "n", own.Pods, fitsIf(func(victims []*v1.Pod) bool { return len(victims) > i%3 }), pdb.SearchOptions{}))
		return slices.Concat(answers(snap, own), answers(fork, own), []string{plan.String(), fmt.Sprint(kept.Charge(own.Pods...).Balances())})
	}
	got := make([][]string, 16)
	var running sync.WaitGroup
	for i := range got {
		running.Go(func() { got[i] = work(i) })
	}
	running.Wait()
	for i := range got {
		wantEqual(t, fmt.Sprint("goroutine ", i), work(i), got[i])
	}
}
