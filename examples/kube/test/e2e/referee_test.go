package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
)

type filterAndScorer interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
}

// A referee runs one of our plugins and its original on every node in each of the
// scheduler's cycles, and has no say itself.
type referee struct {
	t             *testing.T
	ours, inTree  filterAndScorer
	cycles        atomic.Int64
	refusals      atomic.Int64
	cutShort      atomic.Bool
	stopScheduler func()
}

// startReferee starts a scheduler that has a referee in its first profile.
func (c *cluster) startReferee(setup schedulerSetup, ours, inTree frameworkruntime.PluginFactory) *referee {
	r, edit := &referee{t: c.t}, setup.edit
	setup.edit = func(config *configv1.KubeSchedulerConfiguration) {
		edit(config)
		enabling(r.Name())(&config.Profiles[0])
	}
	setup.registry = append(setup.registry, app.WithPlugin(r.Name(), func(ctx context.Context, _ runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		r.ours, r.inTree = must(ours(ctx, nil, h)).(filterAndScorer), must(inTree(ctx, nil, h)).(filterAndScorer)
		return r, nil
	}))
	r.stopScheduler = c.startScheduler(setup)
	return r
}

func (*referee) Name() string                                 { return "Referee" }
func (*referee) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (r *referee) PreFilter(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	got, want := r.answers(ctx, r.ours, pod, nodes), r.answers(ctx, r.inTree, pod, nodes)
	// When the scheduler stops, the in-tree plugins skip the nodes that they have
	// not counted yet, and answer from part of the cluster.
	if err := ctx.Err(); err != nil {
		r.cutShort.Store(true)
		return nil, fwk.AsStatus(err)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("pod %s:\n    ours %q\n in-tree %q", pod.Name, got, want)
	}
	r.cycles.Add(1)
	return nil, nil
}

func (r *referee) answers(ctx context.Context, plugin filterAndScorer, pod *v1.Pod, nodes []fwk.NodeInfo) (answers []string) {
	state := framework.NewCycleState()
	if _, status := plugin.PreFilter(ctx, state, pod, nodes); status.IsSuccess() {
		for _, node := range nodes {
			verdict := plugin.Filter(ctx, state, pod, node)
			answers = append(answers, fmt.Sprint(node.Node().Name, verdict.Code(), verdict.Message()))
			if !verdict.IsSuccess() {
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

func (r *referee) wantEnoughCompared() {
	if r.cycles.Load() < 100 || r.refusals.Load() < 100 {
		r.t.Errorf("only %d cycles with %d refusals were compared", r.cycles.Load(), r.refusals.Load())
	}
}

// A stalled plugin begins its first cycle only once the scheduler is stopping.
type stalled struct {
	filterAndScorer
	waiting *atomic.Bool
}

func (s stalled) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	s.waiting.Store(true)
	<-ctx.Done()
	return s.filterAndScorer.PreFilter(ctx, state, pod, nodes)
}

func TestTheRefereeDoesNotJudgeACycleThatIsCutShort(t *testing.T) {
	c := newPluginCluster(t)
	c.addNode("only", "a", 64)
	c.addPod("db", "db", runningOn("only"))
	var waiting atomic.Bool
	r := c.startReferee(withPlugins(basicConfig, indexedAffinity), indexedinterpodaffinity.New, func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		return stalled{must(newInTreeAffinity(ctx, args, h)).(filterAndScorer), &waiting}, nil
	})
	c.addPod("web", "web", awayFrom(termFor("db", v1.LabelHostname)))
	c.eventually("the cycle has begun", waiting.Load)
	r.stopScheduler()
	c.eventually("the cycle is set aside", r.cutShort.Load)
}

// lingering makes a deleted pod stay on its node as terminating.
func lingering(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(600)) }

// churn adds, changes and deletes nodes and pods at random. Each new pod is of the
// app web or db, and has one of these lists of options.
func (c *cluster) churn(kinds ...[]podOption) {
	c.addNode("steady", "a", 1000)
	random, ctx := rand.New(rand.NewPCG(1, 1)), c.t.Context()
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	nodes, pods, present := c.client.CoreV1().Nodes(), c.client.CoreV1().Pods(namespace), map[string]bool{}
	patch := func(format string, args ...any) []byte { return fmt.Appendf(nil, format, args...) }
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
			c.addPod(pod, pick("web", "db"), kinds[random.IntN(len(kinds))]...)
			present[pod] = true
		}
	}
	c.addPod("last", "other")
	c.nodeOf("last")
}
