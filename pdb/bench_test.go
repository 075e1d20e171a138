package pdb_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// workloads returns budgets in one namespace that each allow one disruption,
// and that many pods for each. Every selector also asks for a label that all
// pods share.
func workloads(budgets, podsEach int) pdb.Objects {
	var objects pdb.Objects
	for i := range budgets {
		app := fmt.Sprint("app-", i)
		objects.Budgets = append(objects.Budgets, newBudget(app, "access=internal,app="+app, 1))
		for j := range podsEach {
			pod := newPod(fmt.Sprint(app, "-", j), "access=internal,pod-template-hash=5d8f7c9b4,app="+app)
			pod.Spec.NodeName = fmt.Sprint("node-", (i*podsEach+j)%(budgets*podsEach/30+1))
			objects.Pods = append(objects.Pods, pod)
		}
	}
	return objects
}

// BenchmarkCheck shows that a check does not grow with the number of budgets.
func BenchmarkCheck(b *testing.B) {
	for _, budgets := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(budgets, "-budgets"), func(b *testing.B) {
			objects := workloads(budgets, 1)
			ledger := newLedger(b, objects, pdb.Options{})
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if v := ledger.Check(objects.Pods[i%100*(budgets/100)]); len(v.Budgets) != 1 {
					b.Fatal(v)
				}
			}
		})
	}
}

// BenchmarkStartTrial makes the first charge of a trial, from a kept ledger.
func BenchmarkStartTrial(b *testing.B) {
	for _, budgets := range []int{100, 10000} {
		b.Run(fmt.Sprint(budgets, "-budgets"), func(b *testing.B) {
			objects := workloads(budgets, 1)
			kept := newLedger(b, objects, pdb.Options{}).Charge(objects.Pods[1 : budgets-1]...)
			b.ReportAllocs()
			for b.Loop() {
				kept.Charge(objects.Pods[0])
			}
		})
	}
}

// BenchmarkUpkeep follows a cluster of 1,000 budgets and 150,000 pods, as a
// recount must.
func BenchmarkUpkeep(b *testing.B) {
	objects := workloads(1000, 150)
	snap := pdb.NewSnapshot(objects)
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			pdb.NewSnapshot(objects)
		}
	})
	b.Run("budget-status", func(b *testing.B) {
		for b.Loop() {
			snap.With(pdb.Objects{Budgets: objects.Budgets[:1]})
		}
	})
	b.Run("node-gains-a-pod", func(b *testing.B) {
		node, pods := newNode("node-0"), []*v1.Pod{newPod("new", "access=internal,app=app-0")}
		for _, pod := range objects.Pods {
			if pod.Spec.NodeName == node.Name {
				pods = append(pods, pod)
			}
		}
		for b.Loop() {
			snap.WithNode(node, pods)
		}
	})
}

// BenchmarkSearch spends the default bound on a node of 110 pods where no safe
// set exists, with a fits function that costs nothing.
func BenchmarkSearch(b *testing.B) {
	objects := workloads(10, 11)
	ledger := newLedger(b, objects, pdb.Options{})
	for b.Loop() {
		plan, err := ledger.SelectVictims(b.Context(), "n", objects.Pods, fitsIf(func(victims []*v1.Pod) bool { return len(victims) > 10 }), pdb.SearchOptions{})
		if err != nil || plan.Outcome != pdb.OutcomeUndecided {
			b.Fatal(plan, err)
		}
	}
}
