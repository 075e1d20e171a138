package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/util/feature"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
)

const webService = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {selector: {app: web}, ports: [{port: 80}]}}"

func TestIndexedTopologySpreadChangesAPlacement(t *testing.T) {
	c := newPluginCluster(t)
	c.addBigAndSmallNode()
	c.addPod("first", "web", runningOn("big"))
	c.wantPluginToDecide("IndexedTopologySpread", basicConfig, "web", spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule))

	c.addPod("soft-first", "api", runningOn("big"))
	c.addPod("soft", "api", spreadOver(v1.LabelHostname, v1.ScheduleAnyway))
	c.wantNode("soft", "small")
}

func TestDefaultPodTopologySpreadChangesAPlacement(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.apply(webService)
	c.addPod("first", "web", runningOn("big"))
	c.wantPluginToDecide("DefaultPodTopologySpread", fullConfig, "web")
}

// newSkewedCluster has an open zone and a cordoned one. Were that one full instead,
// NodeResourcesFit would requeue a pod on any deletion, and hide a lost requeue.
func newSkewedCluster(t *testing.T) *cluster {
	c := newPluginCluster(t)
	c.addNode("open", "a", 64)
	c.addNode("cordoned", "b", 64)
	must(c.client.CoreV1().Nodes().Patch(t.Context(), "cordoned", types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{}))
	return c
}

func TestASkewRefusalIsLiftedByADeletionOrByPreemption(t *testing.T) {
	c := newSkewedCluster(t)
	c.addPod("first", "web", runningOn("open"))
	c.startScheduler(withPlugins(basicConfig))
	hardZone := spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule)

	c.addPod("second", "web", hardZone)
	c.waitForRefusal("second", "1 node(s) didn't match pod topology spread constraints")
	c.deletePod("first")
	c.wantNode("second", "open")

	c.addPod("urgent", "web", hardZone, c.withPriority(100))
	c.wantNode("urgent", "open")
	if left := c.podNames("web"); !slices.Equal(left, []string{"urgent"}) {
		t.Errorf("the pods left are %v", left)
	}
}

// While its victims are being deleted a preemptor hears of deletions only, and by
// then the victims have long stopped counting.
func TestAPreemptorOfSeveralNeighboursIsRequeued(t *testing.T) {
	c := newSkewedCluster(t)
	for i := range 20 {
		c.addPod(fmt.Sprint("web-", i), "web", runningOn("open"))
	}
	c.startScheduler(withPlugins(basicConfig))
	c.addPod("urgent", "web", spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule), c.withPriority(100))
	c.wantNode("urgent", "open")
}

// slowBinder delays binds, and records the zones in the order chosen.
type slowBinder struct {
	mu    sync.Mutex
	nodes []string
}

func (*slowBinder) Name() string { return "SlowBinder" }

func (b *slowBinder) Reserve(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node string) *fwk.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nodes = append(b.nodes, node)
	return nil
}

func (*slowBinder) Unreserve(context.Context, fwk.CycleState, *v1.Pod, string) {}

func (*slowBinder) Bind(context.Context, fwk.CycleState, *v1.Pod, string) *fwk.Status {
	time.Sleep(2 * time.Second)
	return fwk.NewStatus(fwk.Skip)
}

func TestABurstWithSlowBindsNeverExceedsMaxSkew(t *testing.T) {
	c := newPluginCluster(t)
	// Each zone is one node, and the stock scores would fill the biggest first.
	perZone := map[string]int{"a": 0, "b": 0, "c": 0}
	for i, zone := range []string{"a", "b", "c"} {
		c.addNode(zone, zone, 40<<(2*i))
	}
	binder := new(slowBinder)
	setup := withPlugins(basicConfig, func(p *configv1.KubeSchedulerProfile) {
		p.Plugins.Reserve.Enabled, p.Plugins.Bind.Enabled = []configv1.Plugin{{Name: binder.Name()}}, []configv1.Plugin{{Name: binder.Name()}}
	})
	setup.registry = append(setup.registry, app.WithPlugin(binder.Name(), func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return binder, nil }))
	c.startScheduler(setup)

	for i := range 100 {
		c.addPod(fmt.Sprint("web-", i), "web", spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule))
	}
	c.eventually("all are bound", func() bool { return c.countBound() == 100 })
	binder.mu.Lock()
	defer binder.mu.Unlock()
	for i, zone := range binder.nodes {
		perZone[zone]++
		if counts := slices.Collect(maps.Values(perZone)); slices.Max(counts)-slices.Min(counts) > 1 {
			t.Fatalf("after %d pods the zones hold %v", i+1, perZone)
		}
	}
	if len(binder.nodes) != 100 {
		t.Errorf("%d pods were reserved, want 100", len(binder.nodes))
	}
}

func (c *cluster) countBound() int {
	return len(slices.DeleteFunc(c.pods(), func(pod v1.Pod) bool { return pod.Spec.NodeName == "" }))
}

type spreadPlugin interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
}

// A referee runs both spread plugins on every node in each of the scheduler's
// cycles, and has no say itself.
type referee struct {
	t            *testing.T
	ours, inTree spreadPlugin
	cycles       atomic.Int64
	refusals     atomic.Int64
}

func (*referee) Name() string                                 { return "Referee" }
func (*referee) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (r *referee) build(ctx context.Context, _ runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	r.ours = must(indexedtopologyspread.New(ctx, nil, h)).(spreadPlugin)
	args := &config.PodTopologySpreadArgs{DefaultingType: config.SystemDefaulting}
	r.inTree = must(podtopologyspread.New(ctx, args, h, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate))).(spreadPlugin)
	return r, nil
}

func (r *referee) PreFilter(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if got, want := r.answers(ctx, r.ours, pod, nodes), r.answers(ctx, r.inTree, pod, nodes); !slices.Equal(got, want) {
		r.t.Errorf("pod %s:\n    ours %q\n in-tree %q", pod.Name, got, want)
	}
	r.cycles.Add(1)
	return nil, nil
}

func (r *referee) answers(ctx context.Context, plugin spreadPlugin, pod *v1.Pod, nodes []fwk.NodeInfo) (answers []string) {
	state := framework.NewCycleState()
	if _, status := plugin.PreFilter(ctx, state, pod, nodes); status.IsSuccess() {
		for _, node := range nodes {
			verdict := plugin.Filter(ctx, state, pod, node)
			if answers = append(answers, fmt.Sprint(node.Node().Name, verdict.Code(), verdict.Message())); !verdict.IsSuccess() {
				r.refusals.Add(1)
			}
		}
	}
	if !plugin.PreScore(ctx, state, pod, nodes).IsSuccess() {
		return answers
	}
	var scores fwk.NodeScoreList
	for _, node := range nodes {
		score, _ := plugin.Score(ctx, state, pod, node)
		scores = append(scores, fwk.NodeScore{Name: node.Node().Name, Score: score})
	}
	if extensions := plugin.ScoreExtensions(); extensions != nil {
		extensions.NormalizeScore(ctx, state, pod, scores)
	}
	return append(answers, fmt.Sprint(scores))
}

func TestAfterChurnIndexedTopologySpreadAgreesWithTheInTreePlugin(t *testing.T) {
	c := newPluginCluster(t)
	c.apply(webService)
	r := &referee{t: t}
	setup := withPlugins(basicConfig, enabling(r.Name()))
	setup.registry = append(setup.registry, app.WithPlugin(r.Name(), r.build))
	c.addNode("steady", "a", 1000)
	c.startScheduler(setup)

	random, ctx := rand.New(rand.NewPCG(1, 1)), t.Context()
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	nodes, pods, present := c.client.CoreV1().Nodes(), c.client.CoreV1().Pods(namespace), map[string]bool{}
	patch := func(format string, args ...any) []byte { return fmt.Appendf(nil, format, args...) }
	honorTaints := func(pod *v1.Pod) {
		pod.Spec.TopologySpreadConstraints[0].NodeTaintsPolicy = new(v1.NodeInclusionPolicyHonor)
		pod.Spec.TerminationGracePeriodSeconds = new(int64(600)) // it lingers as terminating
	}
	for step := range 500 {
		node, pod := fmt.Sprint("node-", random.IntN(8)), fmt.Sprint("pod-", random.IntN(step+1))
		switch roll := random.IntN(12); {
		case roll < 3 && !present[node]:
			c.addNode(node, pick("a", "b", "c"), 1000)
			present[node] = true
		case roll == 0:
			c.check(nodes.Delete(ctx, node, metav1.DeleteOptions{}))
			present[node] = false
		case roll == 1:
			must(nodes.Patch(ctx, node, types.MergePatchType, patch(`{"metadata":{"labels":{%q:%s}}}`, v1.LabelTopologyZone, pick(`"a"`, `"b"`, `"c"`, "null")), metav1.PatchOptions{}))
		case roll == 2:
			must(nodes.Patch(ctx, node, types.MergePatchType, patch(`{"spec":{"taints":%s}}`, pick("null", `[{"key":"k","effect":"NoSchedule"}]`)), metav1.PatchOptions{}))
		case roll < 6 && present[pod]:
			c.deletePod(pod)
			present[pod] = false
		case roll < 8 && present[pod]:
			must(pods.Patch(ctx, pod, types.MergePatchType, patch(`{"metadata":{"labels":{"app":%q}}}`, pick("web", "db")), metav1.PatchOptions{}))
		default:
			pod = fmt.Sprint("pod-", step)
			zone, host := spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule), spreadOver(v1.LabelHostname, v1.ScheduleAnyway)
			c.addPod(pod, pick("web", "db"), [][]podOption{nil, {zone, host}, {zone, honorTaints}}[random.IntN(3)]...)
			present[pod] = true
		}
	}
	c.addPod("last", "web")
	c.nodeOf("last")
	if r.cycles.Load() < 100 || r.refusals.Load() < 100 {
		t.Errorf("only %d cycles with %d refusals were compared", r.cycles.Load(), r.refusals.Load())
	}
}
