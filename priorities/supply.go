package priorities

import (
	"cmp"
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/placement"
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

// reports returns the pools on offer. Details that are missing read as zero.
func (n *NodeLocalStorage) reports() []placement.Report {
	offered, info := n.Status.FilteredStorageInfo, n.Status.NodeStorageInfo
	groups := byName(info.VolumeGroups, func(g VolumeGroup) string { return g.Name })
	devices := byName(info.Devices, func(d Device) string { return d.Name })
	mounts := byName(info.MountPoints, func(m MountPoint) string { return m.Name })

	var reports []placement.Report
	add := func(kind Kind, name, group string, size Amount) {
		reports = append(reports, placement.Report{Kind: kind, Name: name, Group: group, Size: int64(size)})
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
	return slices.DeleteFunc(reports, func(r placement.Report) bool { return r.Name == "" })
}

func byName[T any](items []T, nameOf func(T) string) map[string]T {
	named := make(map[string]T, len(items))
	for _, item := range items {
		named[nameOf(item)] = item
	}
	return named
}

// useOf returns what a volume of any phase takes from its node, or nil.
func useOf(volume *v1.PersistentVolume) *placement.Use {
	csi := volume.Spec.CSI
	if csi == nil || !isOpenLocal(csi.Driver) || csi.VolumeAttributes[readOnlyKey] == "true" {
		return nil
	}
	v := Volume{Kind: Kind(csi.VolumeAttributes[volumeTypeKey]), Size: amount.Of(volume.Spec.Capacity[v1.ResourceStorage])}
	switch v.Kind {
	case KindLVM:
		v.Pool = cmp.Or(allocationOf(volume).VGName, csi.VolumeAttributes[groupKey])
	case KindDevice:
		v.Pool, v.Exclusive = cmp.Or(allocationOf(volume).DeviceName, csi.VolumeAttributes[string(KindDevice)]), true
	case KindMountPoint:
		v.Pool, v.Exclusive = csi.VolumeAttributes[string(KindMountPoint)], true
	}
	node := hostnameOf(volume)
	if node == "" || v.Pool == "" {
		return nil
	}
	return &placement.Use{Node: node, Volume: v}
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

func hostnameOf(volume *v1.PersistentVolume) string {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) == 0 {
		return ""
	}
	for _, e := range affinity.Required.NodeSelectorTerms[0].MatchExpressions {
		if e.Key == v1.LabelHostname && e.Operator == v1.NodeSelectorOpIn && len(e.Values) > 0 {
			return e.Values[0]
		}
	}
	return ""
}
