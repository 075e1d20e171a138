package placement

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Policy says what objects take from the pools. When an answer changes for a reason
// that the ledger cannot see, the policy calls one of [Update]'s Recompute methods.
type Policy struct {
	// Claim returns what provisioning a claim on its selected node takes.
	Claim func(*v1.PersistentVolumeClaim) []Demand
	// Volume, if set, returns the charge for a volume that no report has subtracted, or nil.
	Volume func(*v1.PersistentVolume) *Charge
	// Unplaced, if set, reports whether a volume does not say yet which pool it is in.
	// Its claim is then still charged as if the volume had not arrived.
	Unplaced func(*v1.PersistentVolume) bool
	// Topology, if set, returns the topology that has the pool of this name.
	Topology func(pool string) (topology string, ok bool)
}

// An Update is one set of changes to a ledger. They may be made in any order, because
// the charges that they affect are recomputed only at its end.
type Update struct {
	ledger      *Ledger
	batch       *immutable.Batch
	policy      Policy
	stale       map[Holder]bool
	staleScopes map[scope]bool
}

// Update makes changes to the ledger, which its forks do not see.
func (l *Ledger) Update(b *immutable.Batch, policy Policy, change func(*Update)) {
	u := &Update{l, b, policy, map[Holder]bool{}, map[scope]bool{}}
	change(u)
	for s := range u.staleScopes {
		if inv := l.inventories.at(s); inv != nil {
			for h := range inv.charges.Keys() {
				u.stale[h] = true
			}
		}
	}
	for h := range u.stale {
		u.setCharge(h, u.currentCharge(h))
		for pod := range l.reservers.Members(h) {
			u.checkSpent(pod)
		}
	}
}

// RecomputeNode recomputes the charges that are made on a node.
func (u *Update) RecomputeNode(node string) { u.staleScopes[scope{nodeScope, node}] = true }

// RecomputePool recomputes the charges that name a pool of a topology.
func (u *Update) RecomputePool(pool string) { u.staleScopes[scope{poolScope, pool}] = true }

// RecomputeClaims recomputes the charges of all claims in flight.
func (u *Update) RecomputeClaims() {
	for key := range u.ledger.charges[ofClaim].Keys() {
		u.stale[Holder{ofClaim, key}] = true
	}
}

// Objects are the kinds that every storage policy reads.
type Objects struct {
	Nodes        []*v1.Node
	Claims       []*v1.PersistentVolumeClaim
	Volumes      []*v1.PersistentVolume
	Classes      []*storagev1.StorageClass
	Reservations []*volume.Reservation
}

// Put adds or replaces the objects.
func (u *Update) Put(objects Objects) {
	l, b := u.ledger, u.batch
	l.nodes.Put(b, objects.Nodes)
	for node := range object.NonNil(objects.Nodes) {
		if row := l.nodes.Row(node.Name); l.inventoryByRow.At(row) == 0 {
			id := l.inventories.edit(b, scope{nodeScope, node.Name}, func(inv *contents) { inv.users = 1 })
			l.inventoryByRow.Set(b, row, id)
		}
	}
	for class := range object.NonNil(objects.Classes) {
		l.classes.Set(b, class.Name, class)
	}
	if len(objects.Classes) > 0 {
		u.RecomputeClaims()
	}
	for pv := range object.NonNil(objects.Volumes) {
		u.replaceVolume(pv.Name, pv)
	}
	for claim := range object.NonNil(objects.Claims) {
		u.replaceClaim(object.Key(claim), claim)
	}
	for r := range object.NonNil(objects.Reservations) {
		u.replaceReservation(r.Pod, r)
	}
}

// Delete removes the objects of these names.
func (u *Update) Delete(objects Objects) {
	l, b := u.ledger, u.batch
	for node := range object.NonNil(objects.Nodes) {
		if row := l.nodes.Row(node.Name); l.inventoryByRow.At(row) != 0 {
			l.inventories.edit(b, scope{nodeScope, node.Name}, func(inv *contents) { inv.users = 0 })
			l.inventoryByRow.Set(b, row, 0)
		}
	}
	l.nodes.Delete(b, objects.Nodes)
	for class := range object.NonNil(objects.Classes) {
		l.classes.Delete(b, class.Name)
	}
	if len(objects.Classes) > 0 {
		u.RecomputeClaims()
	}
	for pv := range object.NonNil(objects.Volumes) {
		u.replaceVolume(pv.Name, nil)
	}
	for claim := range object.NonNil(objects.Claims) {
		u.replaceClaim(object.Key(claim), nil)
	}
	for r := range object.NonNil(objects.Reservations) {
		u.replaceReservation(r.Pod, nil)
	}
}

func (u *Update) replaceClaim(key types.NamespacedName, claim *v1.PersistentVolumeClaim) {
	l, b := u.ledger, u.batch
	u.stale[Holder{ofClaim, key}] = true
	if old := l.Claim(key); old != nil {
		l.claimsByVolume.Remove(b, old.Spec.VolumeName, key)
	}
	if claim == nil {
		l.claims.Delete(b, key)
		return
	}
	l.claims.Set(b, key, claim)
	if claim.Spec.VolumeName != "" {
		l.claimsByVolume.Add(b, claim.Spec.VolumeName, key)
	}
}

func (u *Update) replaceVolume(name string, pv *v1.PersistentVolume) {
	l, b := u.ledger, u.batch
	for claim := range l.claimsByVolume.Members(name) {
		u.stale[Holder{ofClaim, claim}] = true
	}
	if old := l.Volume(name); old != nil && old.Spec.ClaimRef != nil {
		l.volumesByClaim.Remove(b, claims.Ref(old), name)
		u.stale[Holder{ofClaim, claims.Ref(old)}] = true
	}
	c := u.chargeOfVolume(pv)
	u.setCharge(volumeHolder(name), c)
	if pv != nil && u.policy.Unplaced != nil && u.policy.Unplaced(pv) {
		l.unplaced.Set(b, name, true)
	} else {
		l.unplaced.Delete(b, name)
	}
	if pv == nil {
		l.volumes.Delete(b, name)
		return
	}
	l.volumes.Set(b, name, pv)
	if c != nil && pv.Spec.ClaimRef != nil {
		l.volumesByClaim.Add(b, claims.Ref(pv), name)
		u.stale[Holder{ofClaim, claims.Ref(pv)}] = true
	}
}

func (u *Update) replaceReservation(pod types.NamespacedName, r *volume.Reservation) {
	l, b := u.ledger, u.batch
	if old := l.reservations.At(pod); old != nil {
		l.reservations.Delete(b, pod)
		for _, v := range old.Volumes {
			l.reservers.Remove(b, holderOf(pod, v), pod)
			u.stale[holderOf(pod, v)] = true
		}
	}
	if r != nil {
		l.reservations.Set(b, pod, r)
		for _, v := range r.Volumes {
			l.reservers.Add(b, holderOf(pod, v), pod)
			u.stale[holderOf(pod, v)] = true
		}
	}
	u.checkSpent(pod)
}

// SetRecord charges for a driver's record of a volume. A nil charge removes it.
func (u *Update) SetRecord(name string, c *Charge) { u.setCharge(Record(name), c) }

// PutPod puts a pod on a node, where its inline volumes take their space. They then
// no longer need its reservation.
func (u *Update) PutPod(pod types.NamespacedName, node string, inline []Demand) {
	u.setCharge(Holder{ofPod, pod}, &Charge{Node: node, Volumes: inline, Stage: Existing})
	u.checkSpent(pod)
}

// DeletePod undoes [Update.PutPod].
func (u *Update) DeletePod(pod types.NamespacedName) {
	if h := (Holder{ofPod, pod}); u.ledger.arrived(h) {
		u.setCharge(h, nil)
		u.stale[h] = true
	}
}

// DeletePodsOn removes every pod on the node.
func (u *Update) DeletePodsOn(node string) {
	if inv := u.ledger.inventories.at(scope{nodeScope, node}); inv != nil {
		for _, h := range slices.Collect(inv.charges.Keys()) {
			if h.kind == ofPod {
				u.DeletePod(h.Key)
			}
		}
	}
}

// PutReport replaces the node's own pools. It keeps the slice.
func (u *Update) PutReport(node string, pools []Pool) {
	u.setPools(scope{nodeScope, node}, pools, true)
}

// DeleteReport leaves the node without pools of its own.
func (u *Update) DeleteReport(node string) { u.setPools(scope{nodeScope, node}, nil, false) }

// SetTopology replaces the pools of a topology. It keeps the slice.
func (u *Update) SetTopology(topology string, pools []Pool) {
	u.setPools(scope{topologyScope, topology}, pools, len(pools) > 0)
}

func (u *Update) setPools(s scope, pools []Pool, reported bool) {
	order := func(a, b Pool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) }
	slices.SortFunc(pools, order)
	pools = slices.CompactFunc(pools, func(a, b Pool) bool { return order(a, b) == 0 })
	sharers := map[string]int{}
	for i := range pools {
		sharers[pools[i].Backing]++
	}
	u.ledger.inventories.edit(u.batch, s, func(inv *contents) {
		for i := range pools {
			p := &pools[i]
			p.Shared = p.Backing != "" && sharers[p.Backing] > 1
			p.key, p.room, p.topology = keyOf(p.Kind, p.Group), p.Capacity, inv.id
		}
		inv.reports, inv.reported = pools, reported
	})
}

// Link lets the node reach the pools of a topology, which it must not reach yet.
func (u *Update) Link(node, topology string) {
	x := &u.ledger.inventories
	id := x.edit(u.batch, scope{topologyScope, topology}, func(inv *contents) { inv.users++ })
	x.edit(u.batch, scope{nodeScope, node}, func(inv *contents) { inv.topologies = append(slices.Clip(inv.topologies), id) })
	u.RecomputeNode(node)
}

// Unlink undoes [Update.Link].
func (u *Update) Unlink(node, topology string) {
	x := &u.ledger.inventories
	id := x.edit(u.batch, scope{topologyScope, topology}, func(inv *contents) { inv.users-- })
	x.edit(u.batch, scope{nodeScope, node}, func(inv *contents) {
		inv.topologies = slices.DeleteFunc(slices.Clone(inv.topologies), func(other int32) bool { return other == id })
	})
	u.RecomputeNode(node)
}
