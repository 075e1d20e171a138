package localstorage

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/claims"
	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes                  []*v1.Node
	PersistentVolumeClaims []*v1.PersistentVolumeClaim
	PersistentVolumes      []*v1.PersistentVolume
	StorageClasses         []*storagev1.StorageClass
	// Reservations are keyed by pod: With holds them, and Without releases them.
	Reservations []*Reservation

	// These matter only to Carina's classes.
	NodeStorageResources []*NodeStorageResource
	LogicVolumes         []*LogicVolume

	// These matter only to other drivers' classes.
	CSIDrivers           []*storagev1.CSIDriver
	CSIStorageCapacities []*storagev1.CSIStorageCapacity

	// Config, unless nil, replaces the snapshot's in With, and resets it to the
	// zero Config in Without.
	Config *Config
}

func (o Objects) common() placement.Objects {
	return placement.Objects{Nodes: o.Nodes, Claims: o.PersistentVolumeClaims, Volumes: o.PersistentVolumes, Classes: o.StorageClasses, Reservations: o.Reservations}
}

// A Snapshot is an immutable index of a cluster's storage. The zero Snapshot is
// empty.
type Snapshot struct {
	ledger   placement.Ledger
	config   Config
	topology topology
	ages     ageIndex

	rawVolumes immutable.Map[string, *LogicVolume]
	// publishers tells whether each CSI driver publishes its capacity.
	publishers immutable.Map[string, bool]
	// available lists each class's volumes that wait for a claim.
	available immutable.Groups[string, string]
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of
// the same namespace and name. It shares the rest with s, so its cost follows
// the size of the change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for node := range object.NonNil(objects.Nodes) {
		next.topology.putNode(b, &next.ledger.Inventory, node)
	}
	for capacity := range object.NonNil(objects.CSIStorageCapacities) {
		next.topology.putPool(b, &next.ledger.Inventory, capacity)
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		next.publishers.Set(b, driver.Name, driver.Spec.StorageCapacity != nil && *driver.Spec.StorageCapacity)
	}
	for report := range object.NonNil(objects.NodeStorageResources) {
		next.ledger.PutReport(b, report.Name, report.reports())
	}
	for lv := range object.NonNil(objects.LogicVolumes) {
		next.deleteLogicVolume(b, lv.Name)
		if lv.onRawDisk() {
			next.rawVolumes.Set(b, lv.Name, lv)
			next.ledger.Use(b, lv.Spec.NodeName, lv.mark())
		}
	}
	next.unindexVolumes(b, objects.PersistentVolumes)
	// Every report here is net of the volumes that it knows.
	next.ledger.Put(b, objects.common(), func(*v1.PersistentVolume) *placement.Use { return nil })
	next.indexVolumes(b, objects.PersistentVolumes)
	if objects.Config != nil {
		next.config = *objects.Config
	}
	return &next
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for node := range object.NonNil(objects.Nodes) {
		next.topology.deleteNode(b, &next.ledger.Inventory, node.Name)
	}
	for capacity := range object.NonNil(objects.CSIStorageCapacities) {
		next.topology.deletePool(b, &next.ledger.Inventory, poolName(capacity))
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		next.publishers.Delete(b, driver.Name)
	}
	for report := range object.NonNil(objects.NodeStorageResources) {
		next.ledger.DeleteReport(b, report.Name)
	}
	for lv := range object.NonNil(objects.LogicVolumes) {
		next.deleteLogicVolume(b, lv.Name)
	}
	next.unindexVolumes(b, objects.PersistentVolumes)
	next.ledger.Delete(b, objects.common())
	if objects.Config != nil {
		next.config = Config{}
	}
	return &next
}

// SpentReservations returns the reservations that hold nothing any more, because
// all their claims are bound and the volumes are in the snapshot. Pass them to
// [Snapshot.Without]: one that is kept holds space again when its claim goes.
func (s *Snapshot) SpentReservations() []*Reservation { return s.ledger.Spent() }

func (s *Snapshot) deleteLogicVolume(b *immutable.Batch, name string) {
	if old := s.rawVolumes.At(name); old != nil {
		s.rawVolumes.Delete(b, name)
		s.ledger.Unuse(b, old.Spec.NodeName, old.mark())
	}
}

// indexVolumes indexes the ledger's volumes of these names.
func (s *Snapshot) indexVolumes(b *immutable.Batch, named []*v1.PersistentVolume) {
	for volume := range object.NonNil(named) {
		if volume = s.ledger.Volume(volume.Name); volume.Status.Phase == v1.VolumeAvailable {
			s.available.Add(b, claims.VolumeClassName(volume), volume.Name)
		}
		s.ages.add(b, volume)
	}
}

func (s *Snapshot) unindexVolumes(b *immutable.Batch, named []*v1.PersistentVolume) {
	for volume := range object.NonNil(named) {
		if volume = s.ledger.Volume(volume.Name); volume != nil {
			s.available.Remove(b, claims.VolumeClassName(volume), volume.Name)
			s.ages.remove(b, volume)
		}
	}
}
