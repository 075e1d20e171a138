package storageplugin

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A holder is a pod, and the reservation that the mirror has for it.
type holder struct {
	pod         *v1.Pod
	reservation *Reservation
}

func keyOf(pod *v1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

func isInline(v volume.Volume) bool { return v.Inline }

// claimsOnly returns the part of a reservation that can outlive its pod.
func claimsOnly(r *Reservation) *Reservation {
	return &Reservation{Pod: r.Pod, Node: r.Node, Volumes: slices.DeleteFunc(slices.Clone(r.Volumes), isInline)}
}

func (t *tracker[S, Objects]) hold(pod *v1.Pod, reservation *Reservation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, pod.UID)
	t.holdLocked(pod, reservation)
}

func (t *tracker[S, Objects]) holdLocked(pod *v1.Pod, reservation *Reservation) {
	t.holders[keyOf(pod)] = holder{pod, reservation}
	t.policy.View.Mirror.Update(func(s S) S { return s.With(t.policy.Reservations([]*Reservation{reservation})) })
}

// reservationOf returns nil if the pod holds none.
func (t *tracker[S, Objects]) reservationOf(pod *v1.Pod) *Reservation {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h, holds := t.holders[keyOf(pod)]; holds && h.pod.UID == pod.UID {
		return h.reservation
	}
	return nil
}

// release leaves alone the reservation of a later pod with the same name.
func (t *tracker[S, Objects]) release(pod *v1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h, holds := t.holders[keyOf(pod)]; holds && h.pod.UID == pod.UID {
		t.releaseLocked([]*Reservation{h.reservation})
	}
}

func (t *tracker[S, Objects]) releaseLocked(reservations []*Reservation) {
	for _, r := range reservations {
		delete(t.holders, r.Pod)
	}
	t.policy.View.Mirror.Update(func(s S) S { return s.Without(t.policy.Reservations(reservations)) })
}

// releaseFinished releases the inline volumes of the pods that are gone, and the
// reservations that are spent. Cycles call it too.
func (t *tracker[S, Objects]) releaseFinished() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, h := range t.holders {
		if slices.ContainsFunc(h.reservation.Volumes, isInline) && t.latest(h.pod) == nil {
			t.holdLocked(h.pod, claimsOnly(h.reservation))
		}
	}
	if spent := t.policy.View.Mirror.Current().SpentReservations(); len(spent) > 0 {
		t.releaseLocked(spent)
	}
}

// podDeleted releases all that a bound pod holds. The claims of an unbound one wait
// for Unreserve, since VolumeBinding may yet ask for their volumes.
func (t *tracker[S, Objects]) podDeleted(object any) {
	// After a gap in the watch the pod may have been bound, and no Unreserve comes.
	tombstone, missed := object.(cache.DeletedFinalStateUnknown)
	if missed {
		object = tombstone.Obj
	}
	if pod, ok := object.(*v1.Pod); ok && (missed || pod.Spec.NodeName != "") {
		t.release(pod)
	}
	t.nudge()
}

// podUpdated notices a pod that was replaced during a gap in the watch.
func (t *tracker[S, Objects]) podUpdated(before, after any) {
	if old := before.(*v1.Pod); old.UID != after.(*v1.Pod).UID {
		t.release(old)
	}
}
