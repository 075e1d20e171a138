package arbiter_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

const noRecords = `{"endTime":null,"records":null,"startTime":null}`

func cpuOf(key string, values ...string) *arbiter.ObservabilityIndicant {
	return newIndicant(key, "a", metrics{"cpu": newSeries("m", time.Minute, values...)})
}

// seen is what a script finds on node a with default options.
func seen(t *testing.T, snap *arbiter.Snapshot, expression string) string {
	t.Helper()
	return see(t, snap, subject(), arbiter.Options{}, expression)
}

func diagnosed(t *testing.T, snap *arbiter.Snapshot, options arbiter.Options) []string {
	t.Helper()
	options.Scripts = compile(t, "")
	return texts(evaluate(t, snap, subject(), options).Diagnostics([]string{"a", "unknown"}))
}

func TestSummary(t *testing.T) {
	for want, values := range map[string][]string{
		"[20,30,10,2]":                    {"10", "30"},
		"[-20,-10,-30,2]":                 {"-10", "-30"},
		"[17.5,25,10,6]":                  {"1e1", "NaN", "+Inf", "[]", "1e999", "+2.5e1"},
		"[null,null,null,2]":              {"[]", "NaN"},
		"[1e+308,1e+308,1e+308,2]":        {"1e308", "1e308"},
		"[0.20000000000000004,0.3,0.1,3]": {"0.1", "0.2", "0.3"},
	} {
		for _, metric := range []string{"node.metric.cpu", "node.obi['m-x'].metric.cpu"} {
			same(t, seen(t, measured(cpuOf("m/x", values...)), "(m => [m.avg, m.max, m.min, m.records.length])("+metric+")"), want)
		}
	}
}

func TestMetricWithoutRecordsDoesNotLookIdle(t *testing.T) {
	for _, empty := range [][]arbiter.Series{nil, newSeries("m", 0), {{Records: []arbiter.Record{}}, newSeries("m", 0, "5")[0]}} {
		snap := measured(newIndicant("m/x", "a", metrics{"cpu": empty, "memory": empty, "disk": empty}))
		same(t, seen(t, snap, "node.obi['m-x'].metric.cpu"), noRecords)
		same(t, seen(t, snap, "Object.entries(node.metric).map(([name, m]) => [name, m.avg])"), `[["cpu",2400],["disk",null],["mem",6000000000],["memory",6000000000]]`)
	}
	partly := measured(newIndicant("m/x", "a", metrics{"cpu": nil, "disk": newSeries("", 0, "5")}))
	same(t, seen(t, partly, "[Object.keys(node.metric), node.metric.cpu.avg]"), `[["cpu","disk"],2400]`)
}

func TestDefaults(t *testing.T) {
	averages := func(m map[string]arbiter.Metric) []float64 {
		same(t, len(m), 2)
		same(t, []float64{*m["cpu"].Max, *m["cpu"].Min}, []float64{*m["cpu"].Avg, *m["cpu"].Avg})
		return []float64{*m["cpu"].Avg, *m["mem"].Avg}
	}
	limited := resources("1", "")
	same(t, averages(arbiter.DefaultPodMetric(subject(), nil)), []float64{60, 62914560})
	same(t, averages(arbiter.DefaultPodMetric(newPod("a/b", "", resources("0", "0")), nil)), []float64{60, 62914560})
	same(t, averages(arbiter.DefaultPodMetric(newPod("a/b", "", nil, limited), nil)), []float64{660, 125829120})
	same(t, averages(arbiter.DefaultPodMetric(newPod("a/b", "", limited, nil), nil)), []float64{660, 125829120})
	same(t, averages(arbiter.DefaultPodMetric(nil, nil)), []float64{0, 0})
	same(t, averages(arbiter.DefaultNodeMetric(newNodes("a")[0], nil, now)), []float64{2400, 6e9})
	same(t, averages(arbiter.DefaultNodeMetric(&v1.Node{}, nil, now)), []float64{1200, 2576980377.6})
	same(t, averages(arbiter.DefaultNodeMetric(nil, nil, now)), []float64{1200, 2576980377.6})

	given := map[string]arbiter.Metric{"disk": {}}
	same(t, arbiter.DefaultNodeMetric(nil, given, now), given)
	same(t, arbiter.DefaultPodMetric(nil, given), given)
}

func TestRequests(t *testing.T) {
	finished, leaving := newPod("shop/done", "a", resources("1", "1")), newPod("shop/leaving", "a", resources("2m", "2"))
	finished.Status.Phase, leaving.DeletionTimestamp = v1.PodSucceeded, new(metav1.NewTime(now))
	podLevel, sidecar := newPod("shop/whole", "a", nil), newPod("shop/meshed", "a", resources("100m", "10"))
	podLevel.Spec.Resources = &v1.ResourceRequirements{Requests: resources("3", "2k")}
	sidecar.Spec.InitContainers = newPod("", "", resources("3", "20")).Spec.Containers
	sidecar.Spec.InitContainers[0].RestartPolicy = new(v1.ContainerRestartPolicyAlways)
	for want, pods := range map[string][]*v1.Pod{
		"[102,209715202]":                     {finished, leaving, newPod("shop/bare", "a", nil), newPod("shop/far", "b", nil), newPod("shop/web", "a", nil)},
		"[0,0]":                               {newPod("shop/zero", "a", resources("0", "0")), newPod("shop/negative", "a", resources("-1", "-1"))},
		"[9007199254740994,9007199254740994]": {newPod("shop/huge", "a", resources("1e16", "1e30"), resources("1e16", "5E")), leaving},
		"[3000,2000]":                         {podLevel},
		"[3100,30]":                           {sidecar},
	} {
		same(t, seen(t, measured().With(arbiter.Objects{Pods: pods}), "[node.cpuReq, node.memReq]"), want)
	}
}

func TestIndicantsAttachByNodeName(t *testing.T) {
	item := func(node, value string) []arbiter.Series {
		series := newSeries("m", 0, value)
		series[0].TargetItem = node
		return series
	}
	retarget := func(target arbiter.TargetRef, m metrics) *arbiter.ObservabilityIndicant {
		o := newIndicant("m/x", "", m)
		o.Spec.TargetRef = target
		return o
	}
	const listing = "node.obi && Object.keys(node.obi['m-x'].metric)"
	for _, c := range []struct {
		indicant *arbiter.ObservabilityIndicant
		want     string
	}{
		{newIndicant("m/x", "a", metrics{"cpu": item("", "1")}), `["cpu"]`},
		{newIndicant("m/x", "a", metrics{"cpu": item("b", "1")}), `["cpu"]`},
		{newIndicant("m/x", "", metrics{"cpu": nil, "memory": item("a", "1")}), `["cpu","memory"]`},
		{newIndicant("m/x", "", metrics{"cpu": item("b", "1"), "memory": item("a", "1")}), `["memory"]`},
		{newIndicant("m/x", "", metrics{"cpu": item("", "1")}), "null"},
		{newIndicant("m/x", "a", metrics{}), "null"},
		{retarget(arbiter.TargetRef{Version: "v1", Kind: "Pod", Name: "a"}, metrics{"cpu": item("a", "1")}), "null"},
		{retarget(arbiter.TargetRef{Version: "v2", Kind: "Node", Name: "a"}, metrics{"cpu": item("a", "1")}), "null"},
		{retarget(arbiter.TargetRef{Group: "x", Version: "v1", Kind: "Node", Name: "a"}, metrics{"cpu": item("a", "1")}), "null"},
	} {
		same(t, seen(t, measured(c.indicant), listing), c.want)
	}

	namespaced := fixture.Parse[arbiter.Objects](t, `{"kind": "ObservabilityIndicant", "metadata": {"namespace": "m", "name": "x"},
		"spec": {"targetRef": {"version": "v1", "kind": "Node", "name": "a", "namespace": "m", "index": 3}}, "status": {"metrics": {"cpu": []}}}`)
	same(t, seen(t, measured(namespaced.Indicants...), listing), `["cpu"]`)

	moved := measured(newIndicant("m/x", "", metrics{"cpu": item("a", "1")})).
		With(arbiter.Objects{Indicants: []*arbiter.ObservabilityIndicant{newIndicant("m/x", "", metrics{"cpu": item("b", "1")})}})
	same(t, seen(t, moved, "node.obi"), "null")
}

func TestClashesGoToTheFirstByName(t *testing.T) {
	first, second := cpuOf("a/b-c", "1"), cpuOf("a-b/c", "2")
	for _, snap := range []*arbiter.Snapshot{measured(first, second), measured(second, first)} {
		same(t, seen(t, snap, "[node.obi['a-b-c'].metric.cpu.avg, node.metric.cpu.avg]"), "[1,1]")
		same(t, diagnosed(t, snap, arbiter.Options{}), []string{
			"node a: indicant a/b-c hides indicant a-b/c in node.obi: both have the key a-b-c",
			"node a: indicant a/b-c hides indicant a-b/c in node.metric: both have a metric cpu",
			"node a: no metric memory",
		})
	}
	same(t, seen(t, measured(cpuOf("m/empty"), cpuOf("m/full", "2")), "node.metric.cpu.avg"), "2")
}

func TestScriptsSeeExactlyWhatTheSnapshotHolds(t *testing.T) {
	both := newIndicant("m/both", "", metrics{"disk": {{TargetItem: "a"}}, "net": nil})
	snap := measured(cpuOf("m/cpu", "1"), both)
	const listing = "[Object.keys(node.obi), Object.keys(node.metric)]"
	byName := []*arbiter.ObservabilityIndicant{{ObjectMeta: both.ObjectMeta}}
	same(t, seen(t, snap.Without(arbiter.Objects{Indicants: byName}), listing), `[["m-cpu"],["cpu"]]`)
	dropped := []*arbiter.ObservabilityIndicant{newIndicant("m/both", "a", metrics{"net": nil})}
	same(t, seen(t, snap.With(arbiter.Objects{Indicants: dropped}), listing), `[["m-both","m-cpu"],["cpu","net"]]`)
	same(t, seen(t, snap, listing), `[["m-both","m-cpu"],["cpu","disk","net"]]`)
}

func TestEachMetricIsSeparatelyAbsent(t *testing.T) {
	snap := measured(newIndicant("m/x", "a", metrics{"memory": newSeries("byte", 0, "5"), "net": newSeries("", 0, "[]"), "disk": nil}))
	same(t, seen(t, snap, "[node.metric.cpu, node.metric.memory.avg]"), "[null,5]")
	same(t, evaluate(t, snap, subject(), arbiter.Options{Scripts: compile(t, "")}).Diagnostics([]string{"a"}), []arbiter.Diagnostic{
		{Node: "a", Metric: "disk", Message: "metric disk of indicant m/x has no records"},
		{Node: "a", Metric: "net", Message: "metric net of indicant m/x holds no finite number"},
		{Node: "a", Metric: "cpu", Message: "no metric cpu"},
	})
	same(t, diagnosed(t, measured(), arbiter.Options{}), []string{"node a: no metrics"})
}

func TestPlainMetrics(t *testing.T) {
	plain := []*arbiter.NodeMetrics{{Node: "a", Time: now, Values: map[string]float64{"cpu": 0.1, "queue": math.NaN()}}}
	snap := measured(cpuOf("a/first", "9")).With(arbiter.Objects{Metrics: plain})
	same(t, seen(t, snap, "node.metric.cpu"), `{"avg":0.1,"endTime":"2026-01-01T00:00:00Z","max":0.1,"min":0.1,`+
		`"records":[{"timestamp":1767225600000,"value":"0.1"}],"startTime":"2026-01-01T00:00:00Z","targetItem":"a","unit":"m"}`)
	same(t, seen(t, snap, "[node.obi.metrics.metric.cpu.avg, 'avg' in node.metric.queue]"), "[0.1,false]")
	same(t, seen(t, snap.Without(arbiter.Objects{Metrics: plain}), "node.metric.cpu.avg"), "9")
	same(t, seen(t, snap.With(arbiter.Objects{Metrics: []*arbiter.NodeMetrics{{Node: "a"}}}), "Object.keys(node.obi)"), `["a-first"]`)
}

func TestMaxMetricAge(t *testing.T) {
	snap := measured(newIndicant("m/x", "a", metrics{"cpu": newSeries("m", time.Hour, "0"), "memory": newSeries("byte", time.Minute, "5")}))
	const averages = "[node.obi['m-x'].metric.cpu.avg, node.metric.cpu.avg, node.metric.memory.avg]"
	for maxAge, want := range map[time.Duration]string{0: "[0,0,5]", time.Hour: "[0,0,5]", time.Hour - time.Millisecond: "[null,2400,5]", time.Second: "[null,2400,6000000000]"} {
		same(t, see(t, snap, subject(), arbiter.Options{Now: now, MaxMetricAge: maxAge}, averages), want)
	}
	options := arbiter.Options{Now: now, MaxMetricAge: 3 * time.Minute}
	same(t, see(t, snap, subject(), options, "node.obi['m-x'].metric.cpu"), noRecords)
	same(t, diagnosed(t, snap, options), []string{"node a: metric cpu of indicant m/x is older than 3m0s"})

	// An agent that goes on reporting NaN does not keep an old number alive.
	series := newSeries("m", time.Hour, "0")
	series[0].Records = append(series[0].Records, arbiter.Record{Timestamp: now.UnixMilli(), Value: "NaN"})
	same(t, see(t, measured(newIndicant("m/x", "a", metrics{"cpu": series})), subject(), options, "node.metric.cpu.avg"), "2400")
}

func TestEstimateSaysWhereItCannotApply(t *testing.T) {
	snap := measured(newIndicant("m/a", "a", metrics{"cpu": newSeries("%", 0, "5"), "memory": newSeries("byte", 0, "5"), "load": newSeries("%", 0, "5")}))
	diagnostics := func(estimate bool) []string {
		return texts(evaluate(t, snap, subject(), arbiter.Options{Scripts: compile(t, ""), EstimateNewPods: estimate}).Diagnostics([]string{"a"}))
	}
	same(t, diagnostics(true), []string{`node a: metric cpu of indicant m/a gets no estimate for new pods: its unit is "%", not "m"`})
	same(t, len(diagnostics(false)), 0)
}

func TestEstimate(t *testing.T) {
	started := func(name string, ago time.Duration) *v1.Pod {
		pod := newPod("shop/"+name, "a", resources("1", "1k"))
		pod.Status.StartTime = new(metav1.NewTime(now.Add(-ago)))
		return pod
	}
	pods := []*v1.Pod{started("old", time.Hour), started("sampled", time.Minute), started("new", time.Second), newPod("shop/bound", "a", resources("2", "2k")), newPod("shop/web", "a", nil)}
	snap := measured(
		newIndicant("m/x", "a", metrics{"cpu": newSeries("m", time.Minute, "10"), "memory": newSeries("byte", 0, "10"), "net": newSeries("byte", 0, "10")}),
		newIndicant("m/y", "a", metrics{"cpu": newSeries("%", time.Minute, "10"), "memory": nil}),
	).With(arbiter.Objects{Pods: pods})
	const averages = "[node.metric, ...Object.values(node.obi).map(o => o.metric)].map(m => [m.cpu.avg, m.cpu.max, m.memory.avg, m.net?.avg])"
	on := arbiter.Options{EstimateNewPods: true}
	same(t, see(t, snap, subject(), on, averages), "[[1810,10,1210,10],[1810,10,1210,10],[10,10,null,null]]")
	same(t, seen(t, snap, averages), "[[10,10,10,10],[10,10,10,10],[10,10,null,null]]")
	same(t, see(t, measured().With(arbiter.Objects{Pods: pods}), subject(), on, "node.metric.cpu.avg"), "3600")

	// A pod that moves on leaves no load behind.
	moved := snap.With(arbiter.Objects{Pods: []*v1.Pod{newPod("shop/bound", "b", nil)}})
	same(t, see(t, moved, subject(), on, "node.metric.cpu.avg"), "610")
}

func TestBurstSpreadsOnFrozenMetrics(t *testing.T) {
	nodes := []string{"a", "b", "c", "d"}
	objects := arbiter.Objects{Nodes: newNodes(nodes...)}
	for i, node := range nodes {
		objects.Indicants = append(objects.Indicants, newIndicant("m/"+node, node, metrics{"cpu": newSeries("m", time.Minute, fmt.Sprint(1000+50*i))}))
	}
	for _, average := range []string{"node.metric.cpu.avg", "Object.values(node.obi)[0].metric.cpu.avg"} {
		for estimate, want := range map[bool][]int{false: {20, 0, 0, 0}, true: {5, 5, 5, 5}} {
			options := arbiter.Options{EstimateNewPods: estimate, Scripts: compile(t, returning("100 - "+average+" / 40"))}
			snap, placed := arbiter.NewSnapshot(objects), make([]int, len(nodes))
			for i := range 20 {
				pod := newPod(fmt.Sprint("shop/web-", i), "", resources("500m", ""))
				scores, _ := evaluate(t, snap, pod, options).Score(t.Context(), nodes)
				best := slices.Index(scores, slices.Max(scores))
				pod.Spec.NodeName = nodes[best]
				snap = snap.With(arbiter.Objects{Pods: []*v1.Pod{pod}})
				placed[best]++
			}
			same(t, placed, want)
		}
	}
}
