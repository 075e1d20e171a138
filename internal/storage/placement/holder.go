package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Holder is what space is charged for. It has one charge at most.
type Holder struct {
	kind holderKind
	Key  types.NamespacedName
}

type holderKind uint8

const (
	ofClaim  holderKind = iota // until its volume is here
	ofPod                      // for all its inline volumes
	ofVolume                   // a PersistentVolume
	ofRecord                   // a driver's own record of a volume
	holderKinds
)

func volumeHolder(name string) Holder { return Holder{ofVolume, types.NamespacedName{Name: name}} }

// Record returns the holder for a driver's own record of a volume.
func Record(name string) Holder { return Holder{ofRecord, types.NamespacedName{Name: name}} }

func holderOf(pod types.NamespacedName, v volume.Volume) Holder {
	if v.Inline {
		return Holder{ofPod, pod}
	}
	return Holder{ofClaim, types.NamespacedName{Namespace: pod.Namespace, Name: v.Name}}
}

// currentCharge returns what the holder takes, or nil. It reads only the objects held
// now, which is why any sequence of updates equals a rebuild.
func (u *Update) currentCharge(h Holder) *Charge {
	switch {
	case h.kind == ofVolume:
		return u.chargeOfVolume(u.ledger.Volume(h.Key.Name))
	case h.kind == ofClaim:
		return u.chargeOfClaim(h)
	case h.kind == ofRecord || u.ledger.arrived(h):
		return u.ledger.Charge(h) // It was given, not worked out.
	default:
		return u.ledger.reservedFor(h)
	}
}

func (u *Update) chargeOfVolume(pv *v1.PersistentVolume) *Charge {
	if pv == nil || u.policy.Volume == nil {
		return nil
	}
	return u.policy.Volume(pv)
}

func (u *Update) chargeOfClaim(h Holder) *Charge {
	if _, made := u.ledger.VolumeFor(h.Key); made || u.ledger.arrived(h) {
		return nil
	}
	if c := u.ledger.reservedFor(h); c != nil {
		return c
	}
	claim := u.ledger.Claim(h.Key)
	if claim == nil || claims.SelectedNode(claim) == "" || claim.Status.Phase == v1.ClaimLost {
		return nil
	}
	c := &Charge{Node: claims.SelectedNode(claim), Volumes: u.policy.Claim(claim)}
	if claims.Bound(claim) {
		c.Stage = Awaited
	}
	return c
}

// reservation returns the one that counts for a holder, or nil. Of the pods that
// share a claim, that is the first by name.
func (l *Ledger) reservation(h Holder) *volume.Reservation {
	if pod, ok := firstKey(l.reservers.Members(h)); ok {
		return l.reservations.At(pod)
	}
	return nil
}

func (l *Ledger) reservedFor(h Holder) *Charge {
	r := l.reservation(h)
	if r == nil {
		return nil
	}
	c := &Charge{Node: r.Node}
	for _, v := range r.Volumes {
		if holderOf(r.Pod, v) == h {
			c.Volumes = append(c.Volumes, NewDemand(v))
		}
	}
	return c
}

// arrived reports whether the holder needs no reservation any more: the claim is bound
// and its volume is here with its pool, or the pod is on a node.
func (l *Ledger) arrived(h Holder) bool {
	if h.kind == ofClaim {
		claim := l.Claim(h.Key)
		return claim != nil && claims.Bound(claim) && l.Volume(claim.Spec.VolumeName) != nil && !l.unplaced.At(claim.Spec.VolumeName)
	}
	c := l.Charge(h)
	return c != nil && c.Stage == Existing
}

// checkSpent notes whether all that the pod's reservation holds space for has arrived.
func (u *Update) checkSpent(pod types.NamespacedName) {
	awaited := func(v volume.Volume) bool { return !u.ledger.arrived(holderOf(pod, v)) }
	if r := u.ledger.reservations.At(pod); r != nil && !slices.ContainsFunc(r.Volumes, awaited) {
		u.ledger.spent.Set(u.batch, pod, r)
	} else {
		u.ledger.spent.Delete(u.batch, pod)
	}
}

// A filing is a charge, and the inventories that list it.
type filing struct {
	charge *Charge
	scopes []scope
}

// setCharge replaces the holder's charge. A nil one removes it.
func (u *Update) setCharge(h Holder, c *Charge) {
	l, b := u.ledger, u.batch
	for _, s := range l.charges[h.kind].At(h.Key).scopes {
		l.inventories.edit(b, s, func(inv *contents) { inv.charges.Delete(b, h) })
	}
	if c == nil {
		l.charges[h.kind].Delete(b, h.Key)
		return
	}
	scopes := l.appendScopes(nil, u.policy, c)
	for _, s := range scopes {
		l.inventories.edit(b, s, func(inv *contents) { inv.charges.Set(b, h, c) })
	}
	l.charges[h.kind].Set(b, h.Key, filing{c, scopes})
}

// appendScopes adds, once each, the inventories that the charge's volumes may be in.
func (l *Ledger) appendScopes(scopes []scope, policy Policy, c *Charge) []scope {
	add := func(s scope) {
		if !slices.Contains(scopes, s) {
			scopes = append(scopes, s)
		}
	}
	add(scope{nodeScope, c.Node})
	for i := range c.Volumes {
		switch d := &c.Volumes[i]; {
		case d.Kind == volume.KindAvailableVolume:
			add(scope{poolScope, d.Pool})
		case !d.inTopology() || policy.Topology == nil:
		case d.Pool != "":
			add(scope{poolScope, d.Pool})
			if topology, ok := policy.Topology(d.Pool); ok {
				add(scope{topologyScope, topology})
			}
		default:
			if node := l.inventories.at(scope{nodeScope, c.Node}); node != nil {
				for _, id := range node.topologies {
					add(l.inventories.byID.At(id).scope)
				}
			}
		}
	}
	return scopes
}
