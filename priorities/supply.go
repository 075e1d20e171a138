package priorities

import (
	"cmp"
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

const (
	volumeTypeKey = "volumeType"
	groupKey      = "vgName"
	mediumKey     = "mediaType"
	sizeKey       = "size"
	spdkKey       = "spdk"
	readOnlyKey   = "csi.aliyun.com/readonly"
	allocatedKey  = "csi.aliyun.com/pv-allocated"
)

func isOpenLocal(driver string) bool {
	return driver == "local.csi.aliyun.com" || driver == "yodaplugin.csi.alibabacloud.com"
}

// pools returns the pools that open-local may use. Details that are missing read as zero.
func (n *NodeLocalStorage) pools() []placement.Pool {
	offered, info := n.Status.FilteredStorageInfo, n.Status.NodeStorageInfo
	groups := byName(info.VolumeGroups, func(g VolumeGroup) string { return g.Name })
	devices := byName(info.Devices, func(d Device) string { return d.Name })
	mounts := byName(info.MountPoints, func(m MountPoint) string { return m.Name })

	var pools []placement.Pool
	add := func(kind Kind, name, group string, size Amount) {
		pools = append(pools, placement.Pool{Kind: kind, Name: name, Group: group, Capacity: max(int64(size), amount.Invalid)})
	}
	for _, name := range offered.VolumeGroups {
		add(KindLVM, name, name, groups[name].Allocatable)
	}
	for _, name := range offered.Devices {
		if d := devices[name]; !d.ReadOnly {
			add(KindDevice, name, d.MediaType, d.Total)
		}
	}
	for _, name := range offered.MountPoints {
		if m := mounts[name]; !m.ReadOnly && slices.Contains([]string{"ext3", "ext4", "xfs"}, m.FSType) {
			add(KindMountPoint, name, devices[m.Device].MediaType, m.Total)
		}
	}
	return slices.DeleteFunc(pools, func(p placement.Pool) bool { return p.Name == "" })
}

func byName[T any](items []T, nameOf func(T) string) map[string]T {
	named := make(map[string]T, len(items))
	for _, item := range items {
		named[nameOf(item)] = item
	}
	return named
}

// takenByVolume returns what a volume of any phase takes from its node, or nil.
func (s *Snapshot) takenByVolume(pv *v1.PersistentVolume) *placement.Charge {
	v, _ := readVolume(pv)
	if v.Pool == "" {
		return nil
	}
	node := s.hostnames.nodeOf(pv)
	if node == "" {
		return nil
	}
	return &placement.Charge{Node: node, Volumes: []placement.Demand{placement.NewDemand(v)}, Stage: placement.Existing}
}

// awaitsItsPool reports whether open-local's controller has yet to tell a volume which
// pool a scheduler plugin chose. It does so only after the volume is bound.
func awaitsItsPool(pv *v1.PersistentVolume) bool {
	v, takesSpace := readVolume(pv)
	return takesSpace && v.Pool == "" && (v.Kind == KindLVM || v.Kind == KindDevice)
}

func readVolume(pv *v1.PersistentVolume) (v Volume, takesSpace bool) {
	csi := pv.Spec.CSI
	if csi == nil || !isOpenLocal(csi.Driver) || csi.VolumeAttributes[readOnlyKey] == "true" {
		return v, false
	}
	v = Volume{Kind: Kind(csi.VolumeAttributes[volumeTypeKey]), Size: amount.Of(pv.Spec.Capacity[v1.ResourceStorage])}
	switch v.Kind {
	case KindLVM:
		v.Pool = cmp.Or(allocationOf(pv).VGName, csi.VolumeAttributes[groupKey])
	case KindDevice:
		v.Pool, v.Exclusive = cmp.Or(allocationOf(pv).DeviceName, csi.VolumeAttributes[string(KindDevice)]), true
	case KindMountPoint:
		v.Pool, v.Exclusive = csi.VolumeAttributes[string(KindMountPoint)], true
	}
	return v, true
}

// An allocation is where open-local's scheduler put a volume.
type allocation struct {
	VGName     string `json:"vgName"`
	DeviceName string `json:"deviceName"`
}

func allocationOf(volume *v1.PersistentVolume) allocation {
	var a allocation
	if text, ok := volume.Annotations[allocatedKey]; !ok || json.Unmarshal([]byte(text), &a) != nil {
		return allocation{}
	}
	return a
}
