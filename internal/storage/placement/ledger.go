package placement

import (
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Ledger holds pools, and the objects that are charged to them. It forks by
// assignment, and changes only through [Ledger.Update]. The zero Ledger is empty.
type Ledger struct {
	inventories inventories
	nodes       nodeset.Directory
	// inventoryByRow has the ID of each node's inventory.
	inventoryByRow immutable.Vector[int32]

	classes        immutable.Map[string, *storagev1.StorageClass]
	claims         immutable.Map[types.NamespacedName, *v1.PersistentVolumeClaim]
	claimsByVolume immutable.Groups[string, types.NamespacedName]
	volumes        immutable.Map[string, *v1.PersistentVolume]
	// unplaced names the volumes of [Policy.Unplaced].
	unplaced immutable.Map[string, bool]
	// volumesByClaim lists the volumes that have a charge, by their claimRef.
	volumesByClaim immutable.Groups[types.NamespacedName, string]

	reservations, spent immutable.Map[types.NamespacedName, *volume.Reservation]
	// reservers lists the pods whose reservations name each holder.
	reservers immutable.Groups[Holder, types.NamespacedName]
	// charges holds each holder's charge, by its kind and key.
	charges [holderKinds]immutable.Map[types.NamespacedName, filing]
}

// Claim returns the claim, or nil.
func (l *Ledger) Claim(key types.NamespacedName) *v1.PersistentVolumeClaim { return l.claims.At(key) }

// HasVolumes reports whether there is any PersistentVolume.
func (l *Ledger) HasVolumes() bool { return l.volumes.Len() > 0 }

// Volume returns the volume, or nil.
func (l *Ledger) Volume(name string) *v1.PersistentVolume { return l.volumes.At(name) }

// Class returns the class, or nil.
func (l *Ledger) Class(name string) *storagev1.StorageClass { return l.classes.At(name) }

// Charge returns the holder's charge, or nil.
func (l *Ledger) Charge(h Holder) *Charge { return l.charges[h.kind].At(h.Key).charge }

// HeldForAnother reports whether an Available volume is reserved for another claim than this.
func (l *Ledger) HeldForAnother(availableVolume string, claim types.NamespacedName) bool {
	if inv := l.inventories.at(scope{poolScope, availableVolume}); inv != nil {
		for h := range inv.charges.Keys() {
			if h.Key != claim {
				return true
			}
		}
	}
	return false
}

// Reported reports whether the node has a report of its own pools.
func (l *Ledger) Reported(node string) bool {
	inv := l.inventories.at(scope{nodeScope, node})
	return inv != nil && inv.reported
}

// Spent returns the reservations that hold nothing any more, by pod.
func (l *Ledger) Spent() []*volume.Reservation {
	return slices.SortedFunc(l.spent.Values(), func(a, b *volume.Reservation) int { return object.CompareKeys(a.Pod, b.Pod) })
}

// ClaimOf returns the key of the claim that the volume is bound to, whichever of
// the two says so.
func (l *Ledger) ClaimOf(pv *v1.PersistentVolume) (key types.NamespacedName, ok bool) {
	if pv.Spec.ClaimRef != nil {
		return claims.Ref(pv), true
	}
	return firstKey(l.claimsByVolume.Members(pv.Name))
}

// VolumeFor returns the holder of a charged volume that was made for the claim, rather
// than for an earlier one of its name. Of several, the first by name counts.
func (l *Ledger) VolumeFor(claim types.NamespacedName) (h Holder, ok bool) {
	for name := range l.volumesByClaim.Members(claim) {
		if claims.MadeFor(l.Volume(name), l.Claim(claim)) && (!ok || name < h.Key.Name) {
			h, ok = volumeHolder(name), true
		}
	}
	return h, ok
}

// ClassOf returns the claim's class, or nil if it names none.
func (l *Ledger) ClassOf(claim *v1.PersistentVolumeClaim) (*storagev1.StorageClass, error) {
	name := claims.ClassName(claim)
	if name == "" {
		return nil, nil
	}
	if class := l.Class(name); class != nil {
		return class, nil
	}
	return nil, fmt.Errorf("%w: StorageClass %q, of claim %q", volume.ErrMissingObject, name, claim.Name)
}

// ClaimsOf returns the pod's distinct claims in the order of its volumes, those of
// generic ephemeral volumes included.
func (l *Ledger) ClaimsOf(pod *v1.Pod) ([]*v1.PersistentVolumeClaim, error) {
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", volume.ErrInvalidPod)
	}
	var found []*v1.PersistentVolumeClaim
	seen := map[string]bool{}
	for i := range pod.Spec.Volumes {
		name, ok := claims.NameOf(pod, &pod.Spec.Volumes[i])
		if !ok || seen[name] {
			continue
		}
		claim := l.Claim(types.NamespacedName{Namespace: pod.Namespace, Name: name})
		if claim == nil {
			return nil, fmt.Errorf("%w: PersistentVolumeClaim %q", volume.ErrMissingObject, name)
		}
		seen[name], found = true, append(found, claim)
	}
	return found, nil
}

func firstKey(keys iter.Seq[types.NamespacedName]) (first types.NamespacedName, ok bool) {
	for key := range keys {
		if !ok || object.CompareKeys(key, first) < 0 {
			first, ok = key, true
		}
	}
	return first, ok
}
