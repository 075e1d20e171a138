package schedpolicy_test

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func Example() {
	ctx := context.Background()
	nodes := []*v1.Node{node("a-0", "a"), node("b-0", "b"), node("b-1", "b")}
	pods := []*v1.Pod{web("web-0", "a-0"), web("web-1", "a-0"), web("web-2", "b-0")}
	pod := web("web-3", "")

	snap := cluster.NewSnapshot(cluster.Objects{Nodes: nodes, Pods: pods})
	decision, err := snap.Decide(ctx, pod, cluster.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(decision.Best())                      // b-1 true
	fmt.Println(decision.Summary())                   // 2/3 nodes are available: 1 node(s) didn't match pod topology spread constraints.
	fmt.Println(decision.Explain([]string{"a-0"})[0]) // zone a would hold 3, skew 2 > 1; the minimum is 1 in zone b
	// Output:
	// b-1 true
	// 2/3 nodes are available: 1 node(s) didn't match pod topology spread constraints.
	// zone a would hold 3, skew 2 > 1; the minimum is 1 in zone b
}

func Example_whatIf() {
	ctx := context.Background()
	nodes := []*v1.Node{node("a-0", "a"), node("b-0", "b"), node("b-1", "b")}
	pods := []*v1.Pod{web("web-0", "a-0"), web("web-1", "a-0"), web("web-2", "b-0")}

	snap := cluster.NewSnapshot(cluster.Objects{Nodes: nodes, Pods: pods})
	drain, err := snap.Simulate(ctx, cluster.SimulateOptions{}, cluster.DrainNodes("b-0"))
	if err != nil {
		panic(err)
	}
	fmt.Println(drain.Verdict)     // no
	fmt.Println(drain.Findings[0]) // Pod/shop/web-2: it is evicted, and it has no controller to replace it
	// Output:
	// no
	// Pod/shop/web-2: it is evicted, and it has no controller to replace it
}

// Each policy also works alone.
func Example_onePolicy() {
	nodes := []*v1.Node{node("a-0", "a"), node("b-0", "b"), node("b-1", "b")}
	pods := []*v1.Pod{web("web-0", "a-0"), web("web-1", "a-0"), web("web-2", "b-0")}
	pod := web("web-3", "")

	snap := topologyspread.NewSnapshot(topologyspread.Objects{Nodes: nodes, Pods: pods})
	eval, err := snap.Evaluate(pod, topologyspread.Options{})
	if err != nil {
		panic(err)
	}
	fits := eval.Feasible()
	fmt.Println(fits, eval.Score(fits))           // [b-0 b-1] [0 100]
	fmt.Println(eval.Explain([]string{"a-0"})[0]) // zone a would hold 3, skew 2 > 1; the minimum is 1 in zone b

	next := snap.With(topologyspread.Objects{Pods: []*v1.Pod{web("web-3", "b-1")}}) // snap is unchanged

	eval, _ = next.Evaluate(web("web-4", ""), topologyspread.Options{})
	fmt.Println(eval.Feasible())
	// Output:
	// [b-0 b-1] [0 100]
	// zone a would hold 3, skew 2 > 1; the minimum is 1 in zone b
	// [a-0 b-0 b-1]
}

func node(name, zone string) *v1.Node {
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name, v1.LabelTopologyZone: zone}}}
}

// web must spread over zones, and prefers to over nodes.
func web(name, node string) *v1.Pod {
	labels := map[string]string{"app": "web"}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: labels},
		Spec: v1.PodSpec{NodeName: node, TopologySpreadConstraints: []v1.TopologySpreadConstraint{
			{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: selector},
			{TopologyKey: v1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: v1.ScheduleAnyway, LabelSelector: selector},
		}},
	}
}
