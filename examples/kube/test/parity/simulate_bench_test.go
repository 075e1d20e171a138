package parity

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// BenchmarkSimulate plays changes on BenchmarkClusterCycle's typical cluster, in which
// each workload has a budget. It measures a cycle first, so that the ratios are of one run.
func BenchmarkSimulate(b *testing.B) {
	c := typicalBenchCluster()
	objects, pending := c.build()
	objects.Budgets = benchBudgets(objects.ReplicaSets)
	start := cluster.NewSnapshot(objects)
	cycle := benchTypicalCycle(b, start, pending)

	simulate := func(b *testing.B, snap *cluster.Snapshot, verdictOnly bool, want verdict.Verdict, change cluster.Change) *cluster.Result {
		result, err := snap.Simulate(b.Context(), cluster.SimulateOptions{VerdictOnly: verdictOnly}, change)
		if err != nil || result.Verdict != want {
			b.Fatal(result, err)
		}
		return result
	}
	for _, replicas := range []int32{1000, 3} {
		b.Run(fmt.Sprint("rollout-", replicas), func(b *testing.B) {
			release := func(workload int, version string) cluster.Change {
				meta, spec := benchTemplate(c, c.workloads()+workload)
				spec.Replicas, spec.Template.Annotations = &replicas, map[string]string{"version": version}
				return cluster.Apply(cluster.Objects{Deployments: []*appsv1.Deployment{{ObjectMeta: meta, Spec: spec}}})
			}
			// The first three are of every sort that the cluster has.
			installed := start
			for workload := range 3 {
				installed = simulate(b, installed, false, verdict.Yes, release(workload, "1")).Snapshot
			}
			cost := cpuPerPod(b, func(i int) int { return len(simulate(b, installed, false, verdict.Yes, release(i%3, "2")).Pods) })
			reportCycles(b, cost, cycle)
		})
	}

	const drained = 100
	b.Run("drain-verdict/yes", func(b *testing.B) {
		loopWithCPU(b, func(i int) { simulate(b, start, true, verdict.Yes, cluster.DrainNodes(objects.Nodes[i%drained].Name)) })
	})
	// One more pod on each of these nodes fits nowhere else.
	var pinned cluster.Objects
	for i, node := range objects.Nodes[:drained] {
		pod := assigned(c.pod(c.workloads()+i, 0), node.Name)
		pod.Spec.NodeSelector = map[string]string{v1.LabelHostname: node.Name}
		pinned.Pods = append(pinned.Pods, pod)
	}
	stranding := start.With(pinned)
	b.Run("drain-verdict/no", func(b *testing.B) {
		loopWithCPU(b, func(i int) {
			simulate(b, stranding, true, verdict.No, cluster.DrainNodes(objects.Nodes[i%drained].Name))
		})
	})

	// Each of the gang's pods needs a node nearly to itself.
	var gang []*v1.Pod
	for i := range 64 {
		pod := c.pod(c.workloads(), i)
		pod.UID, pod.Spec.Priority = types.UID(fmt.Sprint("gang-", i)), new(int32(100))
		pod.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("62")
		gang = append(gang, pod)
	}
	b.Run("gang", func(b *testing.B) {
		loopWithCPU(b, func(int) {
			answer, err := start.PlaceGang(b.Context(), gang, cluster.GangOptions{})
			if err != nil || answer.Verdict != verdict.Yes || len(answer.Victims) < len(gang) {
				b.Fatal(answer, err)
			}
		})
	})
}
