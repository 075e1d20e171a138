package topologyspread_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func Example() {
	snap := topologyspread.NewSnapshot(topologyspread.Objects{
		Nodes: nodes("a-0", "b-0", "b-1"),
		Pods:  webPods("a-0", "a-0", "b-0"),
	})
	pod := webPod(spreadWeb(v1.LabelTopologyZone, v1.DoNotSchedule), spreadWeb(v1.LabelHostname, v1.ScheduleAnyway))

	eval, err := snap.Evaluate(pod, topologyspread.Options{})
	if err != nil {
		panic(err)
	}
	fits := eval.Feasible()
	fmt.Println(fits, eval.Score(fits))
	fmt.Println(eval.Explain([]string{"a-0"})[0])
	// Output:
	// [b-0 b-1] [0 100]
	// zone a would hold 3, skew 2 > 1; the minimum is 1 in zone b
}

// An autoscaler places many replicas of one template without touching the
// snapshot.
func ExampleEvaluation_WithPod() {
	snap := topologyspread.NewSnapshot(topologyspread.Objects{Nodes: nodes("a-0", "a-1", "b-0", "c-0")})
	template := webPod(spreadWeb(v1.LabelTopologyZone, v1.DoNotSchedule))
	eval, err := snap.Evaluate(template, topologyspread.Options{})
	if err != nil {
		panic(err)
	}
	for range 10 {
		eval = eval.WithPod(template, eval.Feasible()[0])
	}
	for _, zone := range eval.Domains()[0].Domains {
		fmt.Printf("zone %s: %d pods\n", zone.Value, zone.Pods)
	}
	// Output:
	// zone a: 4 pods
	// zone b: 3 pods
	// zone c: 3 pods
}

func ExampleSnapshot_EvaluateSelectorSpread() {
	snap := topologyspread.NewSnapshot(topologyspread.Objects{
		Nodes:    nodes("a-1", "a-2", "b-1"),
		Pods:     webPods("a-1", "a-1", "b-1"),
		Services: webService(),
	})
	spread, err := snap.EvaluateSelectorSpread(webPod())
	if err != nil {
		panic(err)
	}
	for _, x := range spread.Explain([]string{"a-1", "a-2", "b-1"}) {
		fmt.Printf("%s %2d  %s\n", x.Node, x.Score, x)
	}
	// Output:
	// a-1  0  the node holds 2, the fullest 2; zone a holds 2, the fullest 2
	// a-2 33  the node holds 0, the fullest 2; zone a holds 2, the fullest 2
	// b-1 50  the node holds 1, the fullest 2; zone b holds 1, the fullest 2
}
