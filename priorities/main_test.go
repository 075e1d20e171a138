package priorities_test

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 100) }

type objects = priorities.Objects

const (
	driver = "local.csi.aliyun.com"
	gib    = int64(1 << 30)
)

// cluster has the nodes a and b, and no reports. Its classes are named for what they
// ask: vg0, any (volume group) and device.
func cluster() *priorities.Snapshot {
	return priorities.NewSnapshot(objects{Nodes: sf.Nodes("a", "b"), StorageClasses: sf.List(
		sf.Class("vg0", driver, "volumeType", "LVM", "vgName", "vg0"),
		sf.Class("any", driver, "volumeType", "LVM"),
		sf.Class("device", driver, "volumeType", "Device", "mediaType", "ssd"))})
}

type pools = map[string]int64

// report takes sizes in GiB. A name under /dev is an SSD, any other a volume group.
func report(node string, sizes pools) objects {
	r := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: node}}
	offered, info := &r.Status.FilteredStorageInfo, &r.Status.NodeStorageInfo
	for name, size := range sizes {
		if strings.HasPrefix(name, "/dev/") {
			offered.Devices = append(offered.Devices, name)
			info.Devices = append(info.Devices, priorities.Device{Name: name, MediaType: "ssd", Total: priorities.Amount(size * gib)})
		} else {
			offered.VolumeGroups = append(offered.VolumeGroups, name)
			info.VolumeGroups = append(info.VolumeGroups, priorities.VolumeGroup{Name: name, Allocatable: priorities.Amount(size * gib)})
		}
	}
	return objects{NodeLocalStorages: sf.List(r)}
}

func claims(list ...*v1.PersistentVolumeClaim) objects { return objects{PersistentVolumeClaims: list} }

// volume returns the claim's volume, in vg0 of the node.
func volume(claim *v1.PersistentVolumeClaim, node string) objects {
	pv := storagekit.Provision(claim, node, sf.Ago(time.Second))
	pv.Spec.CSI.Driver, pv.Spec.CSI.VolumeAttributes = driver, map[string]string{"volumeType": "LVM", "vgName": "vg0"}
	return objects{PersistentVolumes: sf.List(pv)}
}

// withInline gives the pod an inline volume in vg0.
func withInline(pod *v1.Pod, size string) *v1.Pod {
	source := &v1.CSIVolumeSource{Driver: driver, VolumeAttributes: map[string]string{"vgName": "vg0", "size": size}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: source}})
	return pod
}

func on(node string, pod *v1.Pod) objects {
	pod = pod.DeepCopy()
	pod.Spec.NodeName = node
	return objects{Pods: sf.List(pod)}
}

func evaluatePod(t *testing.T, snap *priorities.Snapshot, pod *v1.Pod, options priorities.Options) *priorities.Evaluation {
	t.Helper()
	eval, err := snap.Evaluate(pod, options)
	sf.Must(t, err)
	return eval
}

// evaluate evaluates a pod with these claims, which it adds to a fork.
func evaluate(t *testing.T, snap *priorities.Snapshot, pod string, own ...*v1.PersistentVolumeClaim) *priorities.Evaluation {
	t.Helper()
	return evaluatePod(t, snap.With(claims(own...)), sf.Pod(pod, own...), priorities.Options{})
}

func reserve(t *testing.T, eval *priorities.Evaluation, node string) objects {
	t.Helper()
	r, err := eval.Reserve(node)
	sf.Must(t, err)
	return objects{Reservations: sf.List(r)}
}

// freeGiB returns what a newcomer finds free in each volume group of node a.
func freeGiB(t *testing.T, snap *priorities.Snapshot) []int64 {
	t.Helper()
	var sizes []int64
	for _, pool := range evaluate(t, snap, "newcomer", sf.Claim("newcomer", "any", "1Gi")).Explain(sf.List("a"))[0].Pools {
		sizes = append(sizes, pool.Free/gib)
	}
	return sizes
}
