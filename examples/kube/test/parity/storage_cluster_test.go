package parity

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

const (
	storageSelectedNode = "volume.kubernetes.io/selected-node"
	storageCarina       = "carina.storage.io"
	storageOpenLocal    = "local.csi.aliyun.com"
	storageCSI          = "lvm.csi.example.com"
)

var storageNow = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A storageCluster has the classes fast and slow, and two bound volumes a node.
// Every tenth node is too full for the incoming pod.
type storageCluster struct {
	// zonal gives each zone one CSI pool, in place of each node.
	zonal bool
	nodes int
	// disks puts the classes on four disks a node instead of on volume groups.
	disks bool
	// inFlight is the number of claims being provisioned, and of volumes too new to
	// be reported.
	inFlight int
}

func (c storageCluster) roomGiB(node int) int64 {
	if node%10 == 9 {
		return 5
	}
	return 1000 + int64(node%97)
}

func storageNodeNames(nodes []*v1.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

func storageClaim(name, class, size string) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = &class, v1.ResourceList{v1.ResourceStorage: resource.MustParse(size)}
	return claim
}

// storagePod returns the i-th incoming pod, with a claim of each class.
func storagePod(i int, size string, classes ...string) (pod *v1.Pod, claims []*v1.PersistentVolumeClaim) {
	pod = &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("db-", i)}}
	for j, class := range classes {
		claim := storageClaim(fmt.Sprintf("%s-%d", pod.Name, j), class, size)
		source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		pod.Spec.Volumes, claims = append(pod.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: source}), append(claims, claim)
	}
	return pod, claims
}

// common returns the objects that every driver has.
func (c storageCluster) common(driver string, parameters func(class string) map[string]string, attributes func(node, class string) map[string]string) localstorage.Objects {
	var o localstorage.Objects
	classes := []string{"fast", "slow"}
	for _, class := range classes {
		o.StorageClasses = append(o.StorageClasses, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: driver, Parameters: parameters(class),
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	for i := range c.nodes {
		node := fmt.Sprintf("node-%05d", i)
		o.Nodes = append(o.Nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: map[string]string{
			v1.LabelHostname: node, v1.LabelTopologyZone: fmt.Sprint("zone-", i%3), v1.LabelOSStable: "linux",
		}}})
		for j, class := range classes {
			claim, created := storageClaim(node+"-"+class, class, "1Gi"), storageNow.Add(-time.Duration(1+i+j)*time.Hour)
			claim.Annotations, claim.Spec.VolumeName, claim.Status.Phase = map[string]string{storageSelectedNode: node}, "pv-"+claim.Name, v1.ClaimBound
			if i < c.inFlight && j == 0 {
				created = storageNow.Add(-time.Second)
				pending := storageClaim(node+"-pending", class, "1Gi")
				pending.Annotations = claim.Annotations
				o.PersistentVolumeClaims = append(o.PersistentVolumeClaims, pending)
			}
			o.PersistentVolumeClaims = append(o.PersistentVolumeClaims, claim)
			o.PersistentVolumes = append(o.PersistentVolumes, storageVolume(claim, node, created, &v1.CSIPersistentVolumeSource{Driver: driver, VolumeAttributes: attributes(node, class)}))
		}
	}
	return o
}

func storageVolume(claim *v1.PersistentVolumeClaim, node string, created time.Time, source *v1.CSIPersistentVolumeSource) *v1.PersistentVolume {
	onNode := []v1.NodeSelectorRequirement{{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{node}}}
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName, CreationTimestamp: metav1.NewTime(created)},
		Spec: v1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
			PersistentVolumeSource: v1.PersistentVolumeSource{CSI: source},
			NodeAffinity:           &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: onNode}}}},
		},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeBound},
	}
}

// csi gives each node or zone one pool, of the class fast.
func (c storageCluster) csi() localstorage.Objects {
	o := c.common(storageCSI, func(string) map[string]string { return nil }, func(string, string) map[string]string { return nil })
	o.CSIDrivers = []*storagev1.CSIDriver{{ObjectMeta: metav1.ObjectMeta{Name: storageCSI}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}}
	key, first, nodesEach := v1.LabelHostname, o.Nodes, int64(1)
	if c.zonal {
		key, first, nodesEach = v1.LabelTopologyZone, o.Nodes[:3], int64(c.nodes/3)
	}
	for i, node := range first {
		o.CSIStorageCapacities = append(o.CSIStorageCapacities, &storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Namespace: "csi", Name: "csisc-" + node.Name}, StorageClassName: "fast",
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{key: node.Labels[key]}},
			Capacity:     resource.NewQuantity(nodesEach*c.roomGiB(i)<<30, resource.BinarySI),
		})
	}
	return o
}

func (c storageCluster) carina() localstorage.Objects {
	const prefix = storageCarina + "/"
	o := c.common(storageCarina,
		func(class string) map[string]string { return map[string]string{prefix + "disk-group-name": class} },
		func(node, _ string) map[string]string { return map[string]string{prefix + "node": node} })
	pools := []string{"fast", "slow"}
	if c.disks {
		pools = []string{"fast/sdb", "fast/sdc", "slow/sdd", "slow/sde"}
		o.Config = &localstorage.Config{DiskSelectors: []localstorage.DiskSelector{{Name: "fast", Policy: localstorage.PolicyRaw}, {Name: "slow", Policy: localstorage.PolicyRaw}}}
	}
	for i, node := range o.Nodes {
		report := &localstorage.NodeStorageResource{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
		report.Status.Allocatable = map[string]localstorage.Amount{}
		for _, pool := range pools {
			report.Status.Allocatable[prefix+pool] = localstorage.Amount(c.roomGiB(i))
		}
		o.NodeStorageResources = append(o.NodeStorageResources, report)
		for j, volume := range o.PersistentVolumes[2*i:][:2] {
			spec := localstorage.LogicVolumeSpec{NodeName: node.Name, DeviceGroup: pools[j*len(pools)/2]}
			o.LogicVolumes = append(o.LogicVolumes, &localstorage.LogicVolume{ObjectMeta: volume.ObjectMeta, Spec: spec})
		}
	}
	return o
}

// openLocal's class fast names its volume group, and slow takes any, or a device.
func (c storageCluster) openLocal() priorities.Objects {
	common := c.common(storageOpenLocal,
		func(class string) map[string]string {
			if class == "fast" {
				return map[string]string{"volumeType": "LVM", "vgName": class}
			} else if c.disks {
				return map[string]string{"volumeType": "Device", "mediaType": "ssd"}
			}
			return map[string]string{"volumeType": "LVM"}
		},
		func(_, class string) map[string]string {
			return map[string]string{"volumeType": "LVM", "vgName": class}
		})
	o := priorities.Objects{Nodes: common.Nodes, StorageClasses: common.StorageClasses, PersistentVolumeClaims: common.PersistentVolumeClaims, PersistentVolumes: common.PersistentVolumes}
	for i, node := range o.Nodes {
		report, room := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}, priorities.Amount(c.roomGiB(i)<<30)
		offered, info := &report.Status.FilteredStorageInfo, &report.Status.NodeStorageInfo
		offered.VolumeGroups, info.VolumeGroups = []string{"fast", "slow"}, []priorities.VolumeGroup{{Name: "fast", Allocatable: room}, {Name: "slow", Allocatable: room}}
		if c.disks {
			offered.Devices = []string{"/dev/sdb", "/dev/sdc", "/dev/sdd", "/dev/sde"}
		}
		for _, name := range offered.Devices {
			info.Devices = append(info.Devices, priorities.Device{Name: name, MediaType: "ssd", Total: room})
		}
		o.NodeLocalStorages = append(o.NodeLocalStorages, report)
	}
	return o
}
