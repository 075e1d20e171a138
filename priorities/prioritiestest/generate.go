package prioritiestest

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/priorities"
)

const (
	driver   = "local.csi.aliyun.com"
	typeKey  = "volumeType"
	groupKey = "vgName"
)

func groupNames() []string  { return []string{"vg0", "vg1"} }
func deviceNames() []string { return []string{"/dev/sdb", "/dev/sdc", "/dev/sdd"} }
func mountNames() []string  { return []string{"/mnt/a", "/mnt/b"} }

// Scenarios generates valid scenarios of up to 4 nodes, with volume groups, devices,
// mount points, inline volumes, SPDK and read-only snapshots. Other claims are at
// every stage from annotated to bound, and so, now and then, is one of the pod's
// own. There are no reservations: the laws add those.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := Scenario{Options: drawOptions(t)}
		o := &s.Objects
		o.Nodes = storagekit.Nodes(t)
		o.StorageClasses = draw.Named(t, "class", 1, 3, drawClass)
		for _, node := range o.Nodes {
			if !draw.OneIn(t, "no report", 10) {
				o.NodeLocalStorages = append(o.NodeLocalStorages, drawReport(t, node.Name))
			}
		}
		o.Pods = draw.Named(t, "p", 0, 2, func(t *rapid.T) *v1.Pod {
			return &v1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: storagekit.Namespace},
				Spec:       v1.PodSpec{NodeName: draw.Pick(t, "node", o.Nodes...).Name, Volumes: []v1.Volume{drawInline(t)}},
				Status:     v1.PodStatus{Phase: draw.Pick(t, "phase", v1.PodRunning, v1.PodPending, v1.PodSucceeded)},
			}
		})
		var own []*v1.PersistentVolumeClaim
		s.Pod, own = storagekit.Pod(t, o.StorageClasses)
		if draw.OneIn(t, "inline", 4) {
			s.Pod.Spec.Volumes = append(s.Pod.Spec.Volumes, drawInline(t))
		}
		drawOtherClaims(t, o, own)
		return s
	})
}

func drawOptions(t *rapid.T) priorities.Options {
	options := priorities.Options{Strategy: draw.Pick(t, "strategy", priorities.Binpack, priorities.Spread)}
	if draw.OneIn(t, "anti-affinity", 3) {
		options.AntiAffinityWeights = rapid.MapOf(
			rapid.SampledFrom([]priorities.Kind{priorities.KindDevice, priorities.KindMountPoint, priorities.KindLVM}), rapid.Int64Range(0, 10),
		).Draw(t, "weights")
	}
	return options
}

func drawMedium(t *rapid.T) string { return draw.Pick(t, "medium", "ssd", "ssd", "ssd", "hdd") }

func drawClass(t *rapid.T) *storagev1.StorageClass {
	kind := draw.Pick(t, "kind", priorities.KindLVM, priorities.KindLVM, priorities.KindDevice, priorities.KindMountPoint)
	parameters := map[string]string{typeKey: string(kind)}
	if kind != priorities.KindLVM {
		parameters["mediaType"] = drawMedium(t)
	} else if rapid.Bool().Draw(t, "named") {
		parameters[groupKey] = draw.Pick(t, "group", groupNames()...)
	}
	if draw.OneIn(t, "spdk", 16) {
		parameters["spdk"] = "true"
	}
	return storagekit.Class(driver, parameters)
}

func drawReport(t *rapid.T, node string) *priorities.NodeLocalStorage {
	report := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: node}}
	info, offered := &report.Status.NodeStorageInfo, &report.Status.FilteredStorageInfo
	room := func() priorities.Amount { return priorities.Amount(storagekit.Room(t) * amount.GiB) }
	some := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return draw.OneIn(t, "no "+name, 6) })
	}
	*offered = priorities.FilteredStorageInfo{VolumeGroups: some(groupNames()), Devices: some(deviceNames()), MountPoints: some(mountNames())}
	for _, name := range groupNames() {
		info.VolumeGroups = append(info.VolumeGroups, priorities.VolumeGroup{Name: name, Allocatable: room()})
	}
	for _, name := range deviceNames() {
		info.Devices = append(info.Devices, priorities.Device{Name: name, MediaType: drawMedium(t), Total: room(), ReadOnly: draw.OneIn(t, "read-only", 16)})
	}
	info.Devices = append(info.Devices, priorities.Device{Name: "/dev/vdb", MediaType: drawMedium(t)})
	for _, name := range mountNames() {
		info.MountPoints = append(info.MountPoints, priorities.MountPoint{Name: name, Device: "/dev/vdb", FSType: draw.Pick(t, "fs", "ext4", "xfs", "ext4", "btrfs"), Total: room()})
	}
	if draw.OneIn(t, "spdk", 16) {
		report.Spec.SPDKConfig.DeviceType = "vhost-user-blk"
	}
	return report
}

func drawInline(t *rapid.T) v1.Volume {
	attributes := map[string]string{groupKey: draw.Pick(t, "group", groupNames()...), "size": draw.Pick(t, "size", "2Gi", "5Gi", "3G")}
	return v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: &v1.CSIVolumeSource{Driver: driver, VolumeAttributes: attributes}}}
}

func drawOtherClaims(t *rapid.T, o *priorities.Objects, own []*v1.PersistentVolumeClaim) {
	underway := storagekit.Claims(t, "other", 0, 4, o.StorageClasses)
	o.PersistentVolumeClaims = slices.Concat(own, underway)
	if len(own) > 0 && len(underway) > 0 && draw.OneIn(t, "read-only snapshot", 10) {
		addSnapshot(o, underway[0], own[0])
	} else if len(own) > 0 && draw.OneIn(t, "own claim underway", 6) {
		underway = append(underway, own[0])
	}
	for _, claim := range underway {
		volume := storagekit.Advance(t, claim, draw.Pick(t, "node", o.Nodes...).Name)
		if volume == nil {
			continue
		}
		i := slices.IndexFunc(o.StorageClasses, func(c *storagev1.StorageClass) bool { return c.Name == volume.Spec.StorageClassName })
		kind := priorities.Kind(o.StorageClasses[i].Parameters[typeKey])
		pools := map[priorities.Kind][]string{priorities.KindLVM: groupNames(), priorities.KindDevice: deviceNames(), priorities.KindMountPoint: mountNames()}
		addVolume(o, volume, kind, draw.Pick(t, "pool", pools[kind]...))
	}
}

func addSnapshot(o *priorities.Objects, source, restored *v1.PersistentVolumeClaim) {
	o.VolumeSnapshotClasses = []*priorities.VolumeSnapshotClass{{
		ObjectMeta: metav1.ObjectMeta{Name: "read-only"}, Parameters: map[string]string{"csi.aliyun.com/readonly": "true"},
	}}
	o.VolumeSnapshots = []*priorities.VolumeSnapshot{{
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: "backup"},
		Spec:       priorities.VolumeSnapshotSpec{VolumeSnapshotClassName: "read-only", Source: priorities.VolumeSnapshotSource{PersistentVolumeClaimName: source.Name}},
	}}
	restored.Spec.DataSource = &v1.TypedLocalObjectReference{APIGroup: new("snapshot.storage.k8s.io"), Kind: "VolumeSnapshot", Name: "backup"}
}

// addVolume adds a copy of the volume, as open-local would make it in this pool.
func addVolume(o *priorities.Objects, volume *v1.PersistentVolume, kind priorities.Kind, pool string) {
	poolKey := string(kind)
	if kind == priorities.KindLVM {
		poolKey = groupKey
	}
	volume = volume.DeepCopy()
	volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeAttributes = driver, map[string]string{typeKey: string(kind), poolKey: pool}
	o.PersistentVolumes = append(o.PersistentVolumes, volume)
}
