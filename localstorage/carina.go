package localstorage

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

const (
	carinaDriver = "carina.storage.io"
	carinaPrefix = carinaDriver + "/"

	nodeKey         = carinaPrefix + "node"
	groupKey        = carinaPrefix + "disk-group-name"
	backendGroupKey = carinaPrefix + "backend-disk-group-name"
	cacheGroupKey   = carinaPrefix + "cache-disk-group-name"
	cacheRatioKey   = carinaPrefix + "cache-disk-ratio"
	exclusiveKey    = carinaPrefix + "exclusively-raw-disk"
)

// A NodeStorageResource (carina.storage.io/v1beta1) is Carina's report on the
// node of the same name.
type NodeStorageResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Status            NodeStorageResourceStatus `json:"status,omitzero"`
}

// NodeStorageResourceStatus holds a node's free space.
type NodeStorageResourceStatus struct {
	// Allocatable maps carina.storage.io/GROUP and carina.storage.io/GROUP/DISK
	// to a number of free GiB, not bytes.
	Allocatable map[string]Amount `json:"allocatable,omitempty"`
	// SyncTime is when the figures were taken.
	SyncTime metav1.Time `json:"syncTime,omitzero"`
}

// An Amount is a number of GiB in a node's report. If it is negative, its pool holds nothing.
type Amount int64

// UnmarshalJSON takes a number or a quantity. It takes anything else as negative, so
// that one bad figure affects only its pool, and not a whole list of reports.
func (a *Amount) UnmarshalJSON(data []byte) error {
	amount.Decode(data, a)
	return nil
}

// A LogicVolume (carina.storage.io/v1) is one of Carina's volumes. It matters on
// a raw disk only, which it has to itself if its annotation
// carina.storage.io/exclusively-raw-disk is "true".
type LogicVolume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              LogicVolumeSpec `json:"spec,omitzero"`
}

// LogicVolumeSpec says where a volume is.
type LogicVolumeSpec struct {
	NodeName string `json:"nodeName,omitempty"`
	// DeviceGroup is GROUP, or GROUP/DISK for a raw disk.
	DeviceGroup string `json:"deviceGroup,omitempty"`
}

func (r *NodeStorageResource) pools() []placement.Pool {
	pools := make([]placement.Pool, 0, len(r.Status.Allocatable))
	for key, free := range r.Status.Allocatable {
		name, ok := strings.CutPrefix(key, carinaPrefix)
		if !ok {
			continue
		}
		pool := placement.Pool{Kind: KindDiskGroup, Name: name, Group: name, Capacity: amount.Invalid, ReportTime: r.Status.SyncTime.Time}
		if free >= 0 {
			pool.Capacity = amount.Scale(int64(free), amount.GiB)
		}
		if group, _, raw := strings.Cut(name, "/"); raw {
			pool.Kind, pool.Group = KindRawDisk, group
		}
		pools = append(pools, pool)
	}
	return pools
}

func (lv *LogicVolume) onRawDisk() bool { return strings.Contains(lv.Spec.DeviceGroup, "/") }

// charge occupies the volume's disk but takes no space, since reports have subtracted it already.
func (lv *LogicVolume) charge() *placement.Charge {
	v := Volume{Name: lv.Name, Kind: KindRawDisk, Pool: lv.Spec.DeviceGroup, Exclusive: lv.Annotations[exclusiveKey] == "true"}
	return &placement.Charge{Node: lv.Spec.NodeName, Volumes: []placement.Demand{placement.NewDemand(v)}, Stage: placement.Existing}
}

// carinaNode returns the node of one of Carina's volumes, or "".
func carinaNode(volume *v1.PersistentVolume) string {
	if csi := volume.Spec.CSI; csi != nil && csi.Driver == carinaDriver {
		return csi.VolumeAttributes[nodeKey]
	}
	return ""
}

// carinaVolumes returns what Carina makes for a claim under a class's parameters.
// bytes is rounded already. A volume has 1 GiB at least, and its cache is rounded down.
func (c *Config) carinaVolumes(claim string, bytes int64, parameters map[string]string) ([]Volume, error) {
	if c.lists(parameters[groupKey], PolicyHost) {
		return nil, nil
	}
	name := cmp.Or(parameters[groupKey], parameters[backendGroupKey])
	if name == "" {
		return nil, fmt.Errorf("it sets neither %s nor %s", groupKey, backendGroupKey)
	}
	data := Volume{Name: claim, Size: max(bytes, amount.GiB)}
	data.Group, data.Kind = c.resolve(name)
	data.Exclusive = data.Kind == KindRawDisk && parameters[exclusiveKey] == "true"
	if parameters[cacheGroupKey] == "" {
		return []Volume{data}, nil
	}
	ratio, err := strconv.ParseInt(parameters[cacheRatioKey], 10, 64)
	if err != nil || ratio < 1 || ratio > 99 {
		return nil, fmt.Errorf("%s is %q, not a whole number from 1 to 99", cacheRatioKey, parameters[cacheRatioKey])
	}
	gib := amount.Units(data.Size, amount.GiB)
	cache := Volume{Name: claim, Size: gib * ratio / 100 * amount.GiB}
	if cache.Size == 0 {
		return nil, fmt.Errorf("a cache of %d%% of %dGi is less than 1Gi", ratio, gib)
	}
	cache.Group, cache.Kind = c.resolve(parameters[cacheGroupKey])
	return []Volume{data, cache}, nil
}
