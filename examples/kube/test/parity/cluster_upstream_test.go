package parity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// An answer is all that a scheduler says about one pod.
type answer struct {
	Feasible []string
	Refusals map[string]refusal
	Summary  string
	// Scores are by node and plugin, before weighting. Those of 0 are left out.
	Scores map[string]map[string]int64
	Totals map[string]int64
}

type refusal struct {
	Plugin string
	// Messages are sorted, since NodeResourcesFit lists resources in map order.
	Messages   []string
	Resolvable bool
}

func newAnswer() answer {
	return answer{Refusals: map[string]refusal{}, Scores: map[string]map[string]int64{}, Totals: map[string]int64{}}
}

// load gives the scheduler what its informers would: placed pods go to a new
// cache, waiting ones to the queue, and finished ones nowhere.
func (s *idleScheduler) load(ctx context.Context, t fataler, objects cluster.Objects) {
	ctx, stopCache := context.WithCancel(ctx)
	defer stopCache()
	logger, nodes := klog.FromContext(ctx), cache.New(ctx, nil, false, false)
	s.setListed(t, objects)
	refillStore(t, s.informers.Core().V1().Pods().Informer(), objects.Pods)
	waiting, _ := s.SchedulingQueue.PendingPods()
	for _, pod := range waiting {
		s.SchedulingQueue.Delete(logger, pod)
	}
	for _, node := range objects.Nodes {
		nodes.AddNode(logger, node)
	}
	var faults []error
	for _, pod := range objects.Pods {
		switch {
		case pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed:
		case pod.Spec.NodeName == "":
			s.SchedulingQueue.Add(ctx, pod)
		default:
			faults = append(faults, nodes.AddPod(logger, pod))
		}
	}
	*s.snapshot = *cache.NewEmptySnapshot()
	if err := errors.Join(append(faults, nodes.UpdateSnapshot(logger, s.snapshot))...); err != nil {
		t.Fatal(err)
	}
}

// answer puts the pod to the framework on every node. SchedulePod tells less: it
// keeps its refusals to itself if any node fits, stops at a nominated node that
// does, and scores nothing if only one does. Where it fails, its words are the
// summary, and otherwise chosen is its node.
func (s *idleScheduler) answer(ctx context.Context, t fataler, pod *v1.Pod) (a answer, chosen string) {
	profile, state := s.Profiles[pod.Spec.SchedulerName], framework.NewCycleState()
	nodes, err := s.snapshot.List()
	if err != nil {
		t.Fatal(err)
	}
	a = newAnswer()
	var feasible []fwk.NodeInfo
	statuses := framework.NewDefaultNodeToStatus()
	for i, status := range filterAll(ctx, profile, state, pod, nodes) {
		switch name := nodes[i].Node().Name; {
		case status.IsSuccess():
			feasible, a.Feasible = append(feasible, nodes[i]), append(a.Feasible, name)
		case status.IsRejected():
			statuses.Set(name, status)
			a.Refusals[name] = refusal{status.Plugin(), slices.Sorted(slices.Values(status.Reasons())), status.Code() == fwk.Unschedulable}
		default:
			t.Fatal("kube-scheduler's filters failed: ", status)
		}
	}
	slices.Sort(a.Feasible)
	if len(feasible) > 0 {
		a.addScores(ctx, t, profile, state, pod, feasible)
	}

	chosen, err = s.schedule(ctx, pod)
	_, noFit := errors.AsType[*framework.FitError](err)
	switch {
	case err == nil, noFit && blamesTooManyPlugins(a, pod):
		a.Summary = summarize(statuses, len(nodes))
	case noFit || errors.Is(err, scheduler.ErrNoNodesAvailable):
		a.Summary = err.Error()
	default:
		t.Fatal("SchedulePod failed: ", err)
	}
	return a, chosen
}

// summarize has FitError count the refusals, although some nodes fit.
func summarize(refused *framework.NodeToStatus, nodes int) string {
	available := fmt.Sprintf("%d/%d nodes are available", nodes-refused.Len(), nodes)
	if refused.Len() == 0 {
		return available + "."
	}
	err := framework.FitError{NumAllNodes: refused.Len(), Diagnosis: framework.Diagnosis{NodeToStatus: refused}}
	_, reasons, _ := strings.Cut(err.Error(), ":")
	return available + ":" + reasons
}

// filterAll returns a status for each node. Where PreFilter narrows the search,
// kube-scheduler blames a set of plugins. The first by name stands for it, or if
// they leave no node, the last to run.
func filterAll(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) []*fwk.Status {
	narrowed, outside, narrowers := profile.RunPreFilterPlugins(ctx, state, pod)
	rejected := !outside.IsSuccess()
	if rejected {
		for _, plugin := range profile.ListPlugins().PreFilter.Enabled {
			if narrowers.Has(plugin.Name) {
				outside.SetPlugin(plugin.Name)
			}
		}
	} else if !narrowed.AllNodes() {
		outside = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, fmt.Sprint("node(s) didn't satisfy plugin(s) ", sets.List(narrowers)))
		outside.SetPlugin(sets.List(narrowers)[0])
	}
	statuses := make([]*fwk.Status, len(nodes))
	for i, node := range nodes {
		name := node.Node().Name
		searched := narrowed.AllNodes() || narrowed.NodeNames.Has(name) || name == pod.Status.NominatedNodeName
		statuses[i] = outside
		if searched && !rejected {
			statuses[i] = profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
		}
	}
	return statuses
}

func (a *answer) addScores(ctx context.Context, t fataler, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) {
	if status := profile.RunPreScorePlugins(ctx, state, pod, nodes); !status.IsSuccess() {
		t.Fatal("kube-scheduler's PreScore failed: ", status)
	}
	scored, status := profile.RunScorePlugins(ctx, state, pod, nodes)
	if !status.IsSuccess() {
		t.Fatal("kube-scheduler's Score failed: ", status)
	}
	weights := map[string]int64{}
	for _, plugin := range profile.ListPlugins().Score.Enabled {
		weights[plugin.Name] = int64(plugin.Weight)
	}
	for _, node := range scored {
		a.Totals[node.Name], a.Scores[node.Name] = node.TotalScore, map[string]int64{}
		for _, plugin := range node.Scores {
			if plugin.Score != 0 {
				a.Scores[node.Name][plugin.Name] = plugin.Score / weights[plugin.Name]
			}
		}
	}
}
