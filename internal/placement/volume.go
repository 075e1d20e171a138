// Package placement puts a pod's volumes into storage pools without promising
// any space twice. The storage policies supply the reading of their drivers'
// objects and their scores; the rest is here.
//
// An [Inventory] holds the pools and what is charged to each. A [Ledger] keeps
// one up to date as claims, volumes and reservations come and go. An
// [Evaluation] is a private fork of a ledger, with the charges that depend on
// the pod or its options added, against which each node is tried.
//
// [Reason], [Kind], [Volume] and [Reservation] are public under the policies' own
// names, so whatever they export is promised to users.
package placement

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// The policies' errors wrap one of these.
var (
	ErrInvalidPod     = errors.New("invalid pod")
	ErrInvalidOptions = errors.New("invalid options")
	ErrMissingObject  = errors.New("missing object")
	ErrDoesNotFit     = errors.New("the pod does not fit")
)

// A Reason is the filter's verdict on a node. Its text holds no names or
// numbers, so that like refusals can be counted together.
type Reason string

// The verdicts.
const (
	ReasonFits            Reason = ""
	ReasonUnknownNode     Reason = "node(s) were not in the snapshot"
	ReasonPinnedElsewhere Reason = "node(s) were not the node that the pod's volumes are tied to"
	ReasonNoReport        Reason = "node(s) had no storage report"
	ReasonNoSuchPool      Reason = "node(s) did not have the requested storage pool"
	ReasonTooSmall        Reason = "node(s) did not have enough free storage"
	ReasonSPDKMismatch    Reason = "node(s) didn't match the volumes' SPDK setting"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable is always false: a volume outlives a preempted pod.
func (r Reason) Resolvable() bool { return false }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// A Kind is a kind of pool.
type Kind string

// Carina's kinds, the one that any CSI driver can publish, and open-local's.
const (
	KindDiskGroup Kind = "DiskGroup"
	KindRawDisk   Kind = "RawDisk"

	KindCSICapacity Kind = "CSIStorageCapacity"

	KindLVM        Kind = "LVM"
	KindDevice     Kind = "Device"
	KindMountPoint Kind = "MountPoint"
)

// unit is the number of bytes in which pools of the kind are reported and
// handed out.
func (k Kind) unit() int64 {
	if k == KindDiskGroup || k == KindRawDisk {
		return amount.GiB
	}
	return 1
}

// shared reports whether pools of the kind stand apart from any one node.
func (k Kind) shared() bool { return k == KindCSICapacity }

// A Volume is space that a pod needs in one pool.
type Volume struct {
	// Name is that of the claim, in the pod's namespace, or if Inline that of
	// the pod's volume.
	Name   string `json:"name"`
	Inline bool   `json:"inline,omitempty"`
	// Kind and Group say which pools will do. Without a Group, any of the kind.
	Kind  Kind   `json:"kind"`
	Group string `json:"group,omitempty"`
	// Size is in bytes, as the driver rounds it.
	Size int64 `json:"size"`
	// Exclusive is set if the volume takes a whole pool.
	Exclusive bool `json:"exclusive,omitempty"`
	// Pool is the name of the pool found for it, if any.
	Pool string `json:"pool,omitempty"`
}

func (v *Volume) accepts(kind Kind, group string) bool {
	return (v.Group == group || v.Group == "") && v.Kind == kind
}

func (v Volume) in(pool string) Volume {
	v.Pool = pool
	return v
}

// withKnownPool fills in the pool if there can be only one.
func (v Volume) withKnownPool() Volume {
	if v.Pool == "" && (v.Kind == KindDiskGroup || v.Kind == KindLVM) {
		return v.in(v.Group)
	}
	return v
}

// A Reservation is the space promised to one pod on one node.
type Reservation struct {
	Pod     types.NamespacedName `json:"pod"`
	Node    string               `json:"node"`
	Volumes []Volume             `json:"volumes,omitempty"`
}

// A Pin ties a pod to a node.
type Pin struct {
	Claim string
	// Node is empty if the claim is tied to a node that is not known.
	Node string
	// Cause reads on from the claim's name, as in "is bound to a volume on".
	Cause string
}
