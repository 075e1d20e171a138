package priorities

import "github.com/schedpolicy/schedpolicy/internal/placement"

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one with a volume that open-local could
	// never make.
	ErrInvalidPod = placement.ErrInvalidPod
	// ErrMissingObject means that a claim or class that the pod needs is not in the
	// snapshot. It may yet arrive.
	ErrMissingObject = placement.ErrMissingObject
	// ErrInvalidOptions means that [Options.Validate] or a flag's parser fails.
	ErrInvalidOptions = placement.ErrInvalidOptions
	// ErrDoesNotFit means that [Evaluation.Reserve] was given a refused node.
	ErrDoesNotFit = placement.ErrDoesNotFit
)

// A Reason is the filter's verdict on a node: a string without names or numbers, so
// that like refusals can be counted together. It is the same type as in package
// localstorage. Its methods are:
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
	// ReasonSPDKMismatch: a volume asks for SPDK and the node has none, or the
	// other way round.
	ReasonSPDKMismatch Reason = placement.ReasonSPDKMismatch
	// ReasonNoReport: the node has no NodeLocalStorage.
	ReasonNoReport Reason = placement.ReasonNoReport
	// ReasonNoSuchPool: the node lacks the volume group, or any device or mount
	// point of the medium.
	ReasonNoSuchPool Reason = placement.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but too small or taken.
	ReasonTooSmall Reason = placement.ReasonTooSmall
)

// A Kind is a string that names a kind of pool, which open-local calls a volume type.
type Kind = placement.Kind

// The kinds of pool.
const (
	// KindLVM is a volume group. Its group is its name.
	KindLVM Kind = placement.KindLVM
	// KindDevice is a block device that one volume takes whole. Its group is its
	// medium, ssd or hdd.
	KindDevice Kind = placement.KindDevice
	// KindMountPoint is like KindDevice, for a mounted file system.
	KindMountPoint Kind = placement.KindMountPoint

	// kindQuota is a volume type that open-local's flag names but that has no pools.
	kindQuota Kind = "Quota"
)

// A Reservation is the space promised to one pod. It is the same type as in package
// localstorage. Its fields are:
//
//	Pod     types.NamespacedName // the key, which alone is enough to release it
//	Node    string
//	Volumes []Volume
type Reservation = placement.Reservation

// A Volume is space that a pod needs in one pool. Its fields are:
//
//	Name      string // of the claim or, if Inline, of the pod's volume
//	Inline    bool   // whether it is a CSI volume in the pod's spec
//	Kind      Kind   // of the pools that will do
//	Group     string // a volume group or a medium; if empty, any will do
//	Size      int64  // in bytes
//	Exclusive bool   // whether it takes a whole device or mount point
//	Pool      string // the name of the pool found for it, if any
type Volume = placement.Volume
