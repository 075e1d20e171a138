package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// patience is a deadline that a healthy script meets on the busiest machine.
const patience = time.Minute

const (
	healthy = "function score() { return 90 }"
	hungry  = "new ArrayBuffer(2 ** 30)"
	endless = "for (;;) {}"
	stuck   = "/^(a+)+$/.test('a'.repeat(60) + 'b')"
)

func open(t *testing.T, options Options) *arbiter.Sandbox {
	box, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Close)
	return box
}

func newNode(name string) *v1.Node { return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

// withScripts adds the sources as Scores of equal weight, named s0, s1 and so on.
func withScripts(snap *arbiter.Snapshot, sources ...string) *arbiter.Snapshot {
	for i, source := range sources {
		snap = snap.With(arbiter.Objects{Scores: []*arbiter.Score{{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: fmt.Sprint("s", i)},
			Spec:       arbiter.ScoreSpec{Weight: 1, Logic: source},
		}}})
	}
	return snap
}

func evaluate(t *testing.T, snap *arbiter.Snapshot, options arbiter.Options) *arbiter.Evaluation {
	t.Helper()
	options.RunTimeout, options.CallTimeout = cmp.Or(options.RunTimeout, patience), cmp.Or(options.CallTimeout, 2*patience)
	options.TrustScores = options.Sandbox == nil
	eval, err := snap.Evaluate(new(v1.Pod), options)
	if err != nil {
		t.Fatal(err)
	}
	return eval
}

var bothNodes = []string{"a", "b"}

// onTwoNodes readies the sources for bothNodes.
func onTwoNodes(t *testing.T, options arbiter.Options, sources ...string) *arbiter.Evaluation {
	t.Helper()
	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: []*v1.Node{newNode("a"), newNode("b")}})
	return evaluate(t, withScripts(snap, sources...), options)
}

// wantScore checks that both nodes get the score, with failures of these causes.
func wantScore(t *testing.T, eval *arbiter.Evaluation, score int64, causes ...error) []*arbiter.Failure {
	t.Helper()
	scores, failures := eval.Score(t.Context(), bothNodes)
	wantCauses(t, failures, causes...)
	same(t, scores, []int64{score, score})
	return failures
}

func wantCauses(t *testing.T, failures []*arbiter.Failure, causes ...error) {
	t.Helper()
	if len(failures) != len(causes) {
		t.Fatalf("got the failures %v, want %v", failures, causes)
	}
	for i, cause := range causes {
		if !errors.Is(failures[i], cause) {
			t.Fatalf("got the failure %v, want %v", failures[i], cause)
		}
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if err := law.Same("wrong answer", want, got); err != nil {
		t.Fatal(err)
	}
}
