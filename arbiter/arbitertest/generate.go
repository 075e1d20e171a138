package arbitertest

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// patience is a deadline that a healthy script meets on the busiest machine.
const patience = 30 * time.Second

func present() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

// Scenarios generates valid scenarios of up to 4 nodes and 8 pods. Labels,
// requests and metrics are often missing, quantities come in every notation, and
// some records are old or not numbers. The Scores include some that throw, change
// their inputs or keep state; none is slow.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := drawCluster(t, 4)
		drawScores(t, &s.Objects)
		s.Options.HomeNamespace = draw.Pick(t, "home", "", "", "ops")
		s.Options.MaxMetricAge = draw.Pick(t, "maximum age", 0, 3*time.Minute)
		s.Options.EstimateNewPods = rapid.Bool().Draw(t, "estimate")
		if draw.OneIn(t, "allow-list", 6) {
			s.Options.ScriptNamespaces = []string{metav1.NamespaceSystem}
		}
		return s
	})
}

// drawCluster draws all but the scripts.
func drawCluster(t *rapid.T, maxNodes int) Scenario {
	s := Scenario{Options: arbiter.Options{Now: present(), TrustScores: true, RunTimeout: patience, CallTimeout: 2 * patience}}
	s.Objects.Nodes = draw.Named(t, "n", 1, maxNodes, drawNode)
	nodes := s.NodeNames()
	s.Objects.Pods = draw.Named(t, "p", 0, 8, func(t *rapid.T) *v1.Pod {
		pod := drawPod(t)
		pod.Spec.NodeName = draw.Pick(t, "node", nodes...)
		pod.Status.Phase = draw.Pick(t, "phase", v1.PodRunning, v1.PodRunning, v1.PodPending, v1.PodSucceeded)
		if pod.Status.Phase != v1.PodPending {
			pod.Status.StartTime = new(metav1.NewTime(present().Add(-draw.Pick(t, "age", 24*time.Hour, 10*time.Second))))
		}
		return pod
	})
	s.Objects.Indicants = draw.Named(t, "obi", 0, 2*len(nodes), func(t *rapid.T) *arbiter.ObservabilityIndicant {
		return drawIndicant(t, draw.Pick(t, "node", nodes...))
	})
	s.Pod = drawPod(t)
	s.Pod.Name = "incoming"
	return s
}

func drawNode(t *rapid.T) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: drawLabels(t, map[string][]string{
		v1.LabelTopologyZone: {"a", "b", ""}, v1.LabelArchStable: {"amd64", "arm64"}, "zone": {"a", "b"}, "disk": {"ssd", "hdd"},
	})}}
	node.Status.Capacity = v1.ResourceList{
		v1.ResourceCPU:    drawQuantity(t, "4", "1", "96", "3500m", "1k"),
		v1.ResourceMemory: drawQuantity(t, "16Gi", "16374584Ki", "17G", "1536Mi", "2Ti", "8e9", "17179869185", "1.1Gi"),
	}
	node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	if draw.OneIn(t, "reserved", 2) {
		node.Status.Allocatable[v1.ResourceCPU] = resource.MustParse("940m")
	}
	if draw.OneIn(t, "tainted", 4) {
		node.Spec.Taints = []v1.Taint{{Key: "dedicated", Value: draw.Pick(t, "value", "gpu", ""), Effect: v1.TaintEffectPreferNoSchedule}}
	}
	if !draw.OneIn(t, "bare", 3) {
		addNodeDetails(t, node)
	}
	return node
}

func drawLabels(t *rapid.T, choices map[string][]string) map[string]string {
	if draw.OneIn(t, "no labels", 4) {
		return nil
	}
	return draw.Labels(t, choices, 3)
}

func drawQuantity(t *rapid.T, choices ...string) resource.Quantity {
	return resource.MustParse(draw.Pick(t, "quantity", choices...))
}

func drawPod(t *rapid.T) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: draw.Pick(t, "namespace", "prod", "prod", "dev", metav1.NamespaceSystem),
		Labels:    drawLabels(t, map[string][]string{"app": {"web", "db"}, "zone": {"a", "b"}}),
	}}
	pod.Spec.Containers = drawContainers(t, "app", "helper")
	if draw.OneIn(t, "init containers", 5) {
		pod.Spec.InitContainers = drawContainers(t, "init", "migrate")
	}
	if draw.OneIn(t, "overhead", 8) {
		pod.Spec.Overhead = drawResources(t)
	}
	if !draw.OneIn(t, "bare", 3) {
		addPodDetails(t, pod)
	}
	return pod
}

func drawContainers(t *rapid.T, names ...string) (containers []v1.Container) {
	for _, name := range names[:rapid.IntRange(1, len(names)).Draw(t, "containers")] {
		c := v1.Container{Name: name, Resources: v1.ResourceRequirements{Requests: drawResources(t)}}
		if rapid.Bool().Draw(t, "limits") {
			c.Resources.Limits = c.Resources.Requests.DeepCopy()
		}
		containers = append(containers, c)
	}
	return containers
}

func drawResources(t *rapid.T) v1.ResourceList {
	list := v1.ResourceList{}
	if !draw.OneIn(t, "no cpu", 3) {
		list[v1.ResourceCPU] = drawQuantity(t, "100m", "1", "0", "1.5", "1m", "8")
	}
	if !draw.OneIn(t, "no memory", 3) {
		list[v1.ResourceMemory] = drawQuantity(t, "128Mi", "1G", "0", "1e9", "0.1Gi", "500k", "32Gi")
	}
	return list
}

func drawIndicant(t *rapid.T, node string) *arbiter.ObservabilityIndicant {
	o := &arbiter.ObservabilityIndicant{ObjectMeta: metav1.ObjectMeta{Namespace: "metrics"}}
	o.Spec.TargetRef = arbiter.TargetRef{Version: "v1", Kind: "Node", Name: draw.Pick(t, "target", node, node, "")}
	o.Status.Metrics = map[string][]arbiter.Series{}
	for _, name := range draw.Pick(t, "metrics", []string{"cpu"}, []string{"memory"}, []string{"cpu", "memory"}, []string{"cpu", "mem"}) {
		series, values := arbiter.Series{Unit: "m", TargetItem: node}, []string{"500", "0", "1850.25", "3999", "1.2e5"}
		if name != "cpu" {
			series.Unit, values = "byte", []string{"1073741824", "0", "8589934592", "3e12"}
		}
		newest := present().Add(-draw.Pick(t, "age", 30*time.Second, 30*time.Second, time.Hour))
		for i := draw.Pick(t, "records", 1, 2, 3, 0) - 1; i >= 0; i-- {
			at, value := newest.Add(-time.Duration(i)*time.Minute), draw.Pick(t, "value", values...)
			if draw.OneIn(t, "no number", 8) {
				value = draw.Pick(t, "value", "NaN", "+Inf", "[]", "")
			}
			if series.Records == nil {
				series.StartTime, series.EndTime = metav1.NewTime(at), metav1.NewTime(newest)
			}
			series.Records = append(series.Records, arbiter.Record{Timestamp: at.UnixMilli(), Value: value})
		}
		o.Status.Metrics[name] = []arbiter.Series{series}
	}
	return o
}

func drawScores(t *rapid.T, objects *arbiter.Objects) {
	objects.Scores = draw.Named(t, "s", 1, 4, func(t *rapid.T) *arbiter.Score {
		return &arbiter.Score{
			ObjectMeta: metav1.ObjectMeta{Namespace: draw.Pick(t, "namespace", metav1.NamespaceSystem, metav1.NamespaceSystem, "prod", "ops")},
			Spec:       arbiter.ScoreSpec{Logic: draw.Pick(t, "logic", scripts()...), Weight: draw.Pick[int64](t, "weight", 1, 3, 100, 1<<62, 0)},
		}
	})
	if draw.OneIn(t, "scheduler", 4) {
		objects.Schedulers = []*arbiter.Scheduler{{
			ObjectMeta: metav1.ObjectMeta{Namespace: objects.Scores[0].Namespace, Name: "default"},
			Spec:       arbiter.SchedulerSpec{Score: objects.Scores[0].Name},
		}}
	}
}

func scripts() []string {
	return []string{
		`function score() { return (node.cpuReq + node.memReq) % 101; }`,
		`function score() { return (node.metric.cpu.avg + pod.metric.cpu.avg) % 101; }`,
		`function score() { var n = 7; for (var k in node.obi) for (var m of Object.values(node.obi[k].metric)) n += m.avg ?? 3; return n % 101; }`,
		`function score() { return node.raw.metadata.labels.zone === pod.raw.metadata.labels.zone ? 90 : 10; }`,
		`function score() { return 100 - node.cpuReq / 10; }`,
		`function score() { return Math.random() * 100; }`,
		`function score() { Object.prototype.seen = (pod.seen || 0) + 1; return 10 * pod.raw.spec.containers.push({}) + pod.seen; }`,
		`function score( {`,
	}
}
