// Package storageplugin is the framework plugin behind both storage policies.
package storageplugin

import (
	"context"
	"fmt"
	"slices"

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
	// Pods does the same for pods. It is nil if the policy has no inline volumes.
	Pods func([]*v1.Pod) Objects
	// ScoresEveryPod is set if even a pod without volumes gets scores.
	ScoresEveryPod bool
	// Annotations, unless nil, returns what the driver has to find on the pod in
	// order to make the reserved volumes.
	Annotations func(*v1.Pod, *Reservation) (map[string]string, error)
}

type plugin[S Snapshot[S, Objects], Objects any] struct {
	policy  Policy[S, Objects]
	tracker *tracker[S, Objects]
	attempt adapter.Slot[*attempt[S, Objects]]
	scores  adapter.Scores
	// annotations pass from Reserve to PreBind.
	annotations adapter.Slot[map[string]string]
}

// enabled holds the names of each scheduler's storage plugins.
var enabled adapter.PerScheduler[map[string]bool]

// claimScheduler fails for a second profile. It would have reservations of its own, and
// promise the space that the first has promised already.
func claimScheduler(ctx context.Context, h fwk.Handle, name string) error {
	names, _ := enabled.Get(ctx, h, func() (map[string]bool, error) { return map[string]bool{}, nil })
	if names[name] {
		return fmt.Errorf("%s is enabled in two profiles, which could promise the same space twice: keep it in one", name)
	}
	names[name] = true // A scheduler builds its profiles one after the other.
	return nil
}

// New returns the plugin, which works in the background until ctx ends.
func New[S Snapshot[S, Objects], Objects any](ctx context.Context, policy Policy[S, Objects]) (fwk.Plugin, error) {
	if err := claimScheduler(ctx, policy.View.Handle, policy.Name); err != nil {
		return nil, err
	}
	t, err := startTracker(ctx, policy)
	if err != nil {
		return nil, err
	}
	p := &plugin[S, Objects]{
		policy: policy, tracker: t, attempt: adapter.Slot[*attempt[S, Objects]](policy.Name + "/evaluation"),
		scores: adapter.Scores(policy.Name + "/scores"), annotations: adapter.Slot[map[string]string](policy.Name + "/annotations"),
	}
	var complete interface {
		fwk.PreFilterPlugin
		fwk.FilterPlugin
		fwk.PreScorePlugin
		fwk.ScorePlugin
		fwk.ReservePlugin
		fwk.PreBindPlugin
		fwk.EnqueueExtensions
		fwk.SignPlugin
	} = p
	return complete, nil
}

func (p *plugin[S, Objects]) Name() string { return p.policy.Name }

func (p *plugin[S, Objects]) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	snap, err := p.snapshotFor(ctx, state, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	eval, err := p.policy.Evaluate(snap, pod)
	if err != nil {
		p.tracker.retryWhenBetter(pod, nil)
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	p.attempt.Write(state, newAttempt(p.tracker, snap, pod, eval))
	return nil, adapter.SkipUnless(eval.HasFilter())
}

// snapshotFor releases finished reservations without waiting for the tracker. One
// that outlived its pod would keep the space from the pod that preempted it.
func (p *plugin[S, Objects]) snapshotFor(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (S, error) {
	snap, err := p.policy.View.Snapshot(ctx, state)
	if err != nil || !slices.ContainsFunc(pod.Spec.Volumes, mayBeLocal) {
		return snap, err
	}
	p.tracker.releaseFinished()
	return p.policy.View.Mirror.Current(), nil
}

// PreFilterExtensions is nil without inline volumes, since no other kind comes and
// goes with its pod.
func (p *plugin[S, Objects]) PreFilterExtensions() fwk.PreFilterExtensions {
	if p.policy.Pods == nil {
		return nil
	}
	return adapter.Extensions(p.attempt)
}

// evaluationIn returns the cycle's attempt and its evaluation.
func (p *plugin[S, Objects]) evaluationIn(state fwk.CycleState) (*attempt[S, Objects], Evaluation, *fwk.Status) {
	a, status := p.attempt.Read(state)
	if !status.IsSuccess() {
		return nil, nil, status
	}
	eval, err := a.evaluation()
	return a, eval, fwk.AsStatus(err)
}

func (p *plugin[S, Objects]) Filter(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	a, eval, status := p.evaluationIn(state)
	if !status.IsSuccess() {
		return status
	}
	reason := eval.Filter(node.Node().Name)
	if !reason.Fits() {
		a.refused()
	}
	return adapter.Status(reason)
}

func (p *plugin[S, Objects]) PreScore(_ context.Context, state fwk.CycleState, _ *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	_, eval, status := p.evaluationIn(state)
	if !status.IsSuccess() {
		return status
	}
	if eval.HasScore() {
		p.scores.Compute(state, nodes, eval.Score)
	}
	return adapter.SkipUnless(eval.HasScore())
}

func (p *plugin[S, Objects]) Score(_ context.Context, state fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return p.scores.Of(state, node.Node().Name)
}

func (*plugin[S, Objects]) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (p *plugin[S, Objects]) Reserve(_ context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	_, eval, status := p.evaluationIn(state)
	if !status.IsSuccess() || !eval.HasFilter() {
		return status
	}
	reservation, err := eval.Reserve(node)
	if err != nil {
		return fwk.AsStatus(err)
	}
	p.tracker.hold(pod, reservation)
	return fwk.AsStatus(p.prepareAnnotations(state, pod, reservation))
}

func (p *plugin[S, Objects]) Unreserve(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	p.tracker.release(pod)
}
