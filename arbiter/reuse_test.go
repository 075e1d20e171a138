package arbiter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// A history is a cluster, a pod and options that change between calls.
type history struct {
	snap    *arbiter.Snapshot
	earlier []*arbiter.Snapshot
	pod     *v1.Pod
	options arbiter.Options
	keepLog bool
}

var allNodes = []string{"n0", "n1", "n2", "n3"}

// change changes one thing, so that a stale answer is not hidden by a fresh one.
func (h *history) change(t *rapid.T) {
	h.earlier = append(h.earlier, h.snap)
	other := arbitertest.Scenarios().Draw(t, "other")
	o, node := other.Objects, draw.Pick(t, "node", allNodes...)
	oneKind := draw.Pick(t, "kind",
		arbiter.Objects{Pods: o.Pods}, arbiter.Objects{Indicants: o.Indicants}, arbiter.Objects{Nodes: o.Nodes},
		arbiter.Objects{Metrics: []*arbiter.NodeMetrics{{Node: node, Values: map[string]float64{"cpu": float64(len(h.earlier))}, Time: h.options.Now}}},
	)
	changes := []func(){
		func() { h.snap = h.snap.With(oneKind) },
		func() { h.snap = h.snap.With(oneKind) },
		func() { h.snap = h.snap.Without(oneKind) },
		func() { h.snap = h.snap.WithNode(o.Nodes[0], fixture.Some(t, o).Pods) },
		func() { h.snap = draw.Pick(t, "earlier snapshot", h.earlier...) },
		func() { h.pod = other.Pod },
		func() { h.pod = renamed(h.pod, fmt.Sprint("replica-", len(h.earlier))) },
		func() { // The pod is bound, and then scored again.
			bound := h.pod.DeepCopy()
			bound.Spec.NodeName = node
			h.snap = h.snap.With(arbiter.Objects{Pods: []*v1.Pod{bound}})
		},
		func() {
			h.options.Now = h.options.Now.Add(draw.Pick(t, "wait", time.Millisecond, 5*time.Minute, -2*time.Hour))
		},
		func() { h.options.MaxMetricAge = 3*time.Minute - h.options.MaxMetricAge },
		func() { h.options.EstimateNewPods = !h.options.EstimateNewPods },
		func() { h.keepLog, h.options.Debug = rapid.Bool().Draw(t, "log"), draw.OneIn(t, "debug", 4) },
	}
	rapid.Permutation(changes).Draw(t, "change")[0]()
}

func renamed(pod *v1.Pod, name string) *v1.Pod {
	replica := pod.DeepCopy()
	replica.Name = name
	return replica
}

// observe returns all that a caller can see of Score and of Explain, when run that way.
func (h *history) observe(t *rapid.T, way arbiter.Options) (seen []string) {
	options := h.options
	options.Memo, options.Sandbox, options.Parallelism = way.Memo, way.Sandbox, way.Parallelism
	if h.keepLog {
		options.Log = func(script, node, line string) { seen = append(seen, script+" "+node+" "+line) }
	}
	eval := evaluate(t, h.snap, h.pod, options)
	scores, failures := eval.Score(context.Background(), allNodes)
	seen = append(seen, fmt.Sprint(scores))
	for _, f := range failures {
		seen = append(seen, fmt.Sprint(f, f.Cause))
	}
	for _, x := range eval.Explain(context.Background(), allNodes) {
		encoded, err := json.Marshal(x)
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, string(encoded))
		// What a caller does to an answer must not reach the next one.
		for _, result := range x.Scripts {
			clear(result.Log)
		}
	}
	return seen
}

func TestMemoAndSandboxChangeNoAnswer(t *testing.T) {
	// One worker serves unrelated histories, whose nodes have the same names.
	box := newSandbox(t)
	rapid.Check(t, func(t *rapid.T) {
		s := arbitertest.Scenarios().Draw(t, "scenario")
		s.Objects.Scores, s.Options.ScriptNamespaces = s.Objects.Scores[:1], nil
		s.Objects.Scores[0].Namespace = "kube-system"
		for i := range 3 {
			s.Objects.Scores = append(s.Objects.Scores, newScore(fmt.Sprint("kube-system/drawn-", i), 1, drawScript(t)))
		}
		// The name of a script seeds Math.random, and is in its failures.
		s.Objects.Scores = append(s.Objects.Scores, newScore("kube-system/twin", 1, s.Objects.Scores[1].Spec.Logic))

		h := &history{snap: arbiter.NewSnapshot(s.Objects), pod: s.Pod, options: s.Options}
		ways := []struct {
			name string
			arbiter.Options
		}{
			{"a memo", arbiter.Options{Memo: new(arbiter.Memo)}},
			{"a memo that keeps overflowing", arbiter.Options{Memo: arbiter.NewMemo(6000), Parallelism: 2}},
			{"a sandbox", arbiter.Options{Sandbox: box}},
			{"both", arbiter.Options{Sandbox: box, Memo: new(arbiter.Memo), Parallelism: 2}},
		}
		for range max(3, fixture.Cases(8)) {
			want := h.observe(t, arbiter.Options{})
			for _, way := range ways {
				if err := law.Same("the answer differs with "+way.name, want, h.observe(t, way.Options)); err != nil {
					t.Fatal(err)
				}
			}
			h.change(t)
		}
	})
}
