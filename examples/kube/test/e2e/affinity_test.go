package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/util/feature"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
)

func indexedAffinity(p *configv1.KubeSchedulerProfile) {
	set := &p.Plugins.MultiPoint
	without(indexedinterpodaffinity.Name)(p)
	set.Disabled = append(set.Disabled, configv1.Plugin{Name: interpodaffinity.Name})
	set.Enabled = append(set.Enabled, configv1.Plugin{Name: indexedinterpodaffinity.Name, Weight: new(int32(2))})
}

func termFor(app, key string) v1.PodAffinityTerm {
	return v1.PodAffinityTerm{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}
}

func withAffinity(affinity v1.Affinity) podOption {
	return func(pod *v1.Pod) { pod.Spec.Affinity = &affinity }
}

func near(terms ...v1.PodAffinityTerm) podOption {
	return withAffinity(v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}})
}

func awayFrom(terms ...v1.PodAffinityTerm) podOption {
	return withAffinity(v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}})
}

func ratherAwayFrom(term v1.PodAffinityTerm) podOption {
	terms := []v1.WeightedPodAffinityTerm{{Weight: 10, PodAffinityTerm: term}}
	return withAffinity(v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms}})
}

func (c *cluster) relabelPod(name, app string) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"app":%q}}}`, app)
	must(c.client.CoreV1().Pods(namespace).Patch(c.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}))
}

func TestIndexedInterPodAffinityChangesAPlacement(t *testing.T) {
	c := newPluginCluster(t)
	c.addBigAndSmallNode()
	c.addPod("first", "web", runningOn("big"))
	apart := awayFrom(termFor("web", v1.LabelTopologyZone))
	stop := c.startScheduler(withPlugins(basicConfig, indexedAffinity, without(indexedinterpodaffinity.Name)))
	c.addPod("without", "web", apart)
	c.wantNode("without", "big")
	stop()
	c.deletePod("without")
	c.startScheduler(withPlugins(basicConfig, indexedAffinity))
	c.addPod("with", "web", apart)
	c.wantNode("with", "small")

	c.addPod("soft-first", "api", runningOn("big"))
	c.addPod("soft", "api", ratherAwayFrom(termFor("api", v1.LabelHostname)))
	c.wantNode("soft", "small")

	// A placed pod's required affinity attracts, with the default weight of 1.
	c.addPod("client", "client", runningOn("small"), near(termFor("db", v1.LabelHostname)))
	c.addPod("db", "db")
	c.wantNode("db", "small")
}

func TestIndexedInterPodAffinityTakesItsArgs(t *testing.T) {
	c := newPluginCluster(t)
	c.addBigAndSmallNode()
	c.addPod("client", "client", runningOn("small"), near(termFor("db", v1.LabelHostname)))
	for i, args := range []string{`{"hardPodAffinityWeight":0}`, `{"ignorePreferredTermsOfExistingPods":true}`} {
		stop := c.startScheduler(withPlugins(basicConfig, indexedAffinity, withArgs(indexedinterpodaffinity.Name, args)))
		c.addPod(fmt.Sprint("db-", i), "db")
		c.wantNode(fmt.Sprint("db-", i), "big")
		stop()
	}
	for args, want := range map[string]string{
		`{"hardPodAffinityWeight":101}`: "hardPodAffinityWeight is 101, outside 0 to 100",
		`{"hardWeight":1}`:              `unknown field "hardWeight"`,
	} {
		stop, err := c.tryScheduler(withPlugins(basicConfig, indexedAffinity, withArgs(indexedinterpodaffinity.Name, args)))
		stop()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// The one node has room to spare, so no other plugin refuses a pod and requeues it.
func TestEachAffinityRefusalIsLiftedByItsEvent(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("one", "a", 64)
	c.startScheduler(withPlugins(basicConfig, indexedAffinity))
	inZone := func(app string) v1.PodAffinityTerm { return termFor(app, v1.LabelTopologyZone) }
	wantLifted := func(pod, reason, node string, event func()) {
		t.Helper()
		c.waitForRefusal(pod, reason)
		event()
		c.wantNode(pod, node)
	}
	const (
		affinity = interpodaffinity.ErrReasonAffinityRulesNotMatch
		anti     = interpodaffinity.ErrReasonAntiAffinityRulesNotMatch
		existing = interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch
	)

	c.addPod("web", "web", near(inZone("db")))
	wantLifted("web", affinity, "one", func() { c.addPod("db", "db") })

	c.addPod("backup", "backup", awayFrom(inZone("db")))
	wantLifted("backup", anti, "one", func() { c.relabelPod("db", "retired") })

	c.addPod("db-2", "db")
	wantLifted("db-2", existing, "one", func() { c.relabelPod("db-2", "cache") })

	c.addPod("db-3", "db")
	wantLifted("db-3", existing, "one", func() { c.deletePod("backup") })

	c.addPod("racked", "racked", near(termFor("racked", "rack")))
	wantLifted("racked", affinity, "one", func() {
		must(c.client.CoreV1().Nodes().Patch(t.Context(), "one", types.MergePatchType, []byte(`{"metadata":{"labels":{"rack":"r"}}}`), metav1.PatchOptions{}))
	})

	// InterPodAffinity's own hints miss this one.
	c.addPod("loner", "loner", awayFrom(inZone("batch")))
	c.wantNode("loner", "one")
	c.addPod("batch", "batch")
	wantLifted("batch", existing, "two", func() { c.addNode("two", "b", 64) })
}

func TestANamespaceSelectorSeesTheNamespacesLabels(t *testing.T) {
	c := newPluginCluster(t)
	c.addBigAndSmallNode()
	c.apply("{apiVersion: v1, kind: Namespace, metadata: {name: data, labels: {team: blue}}}")
	c.startScheduler(withPlugins(basicConfig, indexedAffinity))
	term := termFor("db", v1.LabelHostname)
	term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "blue"}}

	c.addPod("other-db", "db", runningOn("big"))
	c.addPod("web", "web", near(term))
	c.waitForRefusal("web", "2 "+interpodaffinity.ErrReasonAffinityRulesNotMatch)
	c.apply("{apiVersion: v1, kind: Pod, metadata: {name: db, namespace: data, labels: {app: db}}, spec: {nodeName: small, containers: [{name: db, image: db}]}}")
	c.wantNode("web", "small")
}

func TestPreemptionLiftsAnAntiAffinityRefusal(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 64)
	for _, setup := range []schedulerSetup{
		withPlugins(basicConfig, indexedAffinity),
		withPlugins(basicConfig, indexedAffinity, without("PDBChecker"), enabling("DefaultPreemption")),
	} {
		c.addPod("bystander", "other", runningOn("only"))
		c.addPod("avoider", "other", runningOn("only"), awayFrom(termFor("job", v1.LabelHostname)))
		for i := range 10 {
			c.addPod(fmt.Sprint("avoided-", i), "web", runningOn("only"))
		}
		stop := c.startScheduler(setup)
		c.addPod("urgent", "job", awayFrom(termFor("web", v1.LabelTopologyZone)), c.withPriority(100))
		c.wantNode("urgent", "only")
		c.wantLeft("web")
		c.wantLeft("other", "bystander")

		// No victim can bring the pod that it needs.
		c.addPod("lonely", "lonely", near(termFor("absent", v1.LabelHostname)), c.withPriority(200))
		c.waitForRefusal("lonely", "Preemption is not helpful")
		stop()
		c.deleteAllPods()
	}
}

func TestANominatedPodKeepsItsRivalsAway(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 8)
	c.addPod("victim", "old", runningOn("only"), requesting(6), lingering)
	c.startScheduler(withPlugins(basicConfig, indexedAffinity))
	c.addPod("urgent", "job", requesting(3), c.withPriority(100))
	c.eventually("the preemptor is nominated", func() bool { return c.pod("urgent").Status.NominatedNodeName == "only" })

	// It requests nothing, so only the nominated pod's labels are in its way.
	c.addPod("rival", "web", requesting(0), awayFrom(termFor("job", v1.LabelHostname)))
	c.waitForRefusal("rival", interpodaffinity.ErrReasonAntiAffinityRulesNotMatch)
	c.deletePod("urgent")
	c.wantNode("rival", "only")
}

func TestABurstWithSlowBindsPutsNoTwoReplicasOnANode(t *testing.T) {
	const nodes = 12
	c := newPluginCluster(t)
	for i := range nodes {
		c.addNode(fmt.Sprint("node-", i), "a", 4<<i) // the stock scores prefer the biggest
	}
	binder := new(slowBinder)
	c.startScheduler(binder.join(withPlugins(basicConfig, indexedAffinity)))
	for i := range nodes + 1 {
		c.addPod(fmt.Sprint("web-", i), "web", awayFrom(termFor("web", v1.LabelHostname)))
	}
	c.waitForRefusal(fmt.Sprint("web-", nodes), fmt.Sprint(nodes, " ", interpodaffinity.ErrReasonAntiAffinityRulesNotMatch))
	c.eventually("the others are bound", func() bool { return c.countBound() == nodes })
	binder.mu.Lock()
	defer binder.mu.Unlock()
	if distinct := slices.Compact(slices.Sorted(slices.Values(binder.nodes))); len(distinct) != nodes || len(binder.nodes) != nodes {
		t.Errorf("the pods went to %v", binder.nodes)
	}
}

func newInTreeAffinity(ctx context.Context, _ runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	args := &config.InterPodAffinityArgs{HardPodAffinityWeight: 1}
	return interpodaffinity.New(ctx, args, h, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate))
}

func TestAfterChurnIndexedInterPodAffinityAgreesWithTheInTreePlugin(t *testing.T) {
	c := newPluginCluster(t)
	r := c.startReferee(withPlugins(basicConfig, indexedAffinity), indexedinterpodaffinity.New, newInTreeAffinity)
	c.churn(nil,
		[]podOption{near(termFor("db", v1.LabelTopologyZone))},
		[]podOption{awayFrom(termFor("db", v1.LabelHostname))},
		[]podOption{ratherAwayFrom(termFor("web", v1.LabelTopologyZone)), lingering})
	r.wantEnoughCompared()
}
