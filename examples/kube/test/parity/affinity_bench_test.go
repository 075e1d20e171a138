package parity

import (
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
)

// BenchmarkAffinityScheduler takes one pod through the whole scheduler, from its
// creation to its bind, on the clusters of BenchmarkClusterCycle. Ours is the default
// profile with both indexed plugins in place of the originals. Both sides sample
// nodes as by default, and each pod is of another workload than the last.
func BenchmarkAffinityScheduler(b *testing.B) {
	for _, c := range []benchCluster{typicalBenchCluster(), {name: "plain", nodes: 5000, plain: true}} {
		build := sync.OnceValues(c.build)
		incoming := func(i int) *v1.Pod { return c.pod(i%c.workloads(), benchReplicas+i/c.workloads()) }
		run := func(b *testing.B, plugins ...string) {
			objects, _ := build()
			benchmarkScheduler(b, objects, defaultProfileWith(b, plugins...), incoming)
		}
		b.Run(c.name+"/ours", func(b *testing.B) { run(b, indexedtopologyspread.Name, indexedinterpodaffinity.Name) })
		b.Run(c.name+"/baseline", func(b *testing.B) { run(b) })
	}
}
