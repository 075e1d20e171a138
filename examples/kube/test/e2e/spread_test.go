package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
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

// slowBinder delays binds, and records the nodes in the order chosen.
type slowBinder struct {
	mu    sync.Mutex
	nodes []string
}

func (*slowBinder) Name() string { return "SlowBinder" }

// join adds the binder to a scheduler's first profile.
func (b *slowBinder) join(setup schedulerSetup) schedulerSetup {
	edit := setup.edit
	setup.edit = func(c *configv1.KubeSchedulerConfiguration) {
		edit(c)
		plugins, self := c.Profiles[0].Plugins, []configv1.Plugin{{Name: b.Name()}}
		plugins.Reserve.Enabled, plugins.Bind.Enabled = self, self
	}
	setup.registry = append(setup.registry, app.WithPlugin(b.Name(), func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return b, nil }))
	return setup
}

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
	c.startScheduler(binder.join(withPlugins(basicConfig)))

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

func TestAfterChurnIndexedTopologySpreadAgreesWithTheInTreePlugin(t *testing.T) {
	c := newPluginCluster(t)
	c.apply(webService)
	r := c.startReferee(withPlugins(basicConfig), indexedtopologyspread.New, func(ctx context.Context, _ runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		args := &config.PodTopologySpreadArgs{DefaultingType: config.SystemDefaulting}
		return podtopologyspread.New(ctx, args, h, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate))
	})
	zone, host := spreadOver(v1.LabelTopologyZone, v1.DoNotSchedule), spreadOver(v1.LabelHostname, v1.ScheduleAnyway)
	honorTaints := func(pod *v1.Pod) {
		pod.Spec.TopologySpreadConstraints[0].NodeTaintsPolicy = new(v1.NodeInclusionPolicyHonor)
	}
	c.churn(nil, []podOption{zone, host}, []podOption{zone, honorTaints, lingering})
	r.wantEnoughCompared()
}
