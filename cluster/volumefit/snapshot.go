package volumefit

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes                  []*v1.Node
	Pods                   []*v1.Pod
	PersistentVolumeClaims []*v1.PersistentVolumeClaim
	PersistentVolumes      []*v1.PersistentVolume
	StorageClasses         []*storagev1.StorageClass

	// These say where a driver has room for a new volume.
	CSIDrivers           []*storagev1.CSIDriver
	CSIStorageCapacities []*storagev1.CSIStorageCapacity

	// These say how many more volumes a node can take.
	CSINodes          []*storagev1.CSINode
	VolumeAttachments []*storagev1.VolumeAttachment
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	coreRef
	claims      immutable.Map[types.NamespacedName, *v1.PersistentVolumeClaim]
	classes     immutable.Map[string, *storagev1.StorageClass]
	drivers     immutable.Map[string, *storagev1.CSIDriver]
	volumes     volumeIndex
	capacities  capacityIndex
	attachments attachmentIndex
}

type coreRef = core.Ref

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).With(core.Mounts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	for claim := range object.NonNil(objects.PersistentVolumeClaims) {
		next.claims.Set(b, object.Key(claim), claim)
	}
	for volume := range object.NonNil(objects.PersistentVolumes) {
		next.volumes.put(b, volume)
	}
	for class := range object.NonNil(objects.StorageClasses) {
		next.classes.Set(b, class.Name, class)
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		next.drivers.Set(b, driver.Name, driver)
	}
	for capacity := range object.NonNil(objects.CSIStorageCapacities) {
		next.capacities.put(b, capacity)
	}
	for csiNode := range object.NonNil(objects.CSINodes) {
		next.attachments.putCSINode(b, csiNode)
	}
	for attachment := range object.NonNil(objects.VolumeAttachments) {
		next.attachments.put(b, attachment)
	}
	return next
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).Without(core.Mounts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	for claim := range object.NonNil(objects.PersistentVolumeClaims) {
		next.claims.Delete(b, object.Key(claim))
	}
	for volume := range object.NonNil(objects.PersistentVolumes) {
		next.volumes.delete(b, volume.Name)
	}
	for class := range object.NonNil(objects.StorageClasses) {
		next.classes.Delete(b, class.Name)
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		next.drivers.Delete(b, driver.Name)
	}
	for capacity := range object.NonNil(objects.CSIStorageCapacities) {
		next.capacities.delete(b, object.Key(capacity))
	}
	for csiNode := range object.NonNil(objects.CSINodes) {
		next.attachments.deleteCSINode(b, csiNode.Name)
	}
	for attachment := range object.NonNil(objects.VolumeAttachments) {
		next.attachments.delete(b, attachment.Name)
	}
	return next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	return core.Over(s, core.Of(s).WithNode(core.Mounts, node, pods))
}
