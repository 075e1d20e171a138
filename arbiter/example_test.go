package arbiter_test

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

// A script from a string, and metrics as plain values.
func Example() {
	script, err := arbiter.Compile("idle", `function score() { return 100 - node.metric.cpu.avg / 40 }`)
	if err != nil {
		panic(err)
	}
	snap := arbiter.NewSnapshot(arbiter.Objects{
		Nodes: []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "busy"}}, {ObjectMeta: metav1.ObjectMeta{Name: "calm"}}},
		Metrics: []*arbiter.NodeMetrics{
			{Node: "busy", Values: map[string]float64{"cpu": 3600}},
			{Node: "calm", Values: map[string]float64{"cpu": 800}},
		},
	})
	eval, err := snap.Evaluate(&v1.Pod{}, arbiter.Options{Scripts: []*arbiter.Script{script}, RunTimeout: time.Minute, CallTimeout: time.Minute})
	if err != nil {
		panic(err)
	}
	scores, failures := eval.Score(context.Background(), []string{"busy", "calm"})
	fmt.Println(scores, failures)
	// Output: [10 80] []
}

// A script that fails counts as 0, and keeps its weight.
func ExampleEvaluation_Explain() {
	score := func(name string, weight int64, logic string) *arbiter.Score {
		return &arbiter.Score{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}, Spec: arbiter.ScoreSpec{Weight: weight, Logic: logic}}
	}
	snap := arbiter.NewSnapshot(arbiter.Objects{
		Nodes: []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "unlabelled"}}},
		Scores: []*arbiter.Score{
			score("empty", 3, `function score() { console.log('%d millicores requested', node.cpuReq); return 100 }`),
			score("ssd", 1, `function score() { return node.raw.metadata.labels.disk === 'ssd' ? 100 : 0 }`),
		},
	})
	eval, err := snap.Evaluate(&v1.Pod{}, arbiter.Options{TrustScores: true, RunTimeout: time.Minute, CallTimeout: time.Minute})
	if err != nil {
		panic(err)
	}
	x := eval.Explain(context.Background(), []string{"unlabelled"})[0]
	fmt.Println("score:", x.Score)
	for _, result := range x.Scripts {
		fmt.Println(result, result.Log)
	}
	// Output:
	// score: 75
	// kube-system/empty (weight 3) gave 100 [0 millicores requested]
	// kube-system/ssd (weight 1) failed at 1:52: TypeError: Cannot read property 'disk' of undefined []
}

func ExampleCompile() {
	_, err := arbiter.Compile("typo.js", "function score() {\n  return 100 -;\n}")
	fmt.Println(err)
	// Output: typo.js:2:15: SyntaxError: Unexpected token ;
}

func ExampleNormalizeScore() {
	fmt.Println(arbiter.NormalizeScore([]int64{10, 20, 30, 0}))
	// Output: [33 66 100 0]
}
