package localstoragetest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

const (
	carina    = "carina.storage.io"
	prefix    = carina + "/"
	csiDriver = "lvm.csi.example.com"
	topoLVM   = "topolvm.io"
	openEBS   = "local.csi.openebs.io"
)

// groupParameters has, by driver, the class parameter that picks a volume group.
func groupParameters() map[string]string {
	return map[string]string{topoLVM: "topolvm.io/device-class", openEBS: "volgroup"}
}

// Scenarios generates valid scenarios of up to 4 nodes, with LVM groups, raw disks,
// bcache, host paths, and CSI pools of one node or of a zone, which classes may share.
// Other claims are at every stage from annotated to bound and reported, and so, now and then, is one of
// the pod's own. There are no reservations: the laws add those.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := Scenario{Options: localstorage.Options{Now: storagekit.Now()}}
		o := &s.Objects
		o.Nodes = storagekit.Nodes(t)
		o.Config = &localstorage.Config{
			Strategy: draw.Pick(t, "strategy", localstorage.Binpack, localstorage.Spreadout),
			DiskSelectors: []localstorage.DiskSelector{
				{Name: "fast", Policy: localstorage.PolicyLVM}, {Name: "raw", Policy: localstorage.PolicyRaw}, {Name: "host", Policy: localstorage.PolicyHost},
			},
		}
		o.StorageClasses = draw.Named(t, "class", 1, 3, drawClass)
		for _, name := range []string{csiDriver, topoLVM, openEBS} {
			o.CSIDrivers = append(o.CSIDrivers, &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}})
		}
		drawReports(t, o)
		drawCapacities(t, o)

		s.Pod, o.PersistentVolumeClaims = storagekit.Pod(t, o.StorageClasses)
		underway := storagekit.Claims(t, "other", 0, 4, o.StorageClasses)
		o.PersistentVolumeClaims = append(o.PersistentVolumeClaims, underway...)
		if len(o.PersistentVolumeClaims) > len(underway) && draw.OneIn(t, "own claim underway", 6) {
			underway = append(underway, o.PersistentVolumeClaims[0])
		}
		for _, claim := range underway {
			node := draw.Pick(t, "node", o.Nodes...).Name
			if volume := storagekit.Advance(t, claim, node); volume != nil {
				addVolume(o, volume, node)
			}
		}
		return s
	})
}

func drawClass(t *rapid.T) *storagev1.StorageClass {
	const group = prefix + "disk-group-name"
	switch kind := draw.Pick(t, "class", "lvm", "csi", topoLVM, "raw", "lvm", openEBS, topoLVM, "exclusive", "bcache", "host"); kind {
	case topoLVM, openEBS:
		return storagekit.Class(kind, map[string]string{groupParameters()[kind]: draw.Pick(t, "group", "ssd", "ssd", "hdd")})
	case "csi":
		return storagekit.Class(csiDriver, nil)
	case "raw":
		return storagekit.Class(carina, map[string]string{group: "raw"})
	case "exclusive":
		return storagekit.Class(carina, map[string]string{group: "raw", prefix + "exclusively-raw-disk": "true"})
	case "bcache":
		return storagekit.Class(carina, map[string]string{
			prefix + "backend-disk-group-name": "hdd",
			prefix + "cache-disk-group-name":   draw.Pick(t, "cache", "fast", "hdd"),
			prefix + "cache-disk-ratio":        draw.Pick(t, "ratio", "50", "70"),
		})
	case "host":
		return storagekit.Class(carina, map[string]string{group: "host"})
	default:
		return storagekit.Class(carina, map[string]string{group: draw.Pick(t, "group", "fast", "FAST", "hdd")})
	}
}

func drawReports(t *rapid.T, o *localstorage.Objects) {
	for _, node := range o.Nodes {
		if draw.OneIn(t, "no report", 10) {
			continue
		}
		report := &localstorage.NodeStorageResource{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
		report.Status = localstorage.NodeStorageResourceStatus{Allocatable: map[string]localstorage.Amount{}, SyncTime: storagekit.Moment(t, "synced")}
		for _, pool := range []string{"fast", "carina-vg-hdd", "raw/sdb", "raw/sdc"} {
			if !draw.OneIn(t, "no "+pool, 8) {
				report.Status.Allocatable[prefix+pool] = localstorage.Amount(storagekit.Room(t))
			}
		}
		o.NodeStorageResources = append(o.NodeStorageResources, report)
		if draw.OneIn(t, "disk in use", 4) {
			o.LogicVolumes = append(o.LogicVolumes, logicVolume("lv-"+node.Name, node.Name, "raw/sdb", rapid.Bool().Draw(t, "exclusive")))
		}
	}
}

func logicVolume(name, node, disk string, exclusive bool) *localstorage.LogicVolume {
	return &localstorage.LogicVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{prefix + "exclusively-raw-disk": fmt.Sprint(exclusive)}},
		Spec:       localstorage.LogicVolumeSpec{NodeName: node, DeviceGroup: disk},
	}
}

func drawCapacities(t *rapid.T, o *localstorage.Objects) {
	for _, class := range o.StorageClasses {
		for _, node := range o.Nodes {
			if class.Provisioner == carina || draw.OneIn(t, "no pool", 8) {
				continue
			}
			key := draw.Pick(t, "scope", v1.LabelHostname, v1.LabelHostname, v1.LabelTopologyZone)
			room := storagekit.Room(t) * amount.GiB
			c := &storagev1.CSIStorageCapacity{
				ObjectMeta:       metav1.ObjectMeta{Namespace: "csi", Name: class.Name + "-" + node.Name, ManagedFields: writtenAt(storagekit.Moment(t, "written"))},
				StorageClassName: class.Name,
				NodeTopology:     &metav1.LabelSelector{MatchLabels: map[string]string{key: node.Labels[key]}},
				Capacity:         new(storagekit.Bytes(room)),
			}
			if draw.OneIn(t, "largest volume", 4) {
				c.MaximumVolumeSize = new(storagekit.Bytes(room / 2))
			}
			o.CSIStorageCapacities = append(o.CSIStorageCapacities, c)
		}
	}
}

func writtenAt(time metav1.Time) []metav1.ManagedFieldsEntry {
	return []metav1.ManagedFieldsEntry{{Manager: "csi-provisioner", Time: &time}}
}

// addVolume adds a copy of the volume, as the driver of its class would make it.
func addVolume(o *localstorage.Objects, volume *v1.PersistentVolume, node string) {
	volume = volume.DeepCopy()
	if i := slices.IndexFunc(o.StorageClasses, func(c *storagev1.StorageClass) bool { return c.Name == volume.Spec.StorageClassName }); i >= 0 {
		volume.Spec.CSI.Driver = o.StorageClasses[i].Provisioner
	}
	if volume.Spec.CSI.Driver == carina {
		volume.Spec.CSI.VolumeAttributes = map[string]string{prefix + "node": node}
	}
	o.PersistentVolumes = append(o.PersistentVolumes, volume)
}
