package parity

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// BenchmarkBudgetCheck checks and charges 30 pods of distinct workloads against 1,000
// budgets. Each of our rounds also takes one status update into the snapshot and opens
// a new ledger. The baseline's victims are made in advance.
func BenchmarkBudgetCheck(b *testing.B) {
	for _, scenario := range []struct {
		name       string
		namespaces int
	}{{"typical", 100}, {"one-namespace", 1}} {
		budgets, pods := budgetWorkloads(scenario.namespaces)
		const wantRefused = 10
		b.Run(scenario.name+"/ours", func(b *testing.B) {
			snap, round := pdb.NewSnapshot(pdb.Objects{Budgets: budgets}), 0
			versions := [2][]*policyv1.PodDisruptionBudget{1: budgets}
			versions[0], _ = budgetWorkloads(scenario.namespaces)
			b.ReportAllocs()
			for ; b.Loop(); round++ {
				snap = snap.With(pdb.Objects{Budgets: versions[round/len(budgets)%2][round%len(budgets):][:1]})
				ledger, err := snap.Ledger(pdb.Options{})
				if err != nil {
					b.Fatal(err)
				}
				refused := 0
				for _, pod := range pods {
					if !ledger.Check(pod).Allowed() {
						refused++
					}
					ledger = ledger.Charge(pod)
				}
				if refused != wantRefused {
					b.Fatalf("%d pods are refused, want %d", refused, wantRefused)
				}
			}
		})
		b.Run(scenario.name+"/baseline", func(b *testing.B) {
			victims := budgetVictims(b, pods)
			b.ReportAllocs()
			for b.Loop() {
				if refused, _ := preemption.FilterVictimsWithPDBViolation(victims, budgets); len(refused) != wantRefused {
					b.Fatalf("%d pods are refused, want %d", len(refused), wantRefused)
				}
			}
		})
	}
}

// budgetWorkloads returns 1,000 budgets, and a pod for 30 of them from all over
// the list. A third of those budgets are used up.
func budgetWorkloads(namespaces int) (budgets []*policyv1.PodDisruptionBudget, pods []*v1.Pod) {
	for i := range 1000 {
		budgets = append(budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i%namespaces), Name: fmt.Sprint("app-", i)},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("app-", i)}}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1},
		})
	}
	for i := range 30 {
		budget := budgets[33*i+16]
		budget.Status.DisruptionsAllowed = int32(i % 3)
		pods = append(pods, &v1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: budget.Namespace, Name: budget.Name + "-5d8f7c9b4-x2x7k",
			Labels: map[string]string{"app": budget.Name, "pod-template-hash": "5d8f7c9b4", "tier": "back"},
		}})
	}
	return budgets, pods
}
