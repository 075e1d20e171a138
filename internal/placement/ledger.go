package placement

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
)

// Objects are the kinds that every storage policy reads.
type Objects struct {
	Nodes        []*v1.Node
	Claims       []*v1.PersistentVolumeClaim
	Volumes      []*v1.PersistentVolume
	Classes      []*storagev1.StorageClass
	Reservations []*Reservation
}

// A Ledger is an inventory together with the objects that are charged to it.
// It forks by assignment. The zero Ledger is empty.
type Ledger struct {
	Inventory
	nodes   nodeset.Directory
	base    func() layout
	classes immutable.Map[string, *storagev1.StorageClass]

	claims         immutable.Map[types.NamespacedName, *v1.PersistentVolumeClaim]
	claimsByVolume immutable.Groups[string, types.NamespacedName]

	volumes immutable.Map[string, storedVolume]
	// usesByClaim lists the volumes that are charged as existing, by claimRef.
	usesByClaim immutable.Groups[types.NamespacedName, string]

	pods podindex.Index[[]Volume] // with their inline volumes

	promises
}

type storedVolume struct {
	*v1.PersistentVolume
	use *Use
}

// A Use is the space that an existing volume takes.
type Use struct {
	Node string
	Volume
}

// Put adds or replaces the objects. useOf says what a volume takes from a pool
// whose report is not net of it, and otherwise returns nil. Put must be the
// batch's last write to the ledger.
func (l *Ledger) Put(b *immutable.Batch, objects Objects, useOf func(*v1.PersistentVolume) *Use) {
	nodesChanged := l.nodes.Put(b, objects.Nodes)
	for node := range object.NonNil(objects.Nodes) {
		if s := l.sites.At(node.Name); s == nil || !s.exists {
			l.editSite(b, node.Name, func(s *site) { s.exists = true })
		}
	}
	for class := range object.NonNil(objects.Classes) {
		l.classes.Set(b, class.Name, class)
	}
	for volume := range object.NonNil(objects.Volumes) {
		l.replaceVolume(b, volume.Name, storedVolume{volume, useOf(volume)})
	}
	for claim := range object.NonNil(objects.Claims) {
		l.replaceClaim(b, object.Key(claim), claim)
	}
	for r := range object.NonNil(objects.Reservations) {
		l.replaceReservation(b, r.Pod, r)
	}
	l.rebase(nodesChanged)
}

// Delete removes the objects of these names. It must be the batch's last write to
// the ledger.
func (l *Ledger) Delete(b *immutable.Batch, objects Objects) {
	l.nodes.Delete(b, objects.Nodes)
	for node := range object.NonNil(objects.Nodes) {
		l.editSite(b, node.Name, func(s *site) { s.exists = false })
	}
	for class := range object.NonNil(objects.Classes) {
		l.classes.Delete(b, class.Name)
	}
	for volume := range object.NonNil(objects.Volumes) {
		l.replaceVolume(b, volume.Name, storedVolume{})
	}
	for claim := range object.NonNil(objects.Claims) {
		l.replaceClaim(b, object.Key(claim), nil)
	}
	for r := range object.NonNil(objects.Reservations) {
		l.replaceReservation(b, r.Pod, nil)
	}
	l.rebase(len(objects.Nodes) > 0)
}

// Claim returns the claim, or nil.
func (l *Ledger) Claim(key types.NamespacedName) *v1.PersistentVolumeClaim { return l.claims.At(key) }

// Volume returns the volume, or nil.
func (l *Ledger) Volume(name string) *v1.PersistentVolume { return l.volumes.At(name).PersistentVolume }

// Class returns the class, or nil.
func (l *Ledger) Class(name string) *storagev1.StorageClass { return l.classes.At(name) }

// ClaimOf returns the key of the claim that the volume is bound to, whichever of
// the two says so.
func (l *Ledger) ClaimOf(volume *v1.PersistentVolume) (key types.NamespacedName, ok bool) {
	if key, ok = claimRef(volume); ok {
		return key, true
	}
	return firstKey(l.claimsByVolume.Members(volume.Name))
}

func (l *Ledger) replaceClaim(b *immutable.Batch, key types.NamespacedName, claim *v1.PersistentVolumeClaim) {
	if old := l.claims.At(key); old != nil && old.Spec.VolumeName != "" {
		l.claimsByVolume.Remove(b, old.Spec.VolumeName, key)
	}
	if claim == nil {
		l.claims.Delete(b, key)
	} else if l.claims.Set(b, key, claim); claim.Spec.VolumeName != "" {
		l.claimsByVolume.Add(b, claim.Spec.VolumeName, key)
	}
	l.review(b, holder{NamespacedName: key})
}

func (l *Ledger) replaceVolume(b *immutable.Batch, name string, volume storedVolume) {
	old := l.volumes.At(name)
	if volume.PersistentVolume == nil {
		l.volumes.Delete(b, name)
	} else {
		l.volumes.Set(b, name, volume)
	}
	if old.use != nil {
		l.Unuse(b, old.use.Node, old.use.Volume)
		if claim, ok := claimRef(old.PersistentVolume); ok {
			l.usesByClaim.Remove(b, claim, name)
			l.review(b, holder{NamespacedName: claim})
		}
	}
	if volume.use != nil {
		l.Use(b, volume.use.Node, volume.use.Volume)
		if claim, ok := claimRef(volume.PersistentVolume); ok {
			l.usesByClaim.Add(b, claim, name)
			l.review(b, holder{NamespacedName: claim})
		}
	}
	for claim := range l.claimsByVolume.Members(name) {
		l.review(b, holder{NamespacedName: claim})
	}
}

// PutPod records that the pod is on the node, where its inline volumes take
// their pools' space. They then no longer need its reservation.
func (l *Ledger) PutPod(b *immutable.Batch, pod types.NamespacedName, node string, inline []Volume) {
	l.DeletePod(b, pod)
	l.pods.Put(b, podindex.Entry{NamespacedName: pod, Node: node}, inline)
	for _, v := range inline {
		l.Use(b, node, v.withKnownPool())
	}
	l.review(b, holder{pod, true})
}

// DeletePod undoes [Ledger.PutPod].
func (l *Ledger) DeletePod(b *immutable.Batch, pod types.NamespacedName) {
	old := l.pods.Find(pod)
	if old == nil {
		return
	}
	for _, v := range l.pods.Value(old) {
		l.Unuse(b, old.Node, v.withKnownPool())
	}
	l.pods.Delete(b, old)
	l.review(b, holder{pod, true})
}

// DeletePodsOn removes every pod on the node.
func (l *Ledger) DeletePodsOn(b *immutable.Batch, node string) {
	for _, entry := range l.pods.Leaving(node, nil) {
		l.DeletePod(b, entry.NamespacedName)
	}
}
