package volumefit

import (
	"math"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// An attachmentIndex holds what each node may have attached, and what it has.
type attachmentIndex struct {
	csiNodes immutable.Map[string, *storagev1.CSINode]
	// installed counts the CSINodes that list each driver.
	installed immutable.Counts[string]
	byName    immutable.Map[string, *storagev1.VolumeAttachment]
	byNode    immutable.Groups[string, *storagev1.VolumeAttachment]

	// These two count the nodes by their limit for each driver, and by their number
	// of attachments. They give bounds, so that most nodes need no look-up.
	limits   immutable.Map[string, immutable.Counts[int32]]
	crowding immutable.Counts[int]
}

func (x *attachmentIndex) putCSINode(b *immutable.Batch, csiNode *storagev1.CSINode) {
	x.deleteCSINode(b, csiNode.Name)
	x.csiNodes.Set(b, csiNode.Name, csiNode)
	x.countDrivers(b, csiNode, +1)
}

func (x *attachmentIndex) deleteCSINode(b *immutable.Batch, name string) {
	if old := x.csiNodes.At(name); old != nil {
		x.csiNodes.Delete(b, name)
		x.countDrivers(b, old, -1)
	}
}

func (x *attachmentIndex) countDrivers(b *immutable.Batch, csiNode *storagev1.CSINode, sign int32) {
	for _, driver := range csiNode.Spec.Drivers {
		x.installed.Add(b, driver.Name, sign)
		if limit, ok := limitOf(&driver); ok {
			immutable.Edit(b, &x.limits, driver.Name, func(nodes *immutable.Counts[int32]) { nodes.Add(b, limit, sign) })
		}
	}
}

func (x *attachmentIndex) put(b *immutable.Batch, attachment *storagev1.VolumeAttachment) {
	x.delete(b, attachment.Name)
	x.byName.Set(b, attachment.Name, attachment)
	x.recount(b, attachment.Spec.NodeName, func() { x.byNode.Add(b, attachment.Spec.NodeName, attachment) })
}

func (x *attachmentIndex) delete(b *immutable.Batch, name string) {
	if old := x.byName.At(name); old != nil {
		x.byName.Delete(b, name)
		x.recount(b, old.Spec.NodeName, func() { x.byNode.Remove(b, old.Spec.NodeName, old) })
	}
}

// recount keeps crowding true across a change to one node's attachments.
func (x *attachmentIndex) recount(b *immutable.Batch, node string, change func()) {
	count := func(sign int32) {
		if n := x.byNode.Count(node); n > 0 {
			x.crowding.Add(b, n, sign)
		}
	}
	count(-1)
	change()
	count(+1)
}

// leastRoom returns a number of the driver's volumes that fits every node beside
// its VolumeAttachments.
func (x *attachmentIndex) leastRoom(driver string) int {
	lowest, most := math.MaxInt32, 0
	for limit := range x.limits.At(driver).All() {
		lowest = min(lowest, int(limit))
	}
	for attachments := range x.crowding.All() {
		most = max(most, attachments)
	}
	return lowest - most
}

// driverOn returns the driver's entry in a CSINode, or nil. That may be nil too.
func driverOn(csiNode *storagev1.CSINode, name string) *storagev1.CSINodeDriver {
	if csiNode == nil {
		return nil
	}
	for i := range csiNode.Spec.Drivers {
		if driver := &csiNode.Spec.Drivers[i]; driver.Name == name {
			return driver
		}
	}
	return nil
}

func limitOf(driver *storagev1.CSINodeDriver) (limit int32, ok bool) {
	if driver == nil || driver.Allocatable == nil || driver.Allocatable.Count == nil {
		return 0, false
	}
	return *driver.Allocatable.Count, true
}
