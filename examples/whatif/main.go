// Whatif is an autoscaler in miniature. It asks which node group would hold 2,000
// replicas for the least, and how many nodes their budget lets it drain at once.
package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

const replicas, minAvailable = 2000, 1900

var (
	zones  = []string{"a", "b", "c"}
	groups = []group{{"small", zones, 8, 0.40}, {"large", zones, 32, 1.50}, {"spot", zones[:2], 32, 0.50}}

	web      = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	template = v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: web.MatchLabels},
		Spec: v1.PodSpec{TopologySpreadConstraints: []v1.TopologySpreadConstraint{
			{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: web},
			{TopologyKey: v1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: v1.ScheduleAnyway, LabelSelector: web},
		}},
		Status: v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
	}
)

// A group is a kind of node that can be added.
type group struct {
	name        string
	zones       []string
	podsPerNode int
	hourlyPrice float64
}

// A plan is the outcome of growing the cluster by one group.
type plan struct {
	group
	added, placed int
	pods          map[string][]*v1.Pod // by node
}

func (p plan) cost() float64 { return float64(p.added) * p.hourlyPrice }

func main() {
	cluster, free := new(topologyspread.Snapshot), map[string]int{}
	for _, zone := range zones {
		cluster, free["old-"+zone] = cluster.With(node("old-"+zone, zone)), 20
	}
	// A snapshot never changes, so each goroutine has a fork for nothing.
	plans := make([]plan, len(groups))
	var wg sync.WaitGroup
	for i, g := range groups {
		wg.Go(func() { plans[i] = scaleUp(cluster, maps.Clone(free), g) })
	}
	wg.Wait()
	for _, p := range plans {
		fmt.Printf("%-5s  %4d of %d replicas  %3d new nodes  $%5.2f an hour\n", p.name, p.placed, replicas, p.added, p.cost())
	}
	best := slices.MinFunc(plans, func(a, b plan) int { return cmp.Or(b.placed-a.placed, cmp.Compare(a.cost(), b.cost())) })
	fmt.Println("choose", best.name)
	scaleDown(best.pods)
}

// scaleUp places replicas until all have a node, or no new node would help.
func scaleUp(snap *topologyspread.Snapshot, free map[string]int, g group) plan {
	p := plan{group: g, pods: map[string][]*v1.Pod{}}
	for ; p.placed < replicas; p.placed++ {
		pod := template
		pod.Name = fmt.Sprint("web-", p.placed)
		eval := must(snap.Evaluate(&pod, topologyspread.Options{}))
		if fits := slices.DeleteFunc(eval.Feasible(), func(node string) bool { return free[node] == 0 }); len(fits) > 0 {
			scores := eval.Score(fits)
			pod.Spec.NodeName = fits[slices.Index(scores, slices.Max(scores))]
		} else if snap, pod.Spec.NodeName = addNode(snap, &pod, g, p.added); pod.Spec.NodeName != "" {
			free[pod.Spec.NodeName], p.added = g.podsPerNode, p.added+1
		} else {
			break
		}
		snap = snap.With(topologyspread.Objects{Pods: []*v1.Pod{&pod}})
		free[pod.Spec.NodeName]--
		p.pods[pod.Spec.NodeName] = append(p.pods[pod.Spec.NodeName], &pod)
	}
	return p
}

// addNode tries a template node in each zone, and keeps the first that fits.
func addNode(snap *topologyspread.Snapshot, pod *v1.Pod, g group, serial int) (*topologyspread.Snapshot, string) {
	name := fmt.Sprintf("%s-%03d", g.name, serial)
	for _, zone := range g.zones {
		if fork := snap.With(node(name, zone)); must(fork.Evaluate(pod, topologyspread.Options{})).Filter(name).Fits() {
			return fork, name
		}
	}
	return snap, ""
}

// scaleDown drains the emptiest nodes first, until the budget refuses a pod.
func scaleDown(byNode map[string][]*v1.Pod) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: template.Namespace, Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: web, MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
	snap := pdb.NewSnapshot(pdb.Objects{Pods: slices.Concat(slices.Collect(maps.Values(byNode))...)})
	budget.Status = must(snap.Status(budget, time.Time{}))
	ledger := must(snap.With(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}}).Ledger(pdb.Options{Rules: pdb.Eviction}))

	emptiestFirst := func(a, b string) int { return cmp.Or(len(byNode[a])-len(byNode[b]), cmp.Compare(a, b)) }
	for _, node := range slices.SortedFunc(maps.Keys(byNode), emptiestFirst) {
		for _, pod := range byNode[node] {
			if verdict := ledger.Check(pod); !verdict.Allowed() {
				fmt.Printf("keep  %-9s  %s\n", node, verdict)
				return
			}
			ledger = ledger.Charge(pod)
		}
		fmt.Printf("drain %-9s  %2d pods, %2d more may go\n", node, len(byNode[node]), ledger.Balances()[0].Remaining)
	}
}

func node(name, zone string) topologyspread.Objects {
	labels := map[string]string{v1.LabelHostname: name, v1.LabelTopologyZone: zone}
	return topologyspread.Objects{Nodes: []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}}}
}

// must serves here because every object is made above, and valid.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
