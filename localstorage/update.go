package localstorage

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// An update is a snapshot in the making.
type update struct {
	Snapshot
	batch   *immutable.Batch
	changes *placement.Update
	// staleTopologies have their pools read again at the end, once each.
	staleTopologies map[string]bool
}

func (s *Snapshot) updated(change func(*update)) *Snapshot {
	u := &update{Snapshot: *s, batch: new(immutable.Batch), staleTopologies: map[string]bool{}}
	u.ledger.Update(u.batch, u.policy(), func(changes *placement.Update) {
		u.changes = changes
		change(u)
		for topology := range u.staleTopologies {
			changes.SetTopology(topology, u.poolsOf(topology))
		}
	})
	return new(u.Snapshot)
}

func (u *update) put(objects Objects) {
	for node := range object.NonNil(objects.Nodes) {
		u.putNode(node)
	}
	for c := range object.NonNil(objects.CSIStorageCapacities) {
		u.putCapacity(readCapacity(c))
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		u.publishers.Set(u.batch, driver.Name, driver.Spec.StorageCapacity != nil && *driver.Spec.StorageCapacity)
	}
	for report := range object.NonNil(objects.NodeStorageResources) {
		u.changes.PutReport(report.Name, report.pools())
	}
	for lv := range object.NonNil(objects.LogicVolumes) {
		u.putLogicVolume(lv)
	}
	u.unindexVolumes(objects.PersistentVolumes)
	u.changes.Put(objects.common())
	u.indexVolumes(objects.PersistentVolumes)
	if len(objects.Drivers) > 0 {
		u.drivers = u.drivers.with(objects.Drivers)
	}
	if objects.Config != nil {
		u.config = *objects.Config
	}
	u.recomputeAfterSettings(objects)
}

func (u *update) delete(objects Objects) {
	for node := range object.NonNil(objects.Nodes) {
		u.deleteNode(node.Name)
	}
	for c := range object.NonNil(objects.CSIStorageCapacities) {
		u.deleteCapacity(poolName(c))
	}
	for driver := range object.NonNil(objects.CSIDrivers) {
		u.publishers.Delete(u.batch, driver.Name)
	}
	for report := range object.NonNil(objects.NodeStorageResources) {
		u.changes.DeleteReport(report.Name)
	}
	for lv := range object.NonNil(objects.LogicVolumes) {
		u.deleteLogicVolume(lv.Name)
	}
	u.unindexVolumes(objects.PersistentVolumes)
	u.changes.Delete(objects.common())
	if len(objects.Drivers) > 0 {
		u.drivers = u.drivers.without(objects.Drivers)
	}
	if objects.Config != nil {
		u.config = Config{}
	}
	u.recomputeAfterSettings(objects)
}

// recomputeAfterSettings follows up the objects that change what others mean.
func (u *update) recomputeAfterSettings(changed Objects) {
	for class := range object.NonNil(changed.StorageClasses) {
		u.recomputeClass(class.Name)
	}
	if len(changed.Drivers) > 0 {
		for topology := range u.capacities.byTopology.Keys() {
			u.staleTopologies[topology] = true
		}
	}
	if len(changed.Drivers)+len(changed.CSIDrivers) > 0 || changed.Config != nil {
		u.changes.RecomputeClaims()
	}
}

// putLogicVolume keeps only those on raw disks. They tell which disks are in use, and
// which one a claim in flight was given.
func (u *update) putLogicVolume(lv *LogicVolume) {
	u.deleteLogicVolume(lv.Name)
	if lv.onRawDisk() {
		u.rawVolumes.Set(u.batch, lv.Name, lv)
		u.changes.SetRecord(lv.Name, lv.charge())
		u.changes.RecomputeNode(lv.Spec.NodeName)
	}
}

func (u *update) deleteLogicVolume(name string) {
	if old := u.rawVolumes.At(name); old != nil {
		u.rawVolumes.Delete(u.batch, name)
		u.changes.SetRecord(name, nil)
		u.changes.RecomputeNode(old.Spec.NodeName)
	}
}

// indexVolumes indexes the ledger's volumes of these names.
func (u *update) indexVolumes(named []*v1.PersistentVolume) {
	for given := range object.NonNil(named) {
		pv := u.ledger.Volume(given.Name)
		if pv.Status.Phase == v1.VolumeAvailable {
			u.available.Add(u.batch, claims.VolumeClassName(pv), pv)
		}
		u.ages.add(u.batch, pv)
	}
}

func (u *update) unindexVolumes(named []*v1.PersistentVolume) {
	for given := range object.NonNil(named) {
		if pv := u.ledger.Volume(given.Name); pv != nil {
			u.available.Remove(u.batch, claims.VolumeClassName(pv), pv)
			u.ages.remove(u.batch, pv)
		}
	}
}
