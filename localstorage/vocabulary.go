package localstorage

import (
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one whose claims no node could ever serve:
	// their class is invalid, or their volumes are on two nodes.
	ErrInvalidPod = placement.ErrInvalidPod
	// ErrMissingObject means that a claim, class or volume that the pod needs is
	// not in the snapshot. It may yet arrive.
	ErrMissingObject = placement.ErrMissingObject
	// ErrInvalidOptions means that [Options.Validate] or [ParseConfig] fails.
	ErrInvalidOptions = placement.ErrInvalidOptions
	// ErrDoesNotFit means that [Evaluation.Reserve] was given a refused node.
	ErrDoesNotFit = placement.ErrDoesNotFit
)

// A Reason is the filter's verdict on a node, as a text without names or numbers.
// It has the methods Fits, String and Resolvable, which is always false.
type Reason = placement.Reason

// The verdicts.
const (
	ReasonFits        = placement.ReasonFits
	ReasonUnknownNode = placement.ReasonUnknownNode
	// ReasonPinnedElsewhere: a [Pin] ties the pod to another node.
	ReasonPinnedElsewhere = placement.ReasonPinnedElsewhere
	// ReasonNoReport: the node has no NodeStorageResource or, for another
	// driver's claim, no CSIStorageCapacity at all.
	ReasonNoReport = placement.ReasonNoReport
	// ReasonNoSuchPool: the node reports, but not the group or class asked for.
	ReasonNoSuchPool = placement.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but do not hold the volumes.
	ReasonTooSmall = placement.ReasonTooSmall
)

// A Kind is a kind of pool.
type Kind = placement.Kind

// The kinds of pool.
const (
	// KindDiskGroup is one of Carina's LVM groups, and bears the group's name.
	KindDiskGroup = placement.KindDiskGroup
	// KindRawDisk is one disk of a raw group, and is named group/disk.
	KindRawDisk = placement.KindRawDisk
	// KindCSICapacity is a CSIStorageCapacity, and is named namespace/name. Its
	// group is its class.
	KindCSICapacity = placement.KindCSICapacity
)

// A Reservation is the space promised to one pod: its Pod (a namespace and name),
// its Node and its Volumes. A snapshot holds one for each pod, and Pod alone is
// enough to release it.
type Reservation = placement.Reservation

// A Volume is space that a pod needs in one pool: the claim's Name, the Kind and
// Group of the pools that will do, the Size in bytes, whether it is Exclusive, and
// the Pool found for it. A bcache claim has two.
type Volume = placement.Volume

// A Pool is a pool as a pod finds it: its Name, Kind and Group; in bytes, its
// reported Capacity and MaxVolumeSize, what is Reserved, what that leaves Free and
// what the pod has Requested; and whether it is Occupied by any volume or Taken by
// an exclusive one.
type Pool = placement.Pool

// A Pin ties a pod to a Node, for a Cause that lies in one Claim.
type Pin = placement.Pin

// An Amount is a whole number in a node's report. It decodes from a JSON number or
// a quantity. Anything else decodes as negative, which closes that one pool.
type Amount = amount.Reported
