package priorities

import (
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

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

// A Reason is the filter's verdict on a node, as a text without names or numbers.
// It has the methods Fits, String and Resolvable, which is always false.
type Reason = placement.Reason

// The verdicts.
const (
	ReasonFits        = placement.ReasonFits
	ReasonUnknownNode = placement.ReasonUnknownNode
	// ReasonPinnedElsewhere: a [Pin] ties the pod to another node.
	ReasonPinnedElsewhere = placement.ReasonPinnedElsewhere
	// ReasonSPDKMismatch: a volume asks for SPDK and the node has none, or the
	// other way round.
	ReasonSPDKMismatch = placement.ReasonSPDKMismatch
	// ReasonNoReport: the node has no NodeLocalStorage.
	ReasonNoReport = placement.ReasonNoReport
	// ReasonNoSuchPool: the node lacks the volume group, or any device or mount
	// point of the medium.
	ReasonNoSuchPool = placement.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but too small or taken.
	ReasonTooSmall = placement.ReasonTooSmall
)

// A Kind is a kind of pool, which open-local calls a volume type.
type Kind = placement.Kind

// The kinds of pool.
const (
	// KindLVM is a volume group. Its group is its name.
	KindLVM = placement.KindLVM
	// KindDevice is a block device that one volume takes whole. Its group is its
	// medium, ssd or hdd.
	KindDevice = placement.KindDevice
	// KindMountPoint is like KindDevice, for a mounted file system.
	KindMountPoint = placement.KindMountPoint

	// kindQuota is a volume type that open-local's flag names but that has no pools.
	kindQuota Kind = "Quota"
)

// A Reservation is the space promised to one pod: its Pod (a namespace and name),
// its Node and its Volumes. A snapshot holds one for each pod, and Pod alone is
// enough to release it.
type Reservation = placement.Reservation

// A Volume is space that a pod needs in one pool: the Name of the claim or, if
// Inline, of the pod's volume; the Kind and Group of the pools that will do, where
// no Group means any; the Size in bytes; whether it is Exclusive; and the Pool found
// for it.
type Volume = placement.Volume

// A Pool is a pool as a pod finds it: its Name, Kind and Group; in bytes, its
// Capacity, what is Used and Reserved, what that leaves Free and what the pod has
// Requested; and whether it is Occupied by any volume or Taken by an exclusive one.
type Pool = placement.Pool

// A Pin ties a pod to a Node, for a Cause that lies in one Claim.
type Pin = placement.Pin

// An Amount is a number of bytes in a node's report. It decodes from a JSON number
// or a quantity. Anything else decodes as negative, which closes that one pool.
type Amount = amount.Reported
