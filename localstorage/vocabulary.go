package localstorage

import "github.com/schedpolicy/schedpolicy/internal/placement"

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

// A Reason is the filter's verdict on a node: a string without names or numbers, so
// that like refusals can be counted together. It is the same type as in package
// priorities. Its methods are:
//
//	Fits() bool       // whether the node passes
//	Resolvable() bool // always false: a volume outlives a preempted pod
//	String() string   // the text, which is empty for a node that fits
type Reason = placement.Reason

// The verdicts.
const (
	ReasonFits        Reason = placement.ReasonFits
	ReasonUnknownNode Reason = placement.ReasonUnknownNode
	// ReasonPinnedElsewhere: a [Pin] ties the pod to another node.
	ReasonPinnedElsewhere Reason = placement.ReasonPinnedElsewhere
	// ReasonNoReport: the node has no NodeStorageResource or, for another
	// driver's claim, no CSIStorageCapacity at all.
	ReasonNoReport Reason = placement.ReasonNoReport
	// ReasonNoSuchPool: the node reports, but not the group or class asked for.
	ReasonNoSuchPool Reason = placement.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but do not hold the volumes.
	ReasonTooSmall Reason = placement.ReasonTooSmall
)

// A Kind is a string that names a kind of pool.
type Kind = placement.Kind

// The kinds of pool.
const (
	// KindDiskGroup is one of Carina's LVM groups, and bears the group's name.
	KindDiskGroup Kind = placement.KindDiskGroup
	// KindRawDisk is one disk of a raw group, and is named group/disk.
	KindRawDisk Kind = placement.KindRawDisk
	// KindCSICapacity is a CSIStorageCapacity, and is named namespace/name. Its
	// group is its class.
	KindCSICapacity Kind = placement.KindCSICapacity
)

// A Reservation is the space promised to one pod. It is the same type as in package
// priorities. Its fields are:
//
//	Pod     types.NamespacedName // the key, which alone is enough to release it
//	Node    string
//	Volumes []Volume
type Reservation = placement.Reservation

// A Volume is space that a pod needs in one pool. A bcache claim has two. Its
// fields are:
//
//	Name      string // of the claim, in the pod's namespace
//	Inline    bool   // never set by this package
//	Kind      Kind   // of the pools that will do
//	Group     string // of the pools that will do: a disk group, or a class
//	Size      int64  // in bytes, as the driver rounds it
//	Exclusive bool   // whether it takes a whole disk
//	Pool      string // the name of the pool found for it, if any
type Volume = placement.Volume
