package arbiter_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/sandbox"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// patient leaves a healthy script all the time that a busy machine may need, and trusts it.
func patient(options arbiter.Options) arbiter.Options {
	options.TrustScores = true
	options.RunTimeout, options.CallTimeout = cmp.Or(options.RunTimeout, time.Hour), cmp.Or(options.CallTimeout, time.Hour)
	return options
}

func evaluate(t fixture.Fataler, snap *arbiter.Snapshot, pod *v1.Pod, options arbiter.Options) *arbiter.Evaluation {
	t.Helper()
	eval, err := snap.Evaluate(pod, patient(options))
	if err != nil {
		t.Fatal(err)
	}
	return eval
}

func same[T any](t fixture.Fataler, got, want T) {
	t.Helper()
	if err := law.Same("wrong answer", want, got); err != nil {
		t.Fatal(err)
	}
}

func compile(t fixture.Fataler, source string) []*arbiter.Script {
	t.Helper()
	script, err := arbiter.Compile("test", source)
	if err != nil {
		t.Fatal(err)
	}
	return []*arbiter.Script{script}
}

// newSandbox is closed when the test ends.
func newSandbox(t testing.TB) *arbiter.Sandbox {
	box, err := sandbox.New(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Close)
	return box
}

func returning(expression string) string { return "function score() { return " + expression + "; }" }

// see returns the JSON of an expression, as a script finds it on node a.
func see(t fixture.Fataler, snap *arbiter.Snapshot, pod *v1.Pod, options arbiter.Options, expression string) string {
	t.Helper()
	options.Scripts = compile(t, "function score() { console.log('%j', "+expression+"); return 0; }")
	result := evaluate(t, snap, pod, options).Explain(context.Background(), []string{"a"})[0].Scripts[0]
	if result.Failure != nil {
		t.Fatal(result.Failure)
	}
	return strings.Join(result.Log, "\n")
}

func meta(key string) metav1.ObjectMeta {
	namespace, name, _ := strings.Cut(key, "/")
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func resources(cpu, memory string) v1.ResourceList {
	list := v1.ResourceList{}
	for name, text := range map[v1.ResourceName]string{v1.ResourceCPU: cpu, v1.ResourceMemory: memory} {
		if text != "" {
			list[name] = resource.MustParse(text)
		}
	}
	return list
}

// newNodes have 4 cores and 10 GB each.
func newNodes(names ...string) (nodes []*v1.Node) {
	for _, name := range names {
		nodes = append(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{Capacity: resources("4", "10G")}})
	}
	return nodes
}

// newPod has a container for each list, which is both its requests and its limits.
func newPod(key, node string, containers ...v1.ResourceList) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: meta(key), Spec: v1.PodSpec{NodeName: node}}
	for _, list := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{Name: "c", Resources: v1.ResourceRequirements{Requests: list, Limits: list}})
	}
	return pod
}

func subject() *v1.Pod { return newPod("shop/web", "", nil) }

func newScore(key string, weight int64, logic string) *arbiter.Score {
	return &arbiter.Score{ObjectMeta: meta(key), Spec: arbiter.ScoreSpec{Logic: logic, Weight: weight}}
}

// newSeries has all its samples at one age.
func newSeries(unit string, age time.Duration, values ...string) []arbiter.Series {
	series := arbiter.Series{Unit: unit}
	for _, value := range values {
		series.Records = append(series.Records, arbiter.Record{Timestamp: now.Add(-age).UnixMilli(), Value: value})
	}
	return []arbiter.Series{series}
}

type metrics = map[string][]arbiter.Series

func newIndicant(key, node string, m metrics) *arbiter.ObservabilityIndicant {
	return &arbiter.ObservabilityIndicant{
		ObjectMeta: meta(key),
		Spec:       arbiter.IndicantSpec{TargetRef: arbiter.TargetRef{Version: "v1", Kind: "Node", Name: node}},
		Status:     arbiter.IndicantStatus{Metrics: m},
	}
}

// measured is node a with these indicants.
func measured(indicants ...*arbiter.ObservabilityIndicant) *arbiter.Snapshot {
	return arbiter.NewSnapshot(arbiter.Objects{Nodes: newNodes("a"), Indicants: indicants})
}

// scoreWith scores the nodes, which are bare, by Scores in kube-system.
func scoreWith(t fixture.Fataler, nodes []string, scores ...*arbiter.Score) ([]int64, []*arbiter.Failure) {
	t.Helper()
	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: newNodes(nodes...), Scores: scores})
	return evaluate(t, snap, subject(), arbiter.Options{}).Score(context.Background(), nodes)
}

// runOnce runs one script on one bare node.
func runOnce(t fixture.Fataler, source string) arbiter.ScriptResult {
	t.Helper()
	snap := measured().With(arbiter.Objects{Scores: []*arbiter.Score{newScore("kube-system/s", 1, source)}})
	return evaluate(t, snap, subject(), arbiter.Options{}).Explain(context.Background(), []string{"a"})[0].Scripts[0]
}

func failsWith(t fixture.Fataler, failure *arbiter.Failure, cause error) {
	t.Helper()
	if failure == nil || !errors.Is(failure, cause) {
		t.Fatal("got the failure ", failure, ", want ", cause)
	}
}

func texts[T any](values []T) (lines []string) {
	for _, value := range values {
		lines = append(lines, fmt.Sprint(value))
	}
	return lines
}
