package priorities

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A NodeLocalStorage (csi.aliyun.com/v1alpha1) is open-local's report on the node
// of the same name.
type NodeLocalStorage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              NodeLocalStorageSpec   `json:"spec,omitzero"`
	Status            NodeLocalStorageStatus `json:"status,omitzero"`
}

// NodeLocalStorageSpec says how a node's storage is served.
type NodeLocalStorageSpec struct {
	SPDKConfig SPDKConfig `json:"spdkConfig,omitzero"`
}

// SPDKConfig makes a node an SPDK node, if it has a DeviceType.
type SPDKConfig struct {
	DeviceType string `json:"deviceType,omitempty"`
}

// NodeLocalStorageStatus holds what a node has, and which of it open-local may use.
type NodeLocalStorageStatus struct {
	NodeStorageInfo     NodeStorageInfo     `json:"nodeStorageInfo,omitzero"`
	FilteredStorageInfo FilteredStorageInfo `json:"filteredStorageInfo,omitzero"`
}

// FilteredStorageInfo names the pools that open-local may use.
type FilteredStorageInfo struct {
	VolumeGroups []string `json:"volumeGroups,omitempty"`
	Devices      []string `json:"devices,omitempty"`
	MountPoints  []string `json:"mountPoints,omitempty"`
}

// NodeStorageInfo holds the details of everything on a node.
type NodeStorageInfo struct {
	VolumeGroups []VolumeGroup `json:"volumeGroups,omitempty"`
	Devices      []Device      `json:"deviceInfo,omitempty"`
	MountPoints  []MountPoint  `json:"mountPoints,omitempty"`
}

// An Amount is a number of bytes in a node's report. If it is negative, its pool holds nothing.
type Amount int64

// UnmarshalJSON takes a number or a quantity. It takes anything else as negative, so
// that one bad figure affects only its pool, and not a whole list of reports.
func (a *Amount) UnmarshalJSON(data []byte) error {
	amount.Decode(data, a)
	return nil
}

// A VolumeGroup is an LVM volume group.
type VolumeGroup struct {
	Name string `json:"name"`
	// Allocatable includes the space that open-local's own volumes already take.
	Allocatable Amount `json:"allocatable"`
}

// A Device is a block device.
type Device struct {
	Name string `json:"name"`
	// MediaType is ssd or hdd.
	MediaType string `json:"mediaType,omitempty"`
	Total     Amount `json:"total"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

// A MountPoint is a mounted file system.
type MountPoint struct {
	Name string `json:"name"`
	// Device names the device that gives it its medium.
	Device   string `json:"device,omitempty"`
	FSType   string `json:"fsType,omitempty"`
	Total    Amount `json:"total"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// A VolumeSnapshot (snapshot.storage.k8s.io/v1) is a snapshot that a claim can be
// restored from.
type VolumeSnapshot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              VolumeSnapshotSpec `json:"spec,omitzero"`
}

// VolumeSnapshotSpec says what a snapshot was taken of, and how.
type VolumeSnapshotSpec struct {
	Source                  VolumeSnapshotSource `json:"source,omitzero"`
	VolumeSnapshotClassName string               `json:"volumeSnapshotClassName,omitempty"`
}

// VolumeSnapshotSource names the claim that a snapshot was taken of, if any.
type VolumeSnapshotSource struct {
	PersistentVolumeClaimName string `json:"persistentVolumeClaimName,omitempty"`
}

// A VolumeSnapshotClass (snapshot.storage.k8s.io/v1) makes read-only snapshots if
// its parameter csi.aliyun.com/readonly is "true".
type VolumeSnapshotClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Parameters        map[string]string `json:"parameters,omitempty"`
}
