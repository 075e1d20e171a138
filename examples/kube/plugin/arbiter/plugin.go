// Package arbiter is the scheduler plugin that scores nodes with the JavaScript
// in Arbiter's Score resources.
//
// It keeps one sandbox, and one memo of 64 MiB.
package arbiter

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	policy "github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror/arbitermirror"
)

const (
	// Name is the plugin's name in a scheduler's configuration.
	Name = "Arbiter"
	// LogPrefix starts each of the plugin's log messages.
	LogPrefix = "[arbiter] "
)

// The verbosity at which each is logged.
const (
	consoleLevel = 4
	debugLevel   = 5
)

const scores adapter.Scores = Name + "/scores"

type plugin struct {
	view      *adapter.View[*policy.Snapshot, policy.Objects]
	options   policy.Options
	normalize bool
}

var _ interface {
	fwk.PreScorePlugin
	fwk.ScorePlugin
	fwk.PostBindPlugin
	fwk.SignPlugin
} = (*plugin)(nil)

// New is the plugin's factory. It fails if Arbiter's Score is not installed.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	var args Args
	if err := adapter.DecodeArgs(rawArgs, &args); err != nil {
		return nil, err
	}
	options, err := args.options(ctx)
	if err != nil {
		return nil, err
	}
	m, err := arbitermirror.New(ctx, adapter.Cluster(h))
	if err != nil {
		return nil, err
	}
	return &plugin{options: options, normalize: args.Normalize, view: &adapter.View[*policy.Snapshot, policy.Objects]{
		Handle: h, Mirror: m, WithNode: (*policy.Snapshot).WithNode,
		Nodes: func(nodes []*v1.Node) policy.Objects { return policy.Objects{Nodes: nodes} },
	}}, nil
}

func (*plugin) Name() string { return Name }

// PreScore runs the scripts. One that fails counts as 0, and fails no cycle.
func (p *plugin) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(pod))
	snap, err := p.view.Snapshot(ctx, state)
	if err != nil {
		return fwk.AsStatus(err)
	}
	eval, err := snap.Evaluate(pod, p.optionsNow(logger))
	if err != nil {
		return fwk.AsStatus(err)
	}
	if verbose := logger.V(consoleLevel); verbose.Enabled() {
		for _, diagnostic := range eval.Diagnostics(nil) {
			verbose.Info(LogPrefix + diagnostic.String())
		}
	}
	if !eval.HasScore() {
		return adapter.SkipUnless(false)
	}
	scores.Compute(state, nodes, func(names []string) []int64 {
		points, failures := eval.Score(ctx, names)
		if len(failures) > 0 {
			logger.Error(failures[0], LogPrefix+"Scripts failed, and count as 0", "failures", len(failures))
		}
		return points
	})
	return nil
}

func (p *plugin) optionsNow(logger klog.Logger) policy.Options {
	options := p.options
	options.Now, options.Debug = time.Now(), logger.V(debugLevel).Enabled()
	if console := logger.V(consoleLevel); console.Enabled() {
		options.Log = func(script, node, line string) {
			console.Info(LogPrefix+"Console", "script", script, "node", node, "line", line)
		}
	}
	return options
}

func (*plugin) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return scores.Of(state, node.Node().Name)
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions {
	if p.normalize {
		return p
	}
	return nil
}

func (*plugin) NormalizeScore(_ context.Context, _ fwk.CycleState, _ *v1.Pod, list fwk.NodeScoreList) *fwk.Status {
	raw := make([]int64, len(list))
	for i := range list {
		raw[i] = list[i].Score
	}
	for i, score := range policy.NormalizeScore(raw) {
		list[i].Score = score
	}
	return nil
}

// PostBind only logs. What a new pod will use is estimated from the snapshot,
// which shows it from the moment that it is assumed.
func (*plugin) PostBind(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, node string) {
	klog.FromContext(ctx).V(debugLevel).Info(LogPrefix+"Bound", "pod", klog.KObj(pod), "node", node)
}

func (*plugin) SignPod(context.Context, *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return adapter.Unsignable("a script can read any field of the pod")
}
