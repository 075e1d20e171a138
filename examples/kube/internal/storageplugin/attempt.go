package storageplugin

import (
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
)

// An attempt is one cycle's view of a pod's volumes. The scheduler derives others
// from it, with nominated pods added or victims removed.
type attempt[S Snapshot[S, Objects], Objects any] struct {
	tracker  *tracker[S, Objects]
	pod      *v1.Pod
	snapshot S
	// evaluation is computed on first use, since many victims may leave between two
	// filter runs.
	evaluation func() (Evaluation, error)
	// refused asks for a retry. Derived attempts share it, and it acts only once.
	refused func()
}

func newAttempt[S Snapshot[S, Objects], Objects any](t *tracker[S, Objects], snapshot S, pod *v1.Pod, eval Evaluation) *attempt[S, Objects] {
	return &attempt[S, Objects]{
		tracker: t, pod: pod, snapshot: snapshot,
		refused:    sync.OnceFunc(func() { t.retryWhenBetter(pod, eval) }),
		evaluation: func() (Evaluation, error) { return eval, nil },
	}
}

// WithPod counts the inline volumes of a pod that may come to the node.
func (a *attempt[S, Objects]) WithPod(pod *v1.Pod, node string) *attempt[S, Objects] {
	if !hasInlineVolume(pod) {
		return a
	}
	placed := *pod
	placed.Spec.NodeName = node
	return a.on(a.snapshot.With(a.tracker.policy.Pods([]*v1.Pod{&placed})))
}

// WithoutPod frees the pod's inline volumes. Its claims outlive it.
func (a *attempt[S, Objects]) WithoutPod(pod *v1.Pod, _ string) *attempt[S, Objects] {
	if !hasInlineVolume(pod) {
		return a
	}
	snapshot := a.snapshot.Without(a.tracker.policy.Pods([]*v1.Pod{pod}))
	// A reservation that still waits for a claim would take over the freed space.
	if r := a.tracker.reservationOf(pod); r != nil {
		snapshot = snapshot.With(a.tracker.policy.Reservations([]*Reservation{claimsOnly(r)}))
	}
	return a.on(snapshot)
}

func (a *attempt[S, Objects]) on(snapshot S) *attempt[S, Objects] {
	derived := *a
	derived.snapshot = snapshot
	derived.evaluation = sync.OnceValues(func() (Evaluation, error) { return a.tracker.policy.Evaluate(snapshot, a.pod) })
	return &derived
}

func hasInlineVolume(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.CSI != nil })
}
