package priorities

import "github.com/schedpolicy/schedpolicy/localstorage/volume"

// The errors of this package wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one with a volume that open-local could
	// never make.
	ErrInvalidPod = volume.ErrInvalidPod
	// ErrMissingObject means that a claim or class that the pod needs is not in the
	// snapshot. It may yet arrive.
	ErrMissingObject = volume.ErrMissingObject
	// ErrInvalidOptions means that [Options.Validate] or a flag's parser fails.
	ErrInvalidOptions = volume.ErrInvalidOptions
	// ErrDoesNotFit means that [Evaluation.Reserve] was given a refused node.
	ErrDoesNotFit = volume.ErrDoesNotFit
)

// A Reason is the filter's verdict on a node.
type Reason = volume.Reason

// The verdicts.
const (
	ReasonFits        Reason = volume.ReasonFits
	ReasonUnknownNode Reason = volume.ReasonUnknownNode
	// ReasonPinnedElsewhere: a [Pin] ties the pod to another node.
	ReasonPinnedElsewhere Reason = volume.ReasonPinnedElsewhere
	// ReasonSPDKMismatch: a volume asks for SPDK and the node has none, or the
	// other way round.
	ReasonSPDKMismatch Reason = volume.ReasonSPDKMismatch
	// ReasonNoReport: the node has no NodeLocalStorage.
	ReasonNoReport Reason = volume.ReasonNoReport
	// ReasonNoSuchPool: the node lacks the volume group, or any device or mount
	// point of the medium.
	ReasonNoSuchPool Reason = volume.ReasonNoSuchPool
	// ReasonTooSmall: the pools are there, but too small or taken.
	ReasonTooSmall Reason = volume.ReasonTooSmall
	// ReasonHeldByInlineVolumes: the volumes would fit without other pods' inline volumes.
	// It is the only refusal with which preemption can help.
	ReasonHeldByInlineVolumes Reason = volume.ReasonHeldByInlineVolumes
)

// A Kind is a kind of pool, which open-local calls a volume type.
type Kind = volume.Kind

// The kinds of pool.
const (
	// KindLVM is a volume group. Its group is its name.
	KindLVM Kind = volume.KindLVM
	// KindDevice is a block device that one volume takes whole. Its group is its
	// medium, ssd or hdd.
	KindDevice Kind = volume.KindDevice
	// KindMountPoint is like KindDevice, for a mounted file system.
	KindMountPoint Kind = volume.KindMountPoint

	// kindQuota is a volume type that open-local's flag names but that has no pools.
	kindQuota Kind = "Quota"
)

// A Reservation is the space promised to one pod on one node.
type Reservation = volume.Reservation

// A Volume is space that a pod needs in one pool.
type Volume = volume.Volume
