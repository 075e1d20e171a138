package arbiter_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A runCounter takes a sandbox's place. It runs scripts in this process, and counts the runs.
type runCounter struct {
	runner.Remote
	runs int
}

func (*runCounter) Admit(*runner.Script) *engine.Fault { return nil }

func (c *runCounter) Run(ctx context.Context, batch runner.Batch) ([]runner.Outcome, *runner.Abort) {
	c.runs += len(batch.Nodes)
	return runner.Run(ctx, batch, time.Second, func(<-chan struct{}) {})
}

// A memoRig scores one cluster again and again with one memo.
type memoRig struct {
	t       *testing.T
	snap    *arbiter.Snapshot
	nodes   []string
	options arbiter.Options
}

func newMemoRig(t *testing.T, nodes int, memo *arbiter.Memo, source string) *memoRig {
	objects := realisticCluster(nodes)
	return &memoRig{t, arbiter.NewSnapshot(objects), object.SortedNames(objects.Nodes), arbiter.Options{Memo: memo, Scripts: compile(t, source), Now: now}}
}

// runs scores a replica of the app a second after the last, and returns how often the script ran.
func (r *memoRig) runs(app string) int {
	counter := new(runCounter)
	r.options.Now, r.options.Sandbox = r.options.Now.Add(time.Second), (*arbiter.Sandbox)(runner.NewHandle(counter))
	pod := renamed(realisticPod(), fmt.Sprint(app, "-", r.options.Now.Unix()))
	pod.Labels["app"] = app
	evaluate(r.t, r.snap, pod, r.options).Score(r.t.Context(), r.nodes)
	return counter.runs
}

func TestMemoRunsAScriptOnlyWhereItsReadsChanged(t *testing.T) {
	r := newMemoRig(t, 30, new(arbiter.Memo), returning("(node.cpuReq + node.memReq + pod.raw.metadata.labels.app.length) % 101"))
	same(t, []int{r.runs("web"), r.runs("web"), r.runs("db"), r.runs("web"), r.runs("db")}, []int{30, 0, 30, 0, 0})

	r.snap = r.snap.With(arbiter.Objects{Pods: []*v1.Pod{newPod("shop/bound", r.nodes[3], nil)}})
	same(t, []int{r.runs("web"), r.runs("web"), r.runs("db")}, []int{1, 0, 1})

	// The script reads neither of these.
	r.snap = r.snap.With(arbiter.Objects{
		Nodes: []*v1.Node{realisticNode(r.nodes[4], 99)}, Indicants: []*arbiter.ObservabilityIndicant{realisticIndicant(r.nodes[5], "cpu", 99)},
	})
	same(t, r.runs("web"), 0)

	r.snap = arbiter.NewSnapshot(realisticCluster(30))
	same(t, r.runs("web"), 1)
}

func TestMemoAnswersForNodesThatReadAlike(t *testing.T) {
	r := newMemoRig(t, 300, new(arbiter.Memo), returning("node.raw.metadata.labels.zone"))
	if runs := r.runs("web"); runs > 10 {
		t.Errorf("%d runs for three zones", runs)
	}
}

func TestMemoKeepsFailuresButNoTimeout(t *testing.T) {
	r := newMemoRig(t, 3, new(arbiter.Memo), "throw node.raw.metadata.name")
	same(t, []int{r.runs("web"), r.runs("web")}, []int{3, 0})

	r = newMemoRig(t, 1, new(arbiter.Memo), "for (;;) {}")
	r.options.RunTimeout = time.Millisecond
	same(t, []int{r.runs("web"), r.runs("web")}, []int{1, 1})
}

func TestFullMemoForgetsTheWorkloadScoredLongestAgo(t *testing.T) {
	// There is room for two workloads, and not for three.
	r := newMemoRig(t, 100, arbiter.NewMemo(80_000), returning("(node.raw.metadata.name + pod.raw.metadata.labels.app).length"))
	same(t, []int{r.runs("a"), r.runs("b"), r.runs("a"), r.runs("c"), r.runs("a"), r.runs("b")}, []int{100, 100, 0, 100, 0, 100})
}

func TestResultsForOnePodAlonePushNoOthersOut(t *testing.T) {
	r := newMemoRig(t, 100, arbiter.NewMemo(80_000), returning("(node.raw.metadata.name + (pod.raw.metadata.labels.app === 'named' && pod.raw.metadata.name)).length"))
	same(t, []int{r.runs("web"), r.runs("named"), r.runs("named"), r.runs("named"), r.runs("web")}, []int{100, 100, 100, 100, 0})
}

func TestExplainSaysWhatSpoilsReuse(t *testing.T) {
	pod := realisticPod()
	pod.Labels["apps.kubernetes.io/pod-index"] = "3"
	pod.Spec.Volumes = []v1.Volume{{Name: "data"}, {Name: "kube-api-access-x2x9z"}}
	for expression, want := range map[string][]string{
		"pod.raw.metadata.labels.app + node.raw.metadata.name + node.metric.cpu.avg": nil,
		"Object.keys(pod.raw.metadata) + pod.raw.metadata.uid":                       nil,
		"pod.raw.metadata.name":                  {"pod.raw.metadata.name"},
		"new Date() + Math.random()":             {"Date.now()", "Math.random()"},
		"Object.values(pod.raw.metadata.labels)": {`pod.raw.metadata.labels["apps.kubernetes.io/pod-index"]`},
		"pod.raw.spec.volumes.map(v => v.name)":  {"pod.raw.spec.volumes[1].name"},
		"node.metric.cpu.endTime":                {"node.metric.cpu.endTime"},
		"for (let i = 0; i < 2e4; i++) node[i]":  {"too many values to remember"},
	} {
		options := arbiter.Options{Scripts: compile(t, expression+";"+returning("1"))}
		same(t, evaluate(t, measured(), pod, options).Explain(t.Context(), []string{"a"})[0].Scripts[0].SpoilsReuse, want)
	}

	options := arbiter.Options{Scripts: compile(t, returning("pod.raw.metadata.name.length + node.metric.cpu.endTime * 0"))}
	x := evaluate(t, measured(newIndicant("m/a", "a", metrics{"cpu": newSeries("m", 0, "1")})), pod, options).Explain(t.Context(), []string{"a"})[0]
	x.Diagnostics = nil
	same(t, x.String(), "test (weight 1) gave 3 [not reusable, as it reads pod.raw.metadata.name]")
}
