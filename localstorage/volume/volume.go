// Package volume declares the types that the two storage policies, localstorage and
// priorities, have in common. Both export them under their own names too, so a
// program needs this package only to write code that serves both.
package volume

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The policies' errors wrap one of these.
var (
	// ErrInvalidPod means a nil pod, or one with a volume that no node could ever serve.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means a faulty option, flag or configuration.
	ErrInvalidOptions = errs.ErrInvalidOptions
	// ErrMissingObject means that a claim, class or volume that the pod needs is not
	// in the snapshot. It may yet arrive.
	ErrMissingObject = errs.ErrMissingObject
	// ErrDoesNotFit means that space was to be reserved on a refused node.
	ErrDoesNotFit = errors.New("the pod does not fit")
)

// A Kind is a kind of pool.
type Kind string

// The kinds of pool.
const (
	// KindDiskGroup is one of Carina's LVM groups, and has the group's name.
	KindDiskGroup Kind = "DiskGroup"
	// KindRawDisk is one disk of one of Carina's raw groups, and is named group/disk.
	KindRawDisk Kind = "RawDisk"

	// KindCSICapacity is a CSIStorageCapacity of any driver, and is named
	// namespace/name. Its group is its StorageClass.
	KindCSICapacity Kind = "CSIStorageCapacity"
	// KindAvailableVolume is a PersistentVolume that waits for a claim, and has that
	// volume's name. It appears only in a [Reservation], which keeps other claims from it.
	KindAvailableVolume Kind = "AvailableVolume"

	// KindLVM is one of open-local's volume groups. Its group is its name.
	KindLVM Kind = "LVM"
	// KindDevice is a block device that open-local gives whole to one volume. Its
	// group is its medium, ssd or hdd.
	KindDevice Kind = "Device"
	// KindMountPoint is like KindDevice, for a mounted file system.
	KindMountPoint Kind = "MountPoint"
)

// A Volume is space that a pod needs in one pool. A claim with a cache has two.
type Volume struct {
	// Name is that of the claim, in the pod's namespace, or if Inline that of
	// the pod's volume.
	Name string `json:"name"`
	// Inline is set for a CSI volume in the pod's spec, which has no claim.
	Inline bool `json:"inline,omitempty"`
	// Kind and Group say which pools are suitable. Without a Group, any of the kind.
	Kind  Kind   `json:"kind"`
	Group string `json:"group,omitempty"`
	// Size is in bytes, as the driver rounds it.
	Size int64 `json:"size"`
	// Exclusive is set if the volume takes a whole pool.
	Exclusive bool `json:"exclusive,omitempty"`
	// Pool is the name of the pool found for it, if any.
	Pool string `json:"pool,omitempty"`
}

// A Reservation is the space promised to one pod on one node.
type Reservation struct {
	// Pod is the key, which alone is enough to release the reservation.
	Pod     types.NamespacedName `json:"pod"`
	Node    string               `json:"node"`
	Volumes []Volume             `json:"volumes,omitempty"`
}
