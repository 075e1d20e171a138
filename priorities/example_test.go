package priorities_test

import (
	"fmt"
	"log"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/priorities"
)

// exampleCluster has a volume group of 10 GiB on one node and of 40 on the other,
// and a pod with an inline volume of 6.
func exampleCluster() (*priorities.Snapshot, *v1.Pod) {
	var objects priorities.Objects
	for name, size := range map[string]priorities.Amount{"small": 10 << 30, "large": 40 << 30} {
		report := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: name}}
		report.Status.FilteredStorageInfo.VolumeGroups = []string{"pool"}
		report.Status.NodeStorageInfo.VolumeGroups = []priorities.VolumeGroup{{Name: "pool", Allocatable: size}}
		objects.Nodes = append(objects.Nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		objects.NodeLocalStorages = append(objects.NodeLocalStorages, report)
	}
	inline := &v1.CSIVolumeSource{Driver: "local.csi.aliyun.com", VolumeAttributes: map[string]string{"vgName": "pool", "size": "6Gi"}}
	pod := &v1.Pod{Spec: v1.PodSpec{Volumes: []v1.Volume{{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: inline}}}}}
	return priorities.NewSnapshot(objects), pod
}

// The first pod fits the small node best. Its reservation leaves no room there for
// the second.
func Example() {
	snap, pod := exampleCluster()
	for _, pod.Name = range []string{"cache-0", "cache-1"} {
		eval, err := snap.Evaluate(pod, priorities.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fits := eval.Feasible()
		fmt.Println(pod.Name, fits, eval.Score(fits))
		if reservation, err := eval.Reserve("small"); err == nil {
			snap = snap.With(priorities.Objects{Reservations: []*priorities.Reservation{reservation}})
		} else {
			fmt.Println(err)
		}
	}
	// Output:
	// cache-0 [large small] [16 100]
	// cache-1 [large] [100]
	// the pod does not fit on node "small": inline volume scratch needs 6Gi in volume group pool; pool: 6Gi requested, 4Gi free, 6Gi reserved, 6Gi in inline volumes
}

// This priority gives a point for every 4 GiB that the pod's pools have left to grow
// into.
func ExamplePrioritizeFunc() {
	funcs := priorities.DefaultPrioritizeFuncs()
	funcs["Headroom"] = func(v *priorities.View) (points int64) {
		for pool := range v.Pools() {
			if pool.Requested > 0 {
				points += (pool.Free - pool.Requested) / (4 << 30)
			}
		}
		return points
	}

	snap, pod := exampleCluster()
	eval, err := snap.Evaluate(pod, priorities.Options{PrioritizeFuncs: funcs})
	if err != nil {
		log.Fatal(err)
	}
	for _, x := range eval.Explain(eval.Feasible()) {
		fmt.Println(x.Node, x.Score, x)
	}
	// Output:
	// large 100 pool: 6Gi requested, 40Gi free; CapacityMatch 1 + Headroom 8
	// small 77 pool: 6Gi requested, 10Gi free; CapacityMatch 6 + Headroom 1
}

func ExampleParseAntiAffinityWeights() {
	fmt.Println(priorities.ParseAntiAffinityWeights("MountPoint=8,Device,Quota=0"))
	// Output: map[Device:5 MountPoint:8 Quota:0] <nil>
}
