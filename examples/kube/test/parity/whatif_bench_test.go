package parity

import (
	"fmt"
	"runtime"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// BenchmarkWhatIf counts the what-if questions in cycles of BenchmarkClusterCycle's
// typical cluster. It measures the cycle first, so that the ratios are of one run.
func BenchmarkWhatIf(b *testing.B) {
	c := typicalBenchCluster()
	objects, pending := c.build()
	objects.Budgets = benchBudgets(objects.ReplicaSets)
	start := cluster.NewSnapshot(objects)

	cycle := benchTypicalCycle(b, start, pending)
	// each runs a question that returns how many pods it placed.
	each := func(name string, question func(b *testing.B, i int) (pods int)) {
		b.Run(name, func(b *testing.B) {
			reportCycles(b, cpuPerPod(b, func(i int) int { return question(b, i) }), cycle)
		})
	}

	// Ten neighbouring workloads are of every sort that the cluster has.
	each("replicas", func(b *testing.B, _ int) (pods int) {
		for _, set := range objects.ReplicaSets[:10] {
			backlog, err := start.Scale(cluster.Workload{Kind: "ReplicaSet", Namespace: set.Namespace, Name: set.Name}, benchReplicas+200)
			pods += growAll(b, backlog, err)
		}
		return pods
	})
	each("ordinals", func(b *testing.B, _ int) (pods int) {
		for workload := range 10 {
			meta, spec := benchTemplate(c, c.workloads()+workload)
			backlog, err := start.Apply(cluster.Objects{StatefulSets: []*appsv1.StatefulSet{{
				ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(200)), Selector: spec.Selector, Template: spec.Template},
			}}})
			pods += growAll(b, backlog, err)
		}
		return pods
	})
	each("grow", func(b *testing.B, _ int) int {
		objects := cluster.Objects{Nodes: objects.Nodes[:3]}
		for i := range 10 {
			meta, spec := benchTemplate(c, 10*i+2) // These require anti-affinity by host.
			spec.Replicas = new(int32(5000))
			objects.Deployments = append(objects.Deployments, &appsv1.Deployment{ObjectMeta: meta, Spec: spec})
		}
		backlog, err := new(cluster.Snapshot).Apply(objects)
		return growAll(b, backlog, err, objects.Nodes[0])
	})
	each("drain", func(b *testing.B, i int) int {
		answer, err := start.Drain(b.Context(), []string{objects.Nodes[i%1000].Name}, cluster.DrainOptions{})
		if err != nil || answer.Outcome != cluster.DrainCompletes {
			b.Fatal(answer, err)
		}
		return len(answer.Moves)
	})
}

// benchTypicalCycle returns the CPU time of one cycle, or 0 if the benchmark's pattern leaves it out.
func benchTypicalCycle(b *testing.B, start *cluster.Snapshot, pending []*v1.Pod) (cycle float64) {
	b.Run("cycle", func(b *testing.B) {
		snap := start
		cycle = cpuPerPod(b, func(i int) int {
			if i%len(pending) == 0 {
				snap = start
			}
			pod := pending[i%len(pending)]
			snap = snap.With(cluster.Objects{Pods: []*v1.Pod{assigned(pod, bestNode(b, snap, pod))}})
			return 1
		})
	})
	return cycle
}

func reportCycles(b *testing.B, cost, cycle float64) {
	if cycle > 0 {
		b.ReportMetric(cost/cycle, "cycles/pod")
	}
}

func cpuPerPod(b *testing.B, op func(i int) (pods int)) float64 {
	runtime.GC()
	before, pods := cpuTime(b), 0
	for i := 0; b.Loop(); i++ {
		pods += op(i)
	}
	cost := float64(cpuTime(b)-before) / float64(pods)
	b.ReportMetric(cost, "cpu-ns/pod")
	return cost
}

func growAll(b *testing.B, backlog *cluster.Backlog, err error, templates ...*v1.Node) int {
	if err != nil {
		b.Fatal(err)
	}
	answer, err := backlog.Snapshot.Grow(b.Context(), backlog.Pods, cluster.GrowOptions{Templates: templates})
	if err != nil || answer.Unplaced() > 0 {
		b.Fatal(fmt.Errorf("some of %d pods have no node: %w", len(backlog.Pods), err))
	}
	return len(backlog.Pods)
}

func benchTemplate(c benchCluster, workload int) (metav1.ObjectMeta, appsv1.DeploymentSpec) {
	pod := c.pod(workload, 0)
	labels := map[string]string{"app": pod.Labels["app"]}
	return metav1.ObjectMeta{Namespace: pod.Namespace, Name: labels["app"]}, appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod.Spec},
	}
}

// benchBudgets lets one pod of each workload go at a time.
func benchBudgets(sets []*appsv1.ReplicaSet) (budgets []*policyv1.PodDisruptionBudget) {
	for _, set := range sets {
		budgets = append(budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: set.Spec.Selector, MaxUnavailable: new(intstr.FromInt32(1))},
			Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: benchReplicas, CurrentHealthy: benchReplicas, DesiredHealthy: benchReplicas - 1, DisruptionsAllowed: 1},
		})
	}
	return budgets
}
