package parity

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	featuretesting "k8s.io/component-base/featuregate/testing"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A transcript is what a plugin answers at each extension point of one cycle.
type transcript struct {
	Signs     fwk.Code
	Signature []fwk.SignFragment
	Filters   bool
	// Verdicts are on each node. Trial has them again after each move on a clone of
	// the state, and Afterwards on the state that was cloned.
	Verdicts, Afterwards []string
	Trial                [][]string
	// Scores are nil if the plugin skips them. ScoresAlone follow no PreFilter.
	RawScores           []int64
	Scores, ScoresAlone fwk.NodeScoreList
}

// A podMove is a call of AddPod or RemovePod.
type podMove struct {
	pod     fwk.PodInfo
	node    fwk.NodeInfo
	removes bool
}

func (c *spreadCycle) verdicts() (verdicts []string) {
	for _, node := range c.nodes {
		status := c.filter(node)
		verdicts = append(verdicts, fmt.Sprint(status.Code(), " ", status.Message()))
	}
	return verdicts
}

func transcribe(t *rapid.T, plugin affinityPlugin, h spreadHandle, pod *v1.Pod, moves []podMove, scored []fwk.NodeInfo) transcript {
	ctx, c := context.Background(), startSpreadCycle(t, plugin, h.snapshot, pod)
	signature, status := plugin.SignPod(ctx, pod)
	x := transcript{Signs: status.Code(), Signature: signature, Filters: c.hasFilter, Verdicts: c.verdicts()}
	if c.hasFilter {
		trial := *c
		trial.state = c.state.Clone()
		for _, m := range moves {
			move := plugin.PreFilterExtensions().AddPod
			if m.removes {
				move = plugin.PreFilterExtensions().RemovePod
			}
			c.proceeds(move(ctx, trial.state, pod, m.pod, m.node))
			x.Trial = append(x.Trial, trial.verdicts())
		}
	}
	x.Afterwards, x.Scores = c.verdicts(), c.score(scored)
	for i := range x.Scores {
		raw, status := plugin.Score(ctx, c.state, pod, scored[i])
		c.proceeds(status)
		x.RawScores = append(x.RawScores, raw)
	}
	c.state = framework.NewCycleState()
	x.ScoresAlone = c.score(scored)
	return x
}

// drawMoves takes placed pods away, and puts them back on any node.
func drawMoves(t *rapid.T, nodes []fwk.NodeInfo) (moves []podMove) {
	var placed, removed []podMove
	for _, node := range nodes {
		for _, pod := range node.GetPods() {
			placed = append(placed, podMove{pod: pod, node: node})
		}
	}
	take := func(from *[]podMove) podMove {
		i := rapid.IntRange(0, len(*from)-1).Draw(t, "pod")
		m := (*from)[i]
		*from = slices.Delete(*from, i, i+1)
		return m
	}
	for range placed {
		if len(removed) > 0 && rapid.Bool().Draw(t, "put back") {
			m := podMove{pod: take(&removed).pod, node: rapid.SampledFrom(nodes).Draw(t, "node")}
			moves, placed = append(moves, m), append(placed, m)
			continue
		}
		m := take(&placed)
		m.removes = true
		moves, removed = append(moves, m), append(removed, m)
	}
	return moves
}

func sortedNodes(t fataler, h spreadHandle) []fwk.NodeInfo {
	nodes, err := h.snapshot.List()
	if err != nil {
		t.Fatal(err)
	}
	return slices.SortedFunc(slices.Values(nodes), func(a, b fwk.NodeInfo) int { return strings.Compare(a.Node().Name, b.Node().Name) })
}

func TestAffinityPluginAgreesAtEveryExtensionPoint(t *testing.T) {
	handles, covered := newAffinityHandles(t), coverage{}
	rapid.Check(t, func(t *rapid.T) {
		s := drawAffinityScenario(t)
		h := handles.load(s.Objects)
		ours, stock := handles.plugins(t, h, drawAffinityOptions(t))
		nodes := sortedNodes(t, h)
		moves := drawMoves(t, nodes)
		scored := slices.DeleteFunc(nodes, func(fwk.NodeInfo) bool { return rapid.IntRange(0, 4).Draw(t, "unscored") == 4 })
		got, want := transcribe(t, ours, h, s.Pod, moves, scored), transcribe(t, stock, h, s.Pod, moves, scored)
		if !reflect.DeepEqual(got, want) {
			t.Fatal("-InterPodAffinity +ours:\n", cmp.Diff(want, got), s.GoString())
		}
		for _, verdict := range []string{
			"UnschedulableAndUnresolvable " + interpodaffinity.ErrReasonAffinityRulesNotMatch,
			"Unschedulable " + interpodaffinity.ErrReasonAntiAffinityRulesNotMatch,
			"Unschedulable " + interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch,
		} {
			covered.note(verdict, slices.Contains(want.Verdicts, verdict))
		}
		covered.note("the filter is skipped", !want.Filters)
		covered.note("a move changes a verdict", slices.ContainsFunc(want.Trial, func(v []string) bool { return !slices.Equal(v, want.Verdicts) }))
		covered.note("the score is skipped", want.Scores == nil)
		covered.note("a score between 0 and 100", slices.ContainsFunc(want.Scores, func(s fwk.NodeScore) bool { return s.Score%100 != 0 }))
		covered.note("signed by labels", want.Signature != nil)
		covered.note("signed without labels", want.Signs == fwk.Success && want.Signature == nil)
		covered.note("not signed", want.Signs != fwk.Success)
	})
	covered.wantAll(t)
}

// informedHandle is a scheduler's handle with other informers.
type informedHandle struct {
	fwk.Handle
	informers informers.SharedInformerFactory
}

func (h informedHandle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }

// Here the framework drives the plugin, so nominated pods take part.
func TestAProfileWithTheAffinityPluginAgreesWithTheDefaultProfile(t *testing.T) {
	ctx, covered := quietContext(t), coverage{}
	stock, byNamespaces := newDefaultScheduler(ctx, t), map[string]*idleScheduler{}
	rapid.Check(t, func(t *rapid.T) {
		s := drawAffinityScenario(t)
		if departs(stock, s) {
			return
		}
		key := namespacesKey(s.Objects)
		if byNamespaces[key] == nil {
			byNamespaces[key] = newAffinityScheduler(ctx, t, s.Objects)
		}
		ask := func(scheduler *idleScheduler, objects cluster.Objects) answer {
			scheduler.load(ctx, t, objects)
			a, _ := scheduler.answer(ctx, t, s.Pod)
			return a.renaming(indexedinterpodaffinity.Name, interpodaffinity.Name)
		}
		got, want := ask(byNamespaces[key], s.Objects), ask(stock, s.Objects)
		if !reflect.DeepEqual(got, want) {
			t.Fatal("-InterPodAffinity +ours:\n", cmp.Diff(want, got), s.GoString())
		}
		s.Objects.Pods = slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
		withoutNominees := ask(stock, s.Objects)
		for node, r := range want.Refusals {
			covered.note("a nominated pod makes it refuse", r.Plugin == interpodaffinity.Name && slices.Contains(withoutNominees.Feasible, node))
		}
		covered.note("it scores", slices.ContainsFunc(want.Feasible, func(node string) bool { return want.Scores[node][interpodaffinity.Name] > 0 }))
	})
	covered.wantAll(t)
}

// newAffinityScheduler gives the plugin informers that run, unlike the scheduler's.
func newAffinityScheduler(ctx context.Context, t fataler, objects cluster.Objects) *idleScheduler {
	registry := frameworkruntime.Registry{indexedinterpodaffinity.Name: func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		return indexedinterpodaffinity.New(ctx, args, informedHandle{h, runNamespaceInformer(ctx, objects)})
	}}
	s, err := newIdleScheduler(ctx, scheduler.WithParallelism(1),
		scheduler.WithProfiles(defaultProfileWith(t, indexedinterpodaffinity.Name)), scheduler.WithFrameworkOutOfTreeRegistry(registry))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (a answer) renaming(from, to string) answer {
	for node, r := range a.Refusals {
		if r.Plugin == from {
			r.Plugin = to
			a.Refusals[node] = r
		}
	}
	for _, scores := range a.Scores {
		if score, ok := scores[from]; ok {
			scores[to] = score
			delete(scores, from)
		}
	}
	return a
}

func podAvoiding(selector *metav1.LabelSelector) *v1.Pod {
	terms := []v1.PodAffinityTerm{{TopologyKey: v1.LabelHostname, LabelSelector: selector}}
	return &v1.Pod{Spec: v1.PodSpec{Affinity: &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}}}
}

func wantPreFilterCode(t *testing.T, want fwk.Code, pod *v1.Pod, plugins ...fwk.PreFilterPlugin) {
	t.Helper()
	for _, plugin := range plugins {
		if _, status := plugin.PreFilter(t.Context(), framework.NewCycleState(), pod, nil); status.Code() != want {
			t.Errorf("%s answers %v, want %v", plugin.Name(), status, want)
		}
	}
}

func TestBothAffinityPluginsRefuseAMalformedTermForGood(t *testing.T) {
	handles := newAffinityHandles(t)
	ours, stock := handles.plugins(t, handles.load(cluster.Objects{}), podaffinity.Options{})
	pod := podAvoiding(&metav1.LabelSelector{MatchLabels: map[string]string{"app": "not a value"}})
	wantPreFilterCode(t, fwk.UnschedulableAndUnresolvable, pod, ours, stock)
}

func TestTheIndexedPluginsPassOverAResizeAsTheOriginalsDo(t *testing.T) {
	pod := podAvoiding(&metav1.LabelSelector{})
	pod.Spec.NodeName = "node"
	pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{TopologyKey: v1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule}}
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonDeferred}}
	for enabled, want := range map[bool]fwk.Code{true: fwk.Skip, false: fwk.Success} {
		t.Run(fmt.Sprint("gate ", enabled), func(t *testing.T) {
			featuretesting.SetFeatureGateDuringTest(t, feature.DefaultFeatureGate, features.InPlacePodVerticalScalingSchedulerPreemption, enabled)
			handles := newAffinityHandles(t)
			h := handles.load(cluster.Objects{})
			ours, stock := handles.plugins(t, h, podaffinity.Options{})
			spread, err := indexedtopologyspread.New(t.Context(), nil, h)
			if err != nil {
				t.Fatal(err)
			}
			h.informers.Start(t.Context().Done())
			wantPreFilterCode(t, want, pod, ours, stock, spread.(spreadPlugin), newUpstreamSpread(t, h, topologyspread.Options{}))
		})
	}
}
