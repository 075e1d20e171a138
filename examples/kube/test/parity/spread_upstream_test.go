package parity

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	toolscache "k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

type fataler interface {
	Fatal(args ...any)
}

// spreadHandle is as much of a framework as a spread plugin uses. Its
// informers are filled by hand and never run.
type spreadHandle struct {
	fwk.Handle
	snapshot  *cache.Snapshot
	informers informers.SharedInformerFactory
}

func (h spreadHandle) SnapshotSharedLister() fwk.SharedLister                 { return h.snapshot }
func (h spreadHandle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }
func (h spreadHandle) Parallelizer() fwk.Parallelizer {
	return parallelize.NewParallelizer(parallelize.DefaultParallelism)
}

var idleClient = fake.NewClientset()

func newSpreadHandle(t fataler, snapshot *cache.Snapshot, objects topologyspread.Objects) spreadHandle {
	factory := informers.NewSharedInformerFactory(idleClient, 0)
	fillStore(t, factory.Core().V1().Services().Informer(), objects.Services)
	fillStore(t, factory.Core().V1().ReplicationControllers().Informer(), objects.ReplicationControllers)
	fillStore(t, factory.Apps().V1().ReplicaSets().Informer(), objects.ReplicaSets)
	fillStore(t, factory.Apps().V1().StatefulSets().Informer(), objects.StatefulSets)
	return spreadHandle{snapshot: snapshot, informers: factory}
}

func fillStore[T any](t fataler, informer toolscache.SharedIndexInformer, objects []*T) {
	for _, object := range objects {
		if err := informer.GetStore().Add(object); err != nil {
			t.Fatal(err)
		}
	}
}

// schedulerSnapshot holds what kube-scheduler's informers would let through.
func schedulerSnapshot(objects topologyspread.Objects) *cache.Snapshot {
	visible := slices.DeleteFunc(slices.Clone(objects.Pods), func(pod *v1.Pod) bool {
		onNode := slices.ContainsFunc(objects.Nodes, func(node *v1.Node) bool { return node.Name == pod.Spec.NodeName })
		return !onNode || pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
	})
	return cache.NewSnapshot(visible, objects.Nodes)
}

// spreadPlugin is what the in-tree plugin and its replacement both are.
type spreadPlugin interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
}

func newUpstreamSpread(t fataler, handle fwk.Handle, options topologyspread.Options) spreadPlugin {
	args := &config.PodTopologySpreadArgs{DefaultingType: config.SystemDefaulting}
	if options.DefaultingType == topologyspread.ListDefaulting {
		args = &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting, DefaultConstraints: options.DefaultConstraints}
	}
	plugin, err := podtopologyspread.New(context.Background(), args, handle, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate))
	if err != nil {
		t.Fatal(err)
	}
	return plugin.(spreadPlugin)
}

// A spreadCycle drives a plugin through one scheduling cycle, as the framework
// would.
type spreadCycle struct {
	t         fataler
	plugin    spreadPlugin
	state     fwk.CycleState
	pod       *v1.Pod
	nodes     []fwk.NodeInfo
	hasFilter bool
}

func startSpreadCycle(t fataler, plugin spreadPlugin, snapshot *cache.Snapshot, pod *v1.Pod) *spreadCycle {
	nodes, err := snapshot.List()
	if err != nil {
		t.Fatal(err)
	}
	c := &spreadCycle{t: t, plugin: plugin, state: framework.NewCycleState(), pod: pod, nodes: nodes}
	_, status := plugin.PreFilter(context.Background(), c.state, pod, nodes)
	c.hasFilter = c.proceeds(status)
	return c
}

func (c *spreadCycle) proceeds(status *fwk.Status) bool {
	if !status.IsSuccess() && !status.IsSkip() {
		c.t.Fatal(status)
	}
	return status.IsSuccess()
}

func (c *spreadCycle) filter(node fwk.NodeInfo) *fwk.Status {
	if !c.hasFilter {
		return nil
	}
	return c.plugin.Filter(context.Background(), c.state, c.pod, node)
}

// score returns normalised scores, or nil if the plugin skips the pod.
func (c *spreadCycle) score(nodes []fwk.NodeInfo) fwk.NodeScoreList {
	ctx := context.Background()
	if !c.proceeds(c.plugin.PreScore(ctx, c.state, c.pod, nodes)) {
		return nil
	}
	scores := make(fwk.NodeScoreList, len(nodes))
	for i, node := range nodes {
		score, status := c.plugin.Score(ctx, c.state, c.pod, node)
		c.proceeds(status)
		scores[i] = fwk.NodeScore{Name: node.Node().Name, Score: score}
	}
	if extensions := c.plugin.ScoreExtensions(); extensions != nil {
		c.proceeds(extensions.NormalizeScore(ctx, c.state, c.pod, scores))
	}
	return scores
}
