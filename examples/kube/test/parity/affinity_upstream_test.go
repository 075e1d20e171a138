package parity

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// affinityPlugin is what InterPodAffinity and its replacement both are.
type affinityPlugin interface {
	spreadPlugin
	fwk.EnqueueExtensions
	fwk.SignPlugin
}

// drawAffinityScenario draws mostly scenarios in which some pod has a term.
func drawAffinityScenario(t *rapid.T) clustertest.Scenario {
	hasTerms := func(pod *v1.Pod) bool { return pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAffinity != nil }
	var s clustertest.Scenario
	for range 3 {
		s = drawClusterScenario(t)
		if hasTerms(s.Pod) || slices.ContainsFunc(s.Objects.Pods, hasTerms) {
			break
		}
	}
	return s
}

func drawAffinityOptions(t *rapid.T) podaffinity.Options {
	return podaffinity.Options{
		HardPodAffinityWeight:              rapid.SampledFrom([]*int32{nil, new(int32(0)), new(int32(40))}).Draw(t, "hard weight"),
		IgnorePreferredTermsOfExistingPods: rapid.IntRange(0, 3).Draw(t, "ignore existing pods") == 3,
	}
}

// affinityHandles has a handle for each set of namespaces, with running informers.
// Scenarios have few such sets, so each handle's index follows its snapshot from one
// scenario to the next, as it would follow a cluster.
type affinityHandles struct {
	ctx          context.Context
	byNamespaces map[string]spreadHandle
}

func newAffinityHandles(t *testing.T) affinityHandles {
	return affinityHandles{quietContext(t), map[string]spreadHandle{}}
}

// load returns a handle that holds the objects.
func (hs affinityHandles) load(objects cluster.Objects) spreadHandle {
	key := namespacesKey(objects)
	h, ok := hs.byNamespaces[key]
	if !ok {
		h = spreadHandle{snapshot: cache.NewEmptySnapshot(), informers: runNamespaceInformer(hs.ctx, objects)}
		hs.byNamespaces[key] = h
	}
	*h.snapshot = *schedulerSnapshot(topologyspread.Objects{Nodes: objects.Nodes, Pods: objects.Pods})
	return h
}

func namespacesKey(objects cluster.Objects) (key string) {
	for _, namespace := range objects.Namespaces {
		key += fmt.Sprint(namespace.Name, namespace.Labels)
	}
	return key
}

func runNamespaceInformer(ctx context.Context, objects cluster.Objects) informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(fakeCluster(cluster.Objects{Namespaces: objects.Namespaces}), 0)
	factory.Core().V1().Namespaces().Informer()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return factory
}

// plugins builds both plugins. Ours reads its args from JSON, as in a scheduler.
func (hs affinityHandles) plugins(t fataler, h fwk.Handle, options podaffinity.Options) (ours, stock affinityPlugin) {
	built := func(plugin fwk.Plugin, err error) affinityPlugin {
		if err != nil {
			t.Fatal(err)
		}
		return plugin.(affinityPlugin)
	}
	raw, err := json.Marshal(options)
	if err != nil {
		t.Fatal(err)
	}
	args := &config.InterPodAffinityArgs{HardPodAffinityWeight: 1, IgnorePreferredTermsOfExistingPods: options.IgnorePreferredTermsOfExistingPods}
	if options.HardPodAffinityWeight != nil {
		args.HardPodAffinityWeight = *options.HardPodAffinityWeight
	}
	return built(indexedinterpodaffinity.New(hs.ctx, &runtime.Unknown{Raw: raw}, h)),
		built(interpodaffinity.New(hs.ctx, args, h, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate)))
}

// A coverage counts how often a test met each case that it is meant to cover.
type coverage map[string]int

func (c coverage) note(what string, met bool) {
	count := c[what]
	if met {
		count++
	}
	c[what] = count
}

func (c coverage) wantAll(t *testing.T) {
	for _, what := range slices.Sorted(maps.Keys(c)) {
		t.Logf("%6d: %s", c[what], what)
		if c[what] == 0 {
			t.Errorf("no scenario reached: %s", what)
		}
	}
}
