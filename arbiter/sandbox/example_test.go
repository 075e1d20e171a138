package sandbox_test

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/sandbox"
)

// One of two scripts flattens an array that holds itself, which would end this
// process. It counts as 0, and the other keeps its 80 points.
func Example() {
	score := func(name, logic string) *arbiter.Score {
		return &arbiter.Score{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}, Spec: arbiter.ScoreSpec{Weight: 1, Logic: logic}}
	}
	pod, snap := new(v1.Pod), arbiter.NewSnapshot(arbiter.Objects{
		Nodes: []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
		Scores: []*arbiter.Score{
			score("healthy", "function score() { return 80 }"),
			score("runaway", "function score() { const a = []; a.push(a); return a.flat(Infinity).length }"),
		},
	})

	box, err := sandbox.New(sandbox.Options{})
	if err != nil {
		panic(err)
	}
	defer box.Close()

	eval, err := snap.Evaluate(pod, arbiter.Options{Sandbox: box, Memo: new(arbiter.Memo)})
	if err != nil {
		panic(err)
	}
	scores, failures := eval.Score(context.Background(), []string{"a"})
	fmt.Println(scores, failures[0].Script, "failed")
	// Output: [40] kube-system/runaway failed
}
