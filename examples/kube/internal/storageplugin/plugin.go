// Package storageplugin is the framework plugin behind both storage policies.
package storageplugin

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Both policies use the same types for these.
type (
	// Reason is a verdict on a node.
	Reason = localstorage.Reason
	// Reservation is the space promised to a pod.
	Reservation = localstorage.Reservation
)

// Snapshot is what both policies' snapshots are.
type Snapshot[S, Objects any] interface {
	mirror.Snapshot[S, Objects]
	SpentReservations() []*Reservation
}

// Evaluation is what both policies' evaluations are.
type Evaluation interface {
	HasFilter() bool
	HasScore() bool
	Filter(node string) Reason
	Feasible() []string
	Score(nodes []string) []int64
	Reserve(node string) (*Reservation, error)
}

// A Policy is what tells one storage plugin from the other.
type Policy[S Snapshot[S, Objects], Objects any] struct {
	Name     string
	View     *adapter.View[S, Objects]
	Evaluate func(S, *v1.Pod) (Evaluation, error)
	// Reservations puts reservations in their field.
	Reservations func([]*Reservation) Objects
	// ScoresEveryPod is set if even a pod without volumes gets scores.
	ScoresEveryPod bool
}

type plugin[S Snapshot[S, Objects], Objects any] struct {
	policy  Policy[S, Objects]
	tracker *tracker[S, Objects]
	attempt adapter.Slot[*attempt]
	scores  adapter.Scores
}

// An attempt is one cycle's evaluation.
type attempt struct {
	Evaluation
	firstRefusal sync.Once
}

// New returns the plugin, which works in the background until ctx ends.
func New[S Snapshot[S, Objects], Objects any](ctx context.Context, policy Policy[S, Objects]) (fwk.Plugin, error) {
	t, err := startTracker(ctx, policy)
	if err != nil {
		return nil, err
	}
	var p interface {
		fwk.PreFilterPlugin
		fwk.FilterPlugin
		fwk.PreScorePlugin
		fwk.ScorePlugin
		fwk.ReservePlugin
		fwk.EnqueueExtensions
		fwk.SignPlugin
	} = &plugin[S, Objects]{policy, t, adapter.Slot[*attempt](policy.Name + "/evaluation"), adapter.Scores(policy.Name + "/scores")}
	return p, nil
}

func (p *plugin[S, Objects]) Name() string { return p.policy.Name }

func (p *plugin[S, Objects]) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	snap, err := p.policy.View.Snapshot(ctx, state)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	eval, err := p.policy.Evaluate(snap, pod)
	if err != nil {
		p.tracker.retryWhenBetter(pod, nil)
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	p.attempt.Write(state, &attempt{Evaluation: eval})
	return nil, adapter.SkipUnless(eval.HasFilter())
}

// PreFilterExtensions is nil, because preemption frees no volume.
func (*plugin[S, Objects]) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (p *plugin[S, Objects]) Filter(_ context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	a, status := p.attempt.Read(state)
	if !status.IsSuccess() {
		return status
	}
	reason := a.Filter(node.Node().Name)
	if !reason.Fits() {
		a.firstRefusal.Do(func() { p.tracker.retryWhenBetter(pod, a.Evaluation) })
	}
	return adapter.Status(reason)
}

func (p *plugin[S, Objects]) PreScore(_ context.Context, state fwk.CycleState, _ *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	a, status := p.attempt.Read(state)
	if !status.IsSuccess() {
		return status
	}
	if a.HasScore() {
		p.scores.Compute(state, nodes, a.Score)
	}
	return adapter.SkipUnless(a.HasScore())
}

func (p *plugin[S, Objects]) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return p.scores.Of(state, node.Node().Name)
}

func (*plugin[S, Objects]) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (p *plugin[S, Objects]) Reserve(_ context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	a, status := p.attempt.Read(state)
	if !status.IsSuccess() || !a.HasFilter() {
		return status
	}
	reservation, err := a.Reserve(node)
	if err != nil {
		return fwk.AsStatus(err)
	}
	p.tracker.hold(pod, reservation)
	return nil
}

func (p *plugin[S, Objects]) Unreserve(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	p.tracker.release(pod)
}
