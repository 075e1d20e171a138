package pdb_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// webPod returns a ready pod of shop's web application.
func webPod(name, cpu string) *v1.Pod {
	requests := v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu)}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": "web"}},
		Spec:       v1.PodSpec{Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: requests}}}},
		Status:     v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
	}
}

// webBudget returns the budget of those pods.
func webBudget(allowed int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}
}

// A drain, played out before it is started.
func Example() {
	snap := pdb.NewSnapshot(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{webBudget(1)}})
	ledger, err := snap.Ledger(pdb.Options{Rules: pdb.Eviction})
	if err != nil {
		log.Fatal(err)
	}
	for _, pod := range []*v1.Pod{webPod("web-0", "1"), webPod("web-1", "1")} {
		verdict := ledger.Check(pod)
		if verdict.Allowed() {
			ledger = ledger.Charge(pod)
		}
		fmt.Println(pod.Name, verdict)
	}
	// Output:
	// web-0 allowed: it spends from shop/web
	// web-1 refused: the disruption budget allows no more disruptions (shop/web)
}

// The five hooks of Gödel's PDBChecker, for a gang of two preemptors. Each
// needs a whole node, and the budget allows three disruptions.
func Example_gang() {
	snap := pdb.NewSnapshot(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{webBudget(3)}})
	type node struct {
		name string
		pods []*v1.Pod // all must go
	}
	nodes := []node{
		{"n0", []*v1.Pod{webPod("web-0", "1"), webPod("web-1", "1")}},
		{"n1", []*v1.Pod{webPod("web-2", "1"), webPod("web-3", "1")}},
		{"n2", []*v1.Pod{webPod("web-4", "2")}},
	}

	// ClusterPrePreempting: take one ledger for the whole gang.
	kept, err := snap.Ledger(pdb.Options{Rules: pdb.Preemption})
	if err != nil {
		log.Fatal(err)
	}
	for _, preemptor := range []string{"gang-0", "gang-1"} {
		var possible []int
		for i, node := range nodes {
			// NodePrePreempting: start the node's trial from the kept ledger.
			trial, refused := kept, false
			for _, pod := range node.pods {
				// VictimSearching: check the candidate.
				if !trial.Check(pod).Allowed() {
					fmt.Printf("%s cannot take %s on %s\n", preemptor, pod.Name, node.name)
					refused = true
					continue
				}
				// PostVictimSearching: charge the trial.
				trial = trial.Charge(pod)
			}
			if !refused {
				possible = append(possible, i)
			}
		}
		// NodePostPreempting: charge the kept ledger with the winners.
		chosen := nodes[possible[0]]
		kept, nodes = kept.Charge(chosen.pods...), slices.Delete(nodes, possible[0], possible[0]+1)
		fmt.Printf("%s takes %s, which leaves %d\n", preemptor, chosen.name, kept.Balances()[0].Remaining)
	}
	// Output:
	// gang-0 takes n0, which leaves 1
	// gang-1 cannot take web-3 on n1
	// gang-1 takes n2, which leaves 0
}

// Two CPUs are needed, and the budget allows one disruption. On n0,
// kube-scheduler would take both small pods. One bound holds over both nodes.
func ExampleLedger_SelectVictims() {
	snap := pdb.NewSnapshot(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{webBudget(1)}})
	ledger, err := snap.Ledger(pdb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	preemptor := &v1.Pod{Spec: v1.PodSpec{Priority: new(int32(1000))}}
	podsOn := map[string][]*v1.Pod{
		"n0": {webPod("a-small", "1"), webPod("b-large", "2"), webPod("c-small", "1")},
		"n1": {webPod("d-small", "1"), webPod("e-small", "1")},
	}
	fits := func(_ context.Context, victims []*v1.Pod) (bool, error) {
		var freed int64
		for _, pod := range victims {
			freed += pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		}
		return freed >= 2000, nil
	}

	var plans []pdb.Plan
	options := pdb.SearchOptions{Limit: pdb.NewCallLimit(pdb.DefaultMaxCalls)}
	for _, node := range []string{"n0", "n1"} {
		candidates := pdb.Candidates(preemptor, podsOn[node])
		plan, err := ledger.SelectVictims(context.Background(), node, candidates, fits, options)
		if err != nil {
			log.Fatal(err)
		}
		plans = append(plans, plan)
		fmt.Printf("%s: %s\n", node, plan)
	}
	if best, found := pdb.BestPlan(plans); found {
		fmt.Println("preempt on", best.Node)
	}
	// Output:
	// n0: evict shop/b-large, which breaks no budget
	// n1: every set of victims that makes room breaks a budget (shop/web)
	// preempt on n0
}

// The status still allows a disruption, but a pod has gone since it was written.
func ExampleOptions_recount() {
	budget := webBudget(1)
	budget.Status.CurrentHealthy, budget.Status.DesiredHealthy = 3, 2
	pods := []*v1.Pod{webPod("web-0", "1"), webPod("web-1", "1")}
	snap := pdb.NewSnapshot(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}, Pods: pods})
	for _, recount := range []bool{false, true} {
		ledger, err := snap.Ledger(pdb.Options{Recount: recount})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("recount %t, allowed %t\n", recount, ledger.Check(pods[0]).Allowed())
	}
	// Output:
	// recount false, allowed true
	// recount true, allowed false
}

// A budget that was never applied gets its status, and joins the snapshot.
func ExampleSnapshot_Status() {
	snap := pdb.NewSnapshot(pdb.Objects{Pods: []*v1.Pod{webPod("web-0", "1"), webPod("web-1", "1"), webPod("web-2", "1")}})
	budget := webBudget(0)
	budget.Spec.MinAvailable = new(intstr.FromInt32(2))

	var err error
	budget.Status, err = snap.Status(budget, time.Time{})
	if err != nil {
		log.Fatal(err)
	}
	ledger, err := snap.With(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}}).Ledger(pdb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", ledger.Balances())
	// Output: [{Budget:shop/web Allowance:1 Remaining:1}]
}
