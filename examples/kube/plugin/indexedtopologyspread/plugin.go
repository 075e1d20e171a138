// Package indexedtopologyspread is a drop-in replacement for kube-scheduler's
// PodTopologySpread plugin. Enable it under multiPoint with weight 2, and
// disable the original.
//
// All profiles of a scheduler share one index, which is brought up to date only for a
// pod that has constraints, its own or default ones.
//
// A refused pod is retried if a pod that it counts comes, changes or goes, if its own
// labels or tolerations change, or if a node comes, goes, or changes its labels or
// taints.
package indexedtopologyspread

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// Name is the plugin's name in a scheduler's configuration.
const Name = "IndexedTopologySpread"

// Args are those of PodTopologySpread.
type Args struct {
	metav1.TypeMeta        `json:",inline"`
	topologyspread.Options `json:",inline"`
}

const (
	evaluation adapter.Slot[*topologyspread.Evaluation] = Name + "/evaluation"
	scores     adapter.Scores                           = Name + "/scores"
)

type plugin struct {
	view    *adapter.SpreadView
	options topologyspread.Options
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
	view, err := adapter.NewSpreadView(ctx, h)
	if err != nil {
		return nil, err
	}
	return &plugin{view: view, options: args.Options}, nil
}

func (*plugin) Name() string { return Name }

func (p *plugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if adapter.OnlyResizes(pod) {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	eval, err := p.evaluate(ctx, state, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	evaluation.Write(state, eval)
	return nil, adapter.SkipUnless(eval.HasFilter())
}

// evaluate catches up with the scheduler's nodes and pods only for a pod that has
// constraints, so that other pods pay nothing for the index.
func (p *plugin) evaluate(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (*topologyspread.Evaluation, error) {
	if err := p.view.Mirror.WaitUntilSynced(ctx); err != nil {
		return nil, err
	}
	if stale := p.view.Mirror.Current(); !stale.HasConstraints(pod, p.options) {
		return stale.Evaluate(pod, p.options)
	}
	snap, err := p.view.Snapshot(ctx, state)
	if err != nil {
		return nil, err
	}
	return snap.Evaluate(pod, p.options)
}

func (*plugin) PreFilterExtensions() fwk.PreFilterExtensions { return adapter.Extensions(evaluation) }

func (*plugin) Filter(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		return status
	}
	reason := eval.Filter(node.Node().Name)
	if reason == topologyspread.ReasonSkew {
		return fwk.NewStatus(fwk.Unschedulable, skewReasons...)
	}
	return adapter.Status(reason)
}

// skewReasons is shared by the refusals for skew, which are most of what a cycle
// allocates. The framework only appends to such a list, and that copies it.
var skewReasons = []string{topologyspread.ReasonSkew.String()}

func (p *plugin) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		// A profile may enable the plugin for scoring only.
		var err error
		eval, err = p.evaluate(ctx, state, pod)
		if err != nil {
			return fwk.AsStatus(err)
		}
	}
	if eval.HasScore() {
		scores.Compute(state, nodes, eval.Score)
	}
	return adapter.SkipUnless(eval.HasScore())
}

func (*plugin) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return scores.Of(state, node.Node().Name)
}

func (*plugin) ScoreExtensions() fwk.ScoreExtensions { return nil }

// SignPod signs only where no constraint can apply: otherwise a placement
// changes the scores of the other nodes in its domain.
func (p *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	noDefaults := p.options.DefaultingType == topologyspread.ListDefaulting && len(p.options.DefaultConstraints) == 0
	if noDefaults && len(pod.Spec.TopologySpreadConstraints) == 0 {
		return nil, nil
	}
	return adapter.Unsignable("topology spread constraints may apply to the pod")
}
