package parity

import (
	"runtime"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func typicalBenchCluster() benchCluster { return benchCluster{name: "typical", nodes: 5000} }

// smallBenchCluster is a tenth of the typical one, to show how costs grow.
func smallBenchCluster() benchCluster { return benchCluster{name: "500-nodes", nodes: 500} }

// BenchmarkClusterCycle decides a pod of another workload each time, and adds it
// to the best node. Once every workload has had its turn, the cluster is put back
// as it was. Ours judges every node. The baseline is kube-scheduler's SchedulePod
// with its cache, which by default stops at 500 feasible nodes.
func BenchmarkClusterCycle(b *testing.B) {
	for _, c := range []benchCluster{
		typicalBenchCluster(),
		{name: "plain", nodes: 5000, plain: true},
		{name: "volumes", nodes: 5000, volumes: true},
		{name: "100-nodes", nodes: 100},
		smallBenchCluster(),
		{name: "1500-nodes", nodes: 1500},
	} {
		build := sync.OnceValues(c.build)
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkOurClusterCycle(b, build) })
		b.Run(c.name+"/baseline", func(b *testing.B) { benchmarkSchedulePod(b, build) })
		b.Run(c.name+"/baseline-all-nodes", func(b *testing.B) {
			benchmarkSchedulePod(b, build, scheduler.WithPercentageOfNodesToScore(new(int32(100))))
		})
	}
}

func benchmarkOurClusterCycle(b *testing.B, build func() (cluster.Objects, []*v1.Pod)) {
	objects, pending := build()
	start := cluster.NewSnapshot(objects)
	bestNode(b, start, pending[0]) // the first decision lays out the node table
	snap := start
	loopWithCPU(b, func(i int) {
		if i%len(pending) == 0 {
			snap = start
		}
		pod := pending[i%len(pending)]
		snap = snap.With(cluster.Objects{Pods: []*v1.Pod{assigned(pod, bestNode(b, snap, pod))}})
	})
	if got, want := len(snap.Objects().Pods), len(objects.Pods)+(b.N-1)%len(pending)+1; got != want {
		b.Fatalf("the snapshot ends with %d pods, want %d", got, want)
	}
}

func bestNode(b testing.TB, snap *cluster.Snapshot, pod *v1.Pod) string {
	decision, err := snap.Decide(b.Context(), pod, cluster.Options{})
	if err != nil {
		b.Fatal(err)
	}
	node, ok := decision.Best()
	if !ok {
		b.Fatal(decision.Summary())
	}
	return node
}

// assigned returns a shallow copy of the pod, bound to the node.
func assigned(pod *v1.Pod, node string) *v1.Pod {
	bound := *pod
	bound.Spec.NodeName = node
	return &bound
}

func benchmarkSchedulePod(b *testing.B, build func() (cluster.Objects, []*v1.Pod), options ...scheduler.Option) {
	objects, pending := build()
	logger, must := klog.Background(), func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s, err := newIdleScheduler(b.Context(), options...)
	must(err)
	s.setListed(b, objects)
	for _, node := range objects.Nodes {
		s.Cache.AddNode(logger, node)
	}
	for _, pod := range objects.Pods {
		must(s.Cache.AddPod(logger, pod))
	}
	var assumed []*v1.Pod
	cycle := func(i int) {
		if i%len(pending) == 0 {
			for _, pod := range assumed {
				must(s.Cache.ForgetPod(logger, pod))
			}
			assumed = assumed[:0]
		}
		must(s.Cache.UpdateSnapshot(logger, s.snapshot))
		pod := pending[i%len(pending)]
		node, err := s.schedule(b.Context(), pod)
		must(err)
		pod = assigned(pod, node)
		must(s.Cache.AssumePod(logger, pod))
		assumed = append(assumed, pod)
	}
	cycle(0) // the first cycle copies the whole cache
	loopWithCPU(b, cycle)
	got, err := s.Cache.PodCount()
	must(err)
	if want := len(objects.Pods) + (b.N-1)%len(pending) + 1; got != want {
		b.Fatalf("the cache ends with %d pods, want %d", got, want)
	}
}

// BenchmarkClusterNewNode adds a node, and decides a pod with it. Once the cluster
// has grown by a twentieth, it is put back as it was.
func BenchmarkClusterNewNode(b *testing.B) {
	for _, c := range []benchCluster{typicalBenchCluster(), smallBenchCluster()} {
		b.Run(c.name, func(b *testing.B) {
			objects, pending := c.build()
			added := make([]*v1.Node, c.nodes/20)
			for i := range added {
				added[i] = c.node(c.nodes + i)
			}
			start := cluster.NewSnapshot(objects)
			bestNode(b, start, pending[0])
			snap := start
			loopWithCPU(b, func(i int) {
				if i%len(added) == 0 {
					snap = start
				}
				snap = snap.With(cluster.Objects{Nodes: []*v1.Node{added[i%len(added)]}})
				bestNode(b, snap, pending[i%len(pending)])
			})
		})
	}
}

// BenchmarkClusterSnapshot builds a snapshot, and makes the first decision, which
// pays for whatever is laid out on first use.
func BenchmarkClusterSnapshot(b *testing.B) {
	for _, c := range []benchCluster{typicalBenchCluster(), smallBenchCluster()} {
		b.Run(c.name, func(b *testing.B) {
			objects, pending := c.build()
			build := func() *cluster.Snapshot {
				snap := cluster.NewSnapshot(objects)
				bestNode(b, snap, pending[0])
				return snap
			}
			loopWithCPU(b, func(int) { build() })
			before := liveHeap()
			snap := build()
			b.ReportMetric((liveHeap()-before)/float64(len(objects.Pods)), "retained-B/pod")
			runtime.KeepAlive(snap)
			runtime.KeepAlive(build)
		})
	}
}
