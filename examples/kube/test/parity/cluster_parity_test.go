package parity

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

// upstreamPolicies leaves out the storage policies that kube-scheduler lacks.
func upstreamPolicies() []string {
	return []string{cluster.PolicyNodeFit, cluster.PolicyVolumeFit, cluster.PolicyTopologySpread, cluster.PolicyPodAffinity, cluster.PolicyDeviceFit}
}

func TestClusterAgreesWithTheDefaultProfile(t *testing.T) {
	ctx := quietContext(t)
	upstream, reached := newDefaultScheduler(ctx, t), newReach()
	rapid.Check(t, func(t *rapid.T) {
		s := drawClusterScenario(t)
		reached.compare(ctx, t, upstream, cluster.NewSnapshot(s.Objects), s)
	})
	reached.wantEveryPlugin(t)
}

// Our snapshot follows the updates, and kube-scheduler starts afresh from their result.
func TestClusterAgreesAfterUpdates(t *testing.T) {
	ctx := quietContext(t)
	upstream, reached := newDefaultScheduler(ctx, t), newReach()
	rapid.Check(t, func(t *rapid.T) {
		s, other := drawClusterScenario(t), drawClusterScenario(t)
		snap := cluster.NewSnapshot(s.Objects)
		for range rapid.IntRange(1, 3).Draw(t, "updates") {
			ourAnswer(ctx, t, snap, s) // so that what is laid out on first use gets updated too
			snap = drawUpdate(t, snap, &s.Objects, other.Objects)
		}
		reached.compare(ctx, t, upstream, snap, s)
	})
	reached.wantEveryPlugin(t)
}

// The benchmarks compare like with like, and here there are more nodes than in any scenario.
func TestClusterAgreesOnTheBenchmarks(t *testing.T) {
	ctx := quietContext(t)
	upstream := newDefaultScheduler(ctx, t)
	for _, c := range []benchCluster{{nodes: 90}, {nodes: 90, plain: true}, {nodes: 90, volumes: true}} {
		objects, pending := c.build()
		snap := cluster.NewSnapshot(objects)
		for _, pod := range pending[:10] {
			s := clustertest.Scenario{Objects: objects, Pod: pod, Options: cluster.Options{Policies: upstreamPolicies()}}
			wantSchedulersAnswer(ctx, t, upstream, snap, s)
			placed := assigned(pod, bestNode(t, snap, pod))
			snap, objects.Pods = snap.With(cluster.Objects{Pods: []*v1.Pod{placed}}), append(objects.Pods, placed)
		}
	}
}

// By default local-storage joins wherever a driver reports its capacity. It sums
// the claims of a pool and those in flight, where VolumeBinding takes each alone.
// With no such sum to make, it must change neither the nodes that fit nor their totals.
func TestClusterStoragePoliciesRefuseOnlySums(t *testing.T) {
	ctx, relevant := t.Context(), 0
	parsed, err := cluster.ParseConfiguration([]byte("kind: KubeSchedulerConfiguration"))
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := drawClusterScenario(t)
		if sharesAPool(s) {
			return
		}
		snap := cluster.NewSnapshot(s.Objects)
		want, _ := ourAnswer(ctx, t, snap, s)
		for _, options := range []cluster.Options{{}, parsed} {
			s.Options = options
			if got, _ := ourAnswer(ctx, t, snap, s); !maps.Equal(got.Totals, want.Totals) {
				t.Fatal("-without +with the storage policies:\n", cmp.Diff(want, got), s.GoString())
			}
		}
		scored := func(node string) bool { return want.Scores[node][names.VolumeBinding] > 0 }
		if len(s.Objects.CSIStorageCapacities) > 0 && slices.ContainsFunc(want.Feasible, scored) {
			relevant++
		}
	})
	if relevant == 0 {
		t.Error("no scenario with reported capacity in which VolumeBinding scored")
	}
}

// sharesAPool reports whether the class with reported capacity has two unbound
// claims that are the pod's or already have a node.
func sharesAPool(s clustertest.Scenario) bool {
	sharing := 0
	for _, claim := range s.Objects.PersistentVolumeClaims {
		own := slices.ContainsFunc(s.Pod.Spec.Volumes, func(v v1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name || s.Pod.Name+"-"+v.Name == claim.Name
		})
		inFlight := claim.Annotations[storageSelectedNode] != ""
		if (own || inFlight) && claim.Spec.VolumeName == "" && storagehelpers.GetPersistentVolumeClaimClass(claim) == "pool" {
			sharing++
		}
	}
	return sharing > 1
}

// quietContext turns logging off, and ends the schedulers that are made with it.
func quietContext(t *testing.T) context.Context { return klog.NewContext(t.Context(), klog.Logger{}) }

func newDefaultScheduler(ctx context.Context, t fataler) *idleScheduler {
	s, err := newIdleScheduler(ctx, scheduler.WithParallelism(1))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// wantSchedulersAnswer compares the snapshot's decision with kube-scheduler's on
// the scenario's objects, and returns the latter.
func wantSchedulersAnswer(ctx context.Context, t fataler, upstream *idleScheduler, snap *cluster.Snapshot, s clustertest.Scenario) answer {
	upstream.load(ctx, t, s.Objects)
	want, chosen := upstream.answer(ctx, t, s.Pod)
	got, best := ourAnswer(ctx, t, snap, s)
	if !reflect.DeepEqual(got, want) {
		t.Fatal("-kube-scheduler +ours:\n", cmp.Diff(want, got), s.GoString())
	}
	// kube-scheduler breaks ties as it pleases.
	nominated := s.Pod.Status.NominatedNodeName
	tied := slices.Contains(want.Feasible, chosen) && want.Totals[chosen] == want.Totals[best] && !slices.Contains(want.Feasible, nominated)
	if best != chosen && !tied {
		t.Fatal("we choose ", best, ", and kube-scheduler ", chosen, s.GoString())
	}
	return want
}

func ourAnswer(ctx context.Context, t fataler, snap *cluster.Snapshot, s clustertest.Scenario) (a answer, best string) {
	decision, err := snap.Decide(ctx, s.Pod, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	a = newAnswer()
	a.Feasible, a.Summary, a.Totals = append(a.Feasible, decision.Feasible()...), decision.Summary(), decision.Totals()
	for _, x := range decision.Explain(s.NodeNames()) {
		if r := x.Refusal; r != nil {
			a.Refusals[x.Node] = refusal{r.Plugin, slices.Sorted(slices.Values(r.Messages)), r.Resolvable}
			continue
		}
		maps.DeleteFunc(x.Scores, func(_ string, score int64) bool { return score == 0 })
		a.Scores[x.Node] = x.Scores
	}
	best, _ = decision.Best()
	return a, best
}

func filterPlugins() []string {
	return []string{
		names.NodeName, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodePorts, names.NodeResourcesFit,
		names.VolumeRestrictions, names.NodeVolumeLimits, names.VolumeBinding, names.VolumeZone, names.PodTopologySpread, names.InterPodAffinity,
	}
}

func scorePlugins() []string {
	return []string{
		names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit, names.VolumeBinding, names.PodTopologySpread,
		names.InterPodAffinity, names.NodeResourcesBalancedAllocation, names.ImageLocality,
	}
}

// A reach counts the scenarios in which each plugin was the first to refuse some
// node, and those in which it scored one node above another.
type reach struct {
	scenarios, departures, placed int
	refuses, ranks                map[string]int
}

func newReach() *reach { return &reach{refuses: map[string]int{}, ranks: map[string]int{}} }

func (r *reach) compare(ctx context.Context, t fataler, upstream *idleScheduler, snap *cluster.Snapshot, s clustertest.Scenario) {
	if departs(upstream, s) {
		r.departures++
		return
	}
	a := wantSchedulersAnswer(ctx, t, upstream, snap, s)
	r.scenarios++
	if len(a.Feasible) > 0 {
		r.placed++
	}
	refusals := slices.Collect(maps.Values(a.Refusals))
	for _, plugin := range filterPlugins() {
		if slices.ContainsFunc(refusals, func(r refusal) bool { return r.Plugin == plugin }) {
			r.refuses[plugin]++
		}
	}
	for _, plugin := range scorePlugins() {
		if slices.ContainsFunc(a.Feasible, func(node string) bool { return a.Scores[node][plugin] != a.Scores[a.Feasible[0]][plugin] }) {
			r.ranks[plugin]++
		}
	}
}

func (r *reach) wantEveryPlugin(t *testing.T) {
	t.Logf("%d scenarios compared, and %d left out as departures", r.scenarios, r.departures)
	t.Logf("%6d of %d: some node fits", r.placed, r.scenarios)
	want := func(plugins []string, verb string, counts map[string]int) {
		for _, plugin := range plugins {
			t.Logf("%6d of %d: %s %s", counts[plugin], r.scenarios, plugin, verb)
			if counts[plugin] == 0 {
				t.Errorf("no scenario in which %s %s", plugin, verb)
			}
		}
	}
	want(filterPlugins(), "refuses", r.refuses)
	want(scorePlugins(), "ranks nodes", r.ranks)
}
