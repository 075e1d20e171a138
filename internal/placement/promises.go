package placement

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A holder is what space is promised to, and so what is charged at most once:
// a claim, or all the inline volumes of a pod.
type holder struct {
	types.NamespacedName
	inline bool
}

func holderOf(pod types.NamespacedName, v Volume) holder {
	if v.Inline {
		return holder{pod, true}
	}
	return holder{NamespacedName: types.NamespacedName{Namespace: pod.Namespace, Name: v.Name}}
}

// promises tracks the space that is spoken for but has no volume yet.
type promises struct {
	reservations immutable.Map[types.NamespacedName, *Reservation]
	reservers    immutable.Groups[holder, types.NamespacedName]

	// A holder in flight is in one of these. Reserved ones are charged to the
	// inventory. Selected ones wait for an evaluation, because their pools
	// depend on classes and options.
	reserved immutable.Map[holder, *Reservation]
	selected immutable.Map[types.NamespacedName, *v1.PersistentVolumeClaim]
}

func (l *Ledger) replaceReservation(b *immutable.Batch, pod types.NamespacedName, r *Reservation) {
	if old := l.reservations.At(pod); old != nil {
		for _, v := range old.Volumes {
			l.reservers.Remove(b, holderOf(pod, v), pod)
			l.review(b, holderOf(pod, v))
		}
		l.reservations.Delete(b, pod)
	}
	if r != nil {
		l.reservations.Set(b, pod, r)
		for _, v := range r.Volumes {
			l.reservers.Add(b, holderOf(pod, v), pod)
			l.review(b, holderOf(pod, v))
		}
	}
}

// review decides anew what a holder is charged for. It reads only the objects
// held now, which is why any sequence of updates equals a rebuild.
func (l *Ledger) review(b *immutable.Batch, h holder) {
	l.waive(b, h)
	if l.landed(h) || !h.inline && l.UseFor(h.NamespacedName) != nil {
		return
	}
	if pod, ok := firstKey(l.reservers.Members(h)); ok {
		r := l.reservations.At(pod)
		l.reserved.Set(b, h, r)
		l.chargeReservation(b, promise, r, h)
		return
	}
	claim := l.claims.At(h.NamespacedName)
	if !h.inline && claim != nil && SelectedNode(claim) != "" && claim.Status.Phase != v1.ClaimLost {
		l.selected.Set(b, h.NamespacedName, claim)
	}
}

func (l *Ledger) waive(b *immutable.Batch, h holder) {
	if r := l.reserved.At(h); r != nil {
		l.reserved.Delete(b, h)
		l.chargeReservation(b, refund, r, h)
	} else if !h.inline {
		l.selected.Delete(b, h.NamespacedName)
	}
}

func (l *Ledger) chargeReservation(b *immutable.Batch, c charge, r *Reservation, h holder) {
	for _, v := range r.Volumes {
		if holderOf(r.Pod, v) == h {
			l.charge(b, c, r.Node, v)
		}
	}
}

// landed reports whether the holder needs no promise any more: the claim is bound
// and its volume is here, or the pod is on a node.
func (l *Ledger) landed(h holder) bool {
	if h.inline {
		return l.pods.Find(h.NamespacedName) != nil
	}
	claim := l.claims.At(h.NamespacedName)
	return claim != nil && Bound(claim) && l.Volume(claim.Spec.VolumeName) != nil
}

// UseFor returns the charge for a volume that was made for the claim, rather than for
// an earlier one of its name, or nil. Of several volumes, the first by name counts.
func (l *Ledger) UseFor(claim types.NamespacedName) *Use {
	var first storedVolume
	for name := range l.usesByClaim.Members(claim) {
		if v := l.volumes.At(name); MadeFor(v.PersistentVolume, l.claims.At(claim)) && (first.use == nil || name < first.Name) {
			first = v
		}
	}
	return first.use
}

// Spent returns the reservations of which every volume has landed, by pod.
func (l *Ledger) Spent() []*Reservation {
	var spent []*Reservation
	for _, r := range l.reservations.All() {
		if !slices.ContainsFunc(r.Volumes, func(v Volume) bool { return !l.landed(holderOf(r.Pod, v)) }) {
			spent = append(spent, r)
		}
	}
	slices.SortFunc(spent, func(a, b *Reservation) int { return object.CompareKeys(a.Pod, b.Pod) })
	return spent
}

func firstKey(keys iter.Seq[types.NamespacedName]) (first types.NamespacedName, ok bool) {
	for key := range keys {
		if !ok || object.CompareKeys(key, first) < 0 {
			first, ok = key, true
		}
	}
	return first, ok
}
