// Package defaultpodtopologyspread brings back the scoring plugin that
// Kubernetes later named SelectorSpread, and removed in v1.28.
package defaultpodtopologyspread

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// Name is the plugin's name in a scheduler's configuration. It takes no args.
const Name = "DefaultPodTopologySpread"

const (
	evaluation adapter.Slot[*topologyspread.SelectorSpread] = Name + "/evaluation"
	scores     adapter.Scores                               = Name + "/scores"
)

type plugin struct {
	view *adapter.SpreadView
}

var _ interface {
	fwk.PreScorePlugin
	fwk.ScorePlugin
	fwk.SignPlugin
} = (*plugin)(nil)

// New is the plugin's factory.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	if err := adapter.DecodeArgs(rawArgs, new(adapter.NoArgs)); err != nil {
		return nil, err
	}
	view, err := adapter.NewSpreadView(ctx, h)
	if err != nil {
		return nil, err
	}
	return &plugin{view}, nil
}

func (*plugin) Name() string { return Name }

func (p *plugin) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	snap, err := p.view.Snapshot(ctx, state)
	if err != nil {
		return fwk.AsStatus(err)
	}
	eval, err := snap.EvaluateSelectorSpread(pod)
	if err != nil {
		return fwk.AsStatus(err)
	}
	if eval.HasScore() {
		evaluation.Write(state, eval)
		scores.Compute(state, nodes, eval.Score)
	}
	return adapter.SkipUnless(eval.HasScore())
}

// Score returns the node's count, as the original does.
func (*plugin) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	eval, status := evaluation.Read(state)
	if !status.IsSuccess() {
		return 0, status
	}
	return int64(eval.Count(node.Node().Name)), nil
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions { return p }

// NormalizeScore replaces the counts by the scores.
func (*plugin) NormalizeScore(_ context.Context, state fwk.CycleState, _ *v1.Pod, list fwk.NodeScoreList) *fwk.Status {
	for i := range list {
		var status *fwk.Status
		list[i].Score, status = scores.Of(state, list[i].Name)
		if !status.IsSuccess() {
			return status
		}
	}
	return nil
}

// SignPod signs only the pods that the plugin skips: otherwise a placement
// changes the scores of the other nodes in its zone.
func (*plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		return nil, nil
	}
	return adapter.Unsignable("selector spread may apply to the pod")
}
