package parity

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// BenchmarkSpreadCycle evaluates a pod, filters every node, scores those that
// pass, and adds the pod to the snapshot on the best one.
func BenchmarkSpreadCycle(b *testing.B) {
	for _, c := range []spreadCluster{
		typicalSpreadCluster(),
		{name: "one-namespace", nodes: 5000, namespaces: 1},
		{name: "honor", nodes: 5000, namespaces: 100, honor: true},
		{name: "giant-workload", nodes: 5000, namespaces: 100, giant: true},
		{name: "not-in", nodes: 5000, namespaces: 1, notIn: true},
		{name: "exists", nodes: 5000, namespaces: 1, exists: true},
		{name: "stateful", nodes: 5000, namespaces: 100, stateful: true},
		{name: "500-nodes", nodes: 500, namespaces: 100},
	} {
		objects := sync.OnceValue(c.objects)
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkOurSpreadCycle(b, c, objects(), (*topologyspread.Evaluation).Feasible) })
		b.Run(c.name+"/baseline", func(b *testing.B) { benchmarkPluginCycle(b, c, objects(), inTreeSpread) })
		if c.name == "typical" {
			b.Run(c.name+"/filter-by-name", func(b *testing.B) { benchmarkOurSpreadCycle(b, c, objects(), filterByName(objects())) })
			b.Run(c.name+"/selector-spread", func(b *testing.B) { benchmarkSelectorSpreadCycle(b, c, objects()) })
		}
	}
}

func benchmarkOurSpreadCycle(b *testing.B, c spreadCluster, objects topologyspread.Objects, filterAll func(*topologyspread.Evaluation) []string) {
	snap := topologyspread.NewSnapshot(objects)
	loopWithCPU(b, func(i int) {
		pod := c.incoming(i)
		eval, err := snap.Evaluate(pod, topologyspread.Options{})
		if err != nil {
			b.Fatal(err)
		}
		fits := filterAll(eval)
		snap = placeOnBest(snap, pod, i, fits, eval.Score(fits))
	})
}

// filterByName asks about one node at a time, as a plugin has to.
func filterByName(objects topologyspread.Objects) func(*topologyspread.Evaluation) []string {
	names, fits := benchmarkNodeNames(objects), []string(nil)
	return func(eval *topologyspread.Evaluation) []string {
		fits = fits[:0]
		for _, name := range names {
			if eval.Filter(name).Fits() {
				fits = append(fits, name)
			}
		}
		return fits
	}
}

func benchmarkSelectorSpreadCycle(b *testing.B, c spreadCluster, objects topologyspread.Objects) {
	snap := topologyspread.NewSnapshot(objects)
	names := slices.Sorted(slices.Values(benchmarkNodeNames(objects)))
	loopWithCPU(b, func(i int) {
		pod := c.incoming(i)
		pod.Spec.TopologySpreadConstraints = nil
		eval, err := snap.EvaluateSelectorSpread(pod)
		if err != nil || !eval.HasScore() {
			b.Fatal("nothing to score: ", err)
		}
		snap = placeOnBest(snap, pod, i, names, eval.Score(names))
	})
}

func benchmarkNodeNames(objects topologyspread.Objects) []string {
	names := make([]string, len(objects.Nodes))
	for i, node := range objects.Nodes {
		names[i] = node.Name
	}
	return names
}

func placeOnBest(snap *topologyspread.Snapshot, pod *v1.Pod, cycle int, nodes []string, scores []int64) *topologyspread.Snapshot {
	pod.Spec.NodeName = nodes[best(cycle, len(scores), func(i int) int64 { return scores[i] })]
	return snap.With(topologyspread.Objects{Pods: []*v1.Pod{pod}})
}

// best finds a top score from another starting point in each cycle. Most nodes
// tie, and kube-scheduler would not put every pod on the first.
func best(cycle, n int, score func(i int) int64) int {
	start := cycle * 7919 % n
	for i := start; i < start+n; i++ {
		if score(i%n) == 100 {
			return i % n
		}
	}
	return start
}

func inTreeSpread(b *testing.B, handle fwk.Handle) spreadPlugin {
	return newUpstreamSpread(b, handle, topologyspread.Options{})
}

// benchmarkPluginCycle keeps the snapshot current as kube-scheduler does, from
// its cache and by generation, and calls the plugin with no framework between.
func benchmarkPluginCycle(b *testing.B, c spreadCluster, objects topologyspread.Objects, newPlugin func(*testing.B, fwk.Handle) spreadPlugin) {
	logger, snapshot := klog.Background(), cache.NewEmptySnapshot()
	schedulerCache := cache.New(b.Context(), nil, false, false)
	for _, node := range objects.Nodes {
		schedulerCache.AddNode(logger, node)
	}
	for _, pod := range objects.Pods {
		if err := schedulerCache.AddPod(logger, pod); err != nil {
			b.Fatal(err)
		}
	}
	plugin := newPlugin(b, newSpreadHandle(b, snapshot, objects))
	fits := make([]fwk.NodeInfo, 0, c.nodes)
	cycle := func(i int) {
		if err := schedulerCache.UpdateSnapshot(logger, snapshot); err != nil {
			b.Fatal(err)
		}
		pod := c.incoming(i)
		cycle := startSpreadCycle(b, plugin, snapshot, pod)
		fits = fits[:0]
		for _, node := range cycle.nodes {
			if cycle.filter(node).IsSuccess() {
				fits = append(fits, node)
			}
		}
		scores := cycle.score(fits)
		pod.Spec.NodeName = scores[best(i, len(scores), func(i int) int64 { return scores[i].Score })].Name
		if err := schedulerCache.AssumePod(logger, pod); err != nil {
			b.Fatal(err)
		}
	}
	cycle(0) // the first cycle copies the whole cache
	loopWithCPU(b, func(i int) { cycle(i + 1) })
}

// BenchmarkSpreadSnapshot builds a snapshot, and changes one pod in it.
func BenchmarkSpreadSnapshot(b *testing.B) {
	for _, c := range []spreadCluster{
		typicalSpreadCluster(),
		{name: "one-namespace", nodes: 5000, namespaces: 1},
		{name: "stateful", nodes: 5000, namespaces: 100, stateful: true},
		{name: "500-nodes", nodes: 500, namespaces: 100},
	} {
		objects := sync.OnceValue(c.objects)
		b.Run(c.name+"/ours", func(b *testing.B) { benchmarkOurSnapshot(b, c, objects()) })
		b.Run(c.name+"/baseline", func(b *testing.B) {
			objects := objects()
			loopWithCPU(b, func(int) { cache.NewSnapshot(objects.Pods, objects.Nodes) })
		})
		b.Run(c.name+"/with-one-pod", func(b *testing.B) {
			snap, pods := topologyspread.NewSnapshot(objects()), make([]*v1.Pod, c.workloads())
			for i := range pods {
				pods[i] = c.incoming(i)
				pods[i].Spec.NodeName = objects().Nodes[i%c.nodes].Name
			}
			loopWithCPU(b, func(i int) { snap.With(topologyspread.Objects{Pods: pods[i%len(pods):][:1]}) })
		})
	}
}

func benchmarkOurSnapshot(b *testing.B, c spreadCluster, objects topologyspread.Objects) {
	build := func() *topologyspread.Snapshot {
		snap := topologyspread.NewSnapshot(objects)
		// The first evaluation lays out the node table.
		if _, err := snap.Evaluate(c.incoming(0), topologyspread.Options{}); err != nil {
			b.Fatal(err)
		}
		return snap
	}
	loopWithCPU(b, func(int) { build() })
	before := liveHeap()
	snap := build()
	b.ReportMetric((liveHeap()-before)/float64(len(objects.Pods)), "retained-B/pod")
	runtime.KeepAlive(snap)
}

// BenchmarkSpreadNewNode adds a node, and evaluates a pod on the new table.
func BenchmarkSpreadNewNode(b *testing.B) {
	c := typicalSpreadCluster()
	snap, added := topologyspread.NewSnapshot(c.objects()), topologyspread.Objects{Nodes: []*v1.Node{benchmarkNode(c.nodes)}}
	loopWithCPU(b, func(i int) {
		if _, err := snap.With(added).Evaluate(c.incoming(i), topologyspread.Options{}); err != nil {
			b.Fatal(err)
		}
	})
}

// BenchmarkSpreadWithPod adds a pod to an evaluation and filters its node.
func BenchmarkSpreadWithPod(b *testing.B) {
	for _, c := range []spreadCluster{typicalSpreadCluster(), {name: "500-nodes", nodes: 500, namespaces: 100}} {
		b.Run(c.name, func(b *testing.B) {
			objects, pod := c.objects(), c.incoming(0)
			eval, err := topologyspread.NewSnapshot(objects).Evaluate(pod, topologyspread.Options{})
			if err != nil {
				b.Fatal(err)
			}
			loopWithCPU(b, func(i int) {
				node := objects.Nodes[i%c.nodes].Name
				eval.WithPod(pod, node).Filter(node)
			})
		})
	}
}

// BenchmarkSpreadChurn adds a pod with a new name, namespace and labels, and
// removes the one added 1,000 steps before. Run it with -benchtime 1000000x.
func BenchmarkSpreadChurn(b *testing.B) {
	c := spreadCluster{nodes: 500, namespaces: 1 << 30, stateful: true}
	objects := c.objects()
	snap := topologyspread.NewSnapshot(objects)
	live := make([]*v1.Pod, 1000)
	step := func(i int) {
		pod := c.pod(c.workloads()+i, i)
		pod.Labels[fmt.Sprint("key-", i)], pod.Spec.NodeName = "", objects.Nodes[i%c.nodes].Name
		if i%2 == 0 {
			pod.Namespace = "team-0"
		}
		slot := live[i%len(live):][:1]
		snap = snap.Without(topologyspread.Objects{Pods: slot})
		slot[0] = pod
		snap = snap.With(topologyspread.Objects{Pods: slot})
	}
	for i := range live {
		step(i)
	}
	before := liveHeap()
	loopWithCPU(b, func(i int) { step(len(live) + i) })
	b.ReportMetric(liveHeap()-before, "heap-growth-B")
	runtime.KeepAlive(step)
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkSpreadTenfold runs ours alone on 50,000 nodes and 1.5 million pods,
// which takes about 6 GB.
func BenchmarkSpreadTenfold(b *testing.B) {
	c := spreadCluster{nodes: 50_000, namespaces: 100}
	objects := sync.OnceValue(c.objects)
	b.Run("cycle", func(b *testing.B) { benchmarkOurSpreadCycle(b, c, objects(), (*topologyspread.Evaluation).Feasible) })
	b.Run("snapshot", func(b *testing.B) { benchmarkOurSnapshot(b, c, objects()) })
}
