package localstorage

import "github.com/schedpolicy/schedpolicy/localstorage/volume"

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one whose claims no node could ever serve:
	// their class is invalid, or their volumes are on two nodes.
	ErrInvalidPod = volume.ErrInvalidPod
	// ErrMissingObject means that a claim, class or volume that the pod needs is
	// not in the snapshot. It may yet arrive.
	ErrMissingObject = volume.ErrMissingObject
	// ErrInvalidOptions means that [Options.Validate] or [ParseConfig] fails.
	ErrInvalidOptions = volume.ErrInvalidOptions
	// ErrDoesNotFit means that [Evaluation.Reserve] was given a refused node.
	ErrDoesNotFit = volume.ErrDoesNotFit
)

// A Reason is the filter's verdict on a node. Preemption cannot help with any refusal of this package.
type Reason = volume.Reason

// The verdicts.
const (
	ReasonFits        Reason = volume.ReasonFits
	ReasonUnknownNode Reason = volume.ReasonUnknownNode
	// ReasonPinnedElsewhere: a [Pin] ties the pod to another node.
	ReasonPinnedElsewhere Reason = volume.ReasonPinnedElsewhere
	// ReasonNoReport: the node has no NodeStorageResource or, for another
	// driver's claim, no CSIStorageCapacity at all.
	ReasonNoReport Reason = volume.ReasonNoReport
	// ReasonNoSuchPool: the node reports, but not the group or class asked for.
	ReasonNoSuchPool Reason = volume.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but do not hold the volumes.
	ReasonTooSmall Reason = volume.ReasonTooSmall
)

// A Kind is a kind of pool.
type Kind = volume.Kind

// The kinds of pool.
const (
	// KindDiskGroup is one of Carina's LVM groups, and has the group's name.
	KindDiskGroup Kind = volume.KindDiskGroup
	// KindRawDisk is one disk of a raw group, and is named group/disk.
	KindRawDisk Kind = volume.KindRawDisk
	// KindCSICapacity is a CSIStorageCapacity, and is named namespace/name. Its
	// group is its class.
	KindCSICapacity Kind = volume.KindCSICapacity
	// KindAvailableVolume is a PersistentVolume that a [Reservation] holds for a claim.
	KindAvailableVolume Kind = volume.KindAvailableVolume
)

// A Reservation is the space promised to one pod on one node.
type Reservation = volume.Reservation

// A Volume is space that a pod needs in one pool. A bcache claim has two.
type Volume = volume.Volume
