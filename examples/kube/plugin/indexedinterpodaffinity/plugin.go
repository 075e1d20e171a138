// Package indexedinterpodaffinity is a drop-in replacement for kube-scheduler's
// InterPodAffinity plugin. Enable it under multiPoint with weight 2, and disable
// the original.
//
// All profiles of a scheduler share one index, which is brought up to date only if the
// pod or a placed pod has an affinity term. As with the original, pods without terms
// can be batched if they have the same labels.
//
// It listens to the same events as the original. A refused pod is retried if its own
// labels change, or if [podaffinity.Snapshot.PodChangeMayHelp] or
// [podaffinity.Snapshot.NodeChangeMayHelp] is true. That covers cases that the original
// misses, such as a term with a namespace selector, or a new node for a pod that other
// pods' anti-affinity keeps out. Neither retries when a namespace's labels change.
package indexedinterpodaffinity

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// Name is the plugin's name in a scheduler's configuration.
const Name = "IndexedInterPodAffinity"

// Args are those of InterPodAffinity.
type Args struct {
	metav1.TypeMeta     `json:",inline"`
	podaffinity.Options `json:",inline"`
}

const evaluation adapter.Slot[*podaffinity.Evaluation] = Name + "/evaluation"

type view = adapter.View[*podaffinity.Snapshot, podaffinity.Objects]

// views gives all the profiles of a scheduler one index.
var views adapter.PerScheduler[*view]

type plugin struct {
	view    *view
	options podaffinity.Options
}

var _ interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
	fwk.EnqueueExtensions
	fwk.SignPlugin
} = (*plugin)(nil)

// New is the plugin's factory.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	var args Args
	if err := adapter.DecodeArgs(rawArgs, &args); err != nil {
		return nil, err
	}
	if err := args.Validate(); err != nil {
		return nil, err
	}
	v, err := views.Get(ctx, h, func() (*view, error) { return newView(h) })
	if err != nil {
		return nil, err
	}
	return &plugin{view: v, options: args.Options}, nil
}

func newView(h fwk.Handle) (*view, error) {
	m, err := mirror.NewAffinity(mirror.Cluster{Informers: h.SharedInformerFactory()})
	return &view{
		Handle: h, Mirror: m, WithNode: (*podaffinity.Snapshot).WithNode,
		Nodes: func(nodes []*v1.Node) podaffinity.Objects { return podaffinity.Objects{Nodes: nodes} },
	}, err
}

func (*plugin) Name() string { return Name }

func (p *plugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if adapter.OnlyResizes(pod) {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	eval, err := p.evaluate(ctx, state, pod)
	switch {
	case errors.Is(err, podaffinity.ErrInvalidPod):
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	case err != nil:
		return nil, fwk.AsStatus(err)
	}
	evaluation.Write(state, eval)
	return nil, adapter.SkipUnless(eval.HasFilter())
}

// evaluate leaves the index out of date while neither this pod nor any placed one
// has a term, so that a cluster without pod affinity pays nothing for it.
func (p *plugin) evaluate(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (*podaffinity.Evaluation, error) {
	nodesWithTerms, err := p.view.Handle.SnapshotSharedLister().NodeInfos().HavePodsWithAffinityList()
	if err != nil {
		return nil, err
	}
	snap := new(podaffinity.Snapshot)
	if hasPodAffinity(pod) || len(nodesWithTerms) > 0 {
		snap, err = p.view.Snapshot(ctx, state)
	}
	if err != nil {
		return nil, err
	}
	return snap.Evaluate(pod, p.options)
}

func hasPodAffinity(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
}

func (*plugin) PreFilterExtensions() fwk.PreFilterExtensions { return adapter.Extensions(evaluation) }

func (*plugin) Filter(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		return status
	}
	return adapter.Status(eval.Filter(node.Node().Name))
}

func (p *plugin) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		// A profile may enable the plugin for scoring only.
		var err error
		eval, err = p.evaluate(ctx, state, pod)
		if err != nil {
			return fwk.AsStatus(err)
		}
		evaluation.Write(state, eval)
	}
	return adapter.SkipUnless(eval.HasScore())
}

// Score returns the node's sum of weights, as the original does.
func (*plugin) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		return 0, status
	}
	return eval.Sum(node.Node().Name), nil
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions { return p }

// NormalizeScore replaces the sums by the scores. They are relative to the list,
// which shrinks from one pod of a batch to the next.
func (*plugin) NormalizeScore(_ context.Context, state fwk.CycleState, _ *v1.Pod, list fwk.NodeScoreList) *fwk.Status {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		return status
	}
	names := make([]string, len(list))
	for i := range list {
		names[i] = list[i].Name
	}
	for i, score := range eval.Score(names) {
		list[i].Score = score
	}
	return nil
}

// SignPod signs as the original does. Placing a pod without terms changes nothing
// for the next such pod, and only its labels decide which placed pods' terms apply.
func (p *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	switch {
	case hasPodAffinity(pod):
		return adapter.Unsignable("the pod has inter-pod affinity")
	case p.options.IgnorePreferredTermsOfExistingPods:
		return nil, nil
	default:
		return []fwk.SignFragment{{Key: fwk.LabelsSignerName, Value: pod.Labels}}, nil
	}
}
