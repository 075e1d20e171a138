package localstorage_test

import (
	"fmt"
	"log"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Two pods want 6 GiB each of a node's 10. The first one's reservation keeps the
// second out, although the node's report has not changed.
func Example() {
	snap := localstorage.NewSnapshot(localstorage.Objects{
		Nodes: []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
		StorageClasses: []*storagev1.StorageClass{{
			ObjectMeta:  metav1.ObjectMeta{Name: "local"},
			Provisioner: "carina.storage.io",
			Parameters:  map[string]string{"carina.storage.io/disk-group-name": "nvme"},
		}},
		NodeStorageResources: []*localstorage.NodeStorageResource{{
			ObjectMeta: metav1.ObjectMeta{Name: "a"},
			Status:     localstorage.NodeStorageResourceStatus{Allocatable: map[string]localstorage.Amount{"carina.storage.io/nvme": 10}},
		}},
	})

	for _, name := range []string{"db-0", "db-1"} {
		claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
		claim.Spec.StorageClassName = new("local")
		claim.Spec.Resources.Requests = v1.ResourceList{v1.ResourceStorage: resource.MustParse("6Gi")}
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pod.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
		snap = snap.With(localstorage.Objects{PersistentVolumeClaims: []*v1.PersistentVolumeClaim{claim}})

		eval, err := snap.Evaluate(pod, localstorage.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, eval.Feasible(), eval.Explain([]string{"a"})[0])
		if reservation, err := eval.Reserve("a"); err == nil {
			snap = snap.With(localstorage.Objects{Reservations: []*localstorage.Reservation{reservation}})
		}
	}
	// Output:
	// db-0 [a] nvme: 6Gi requested, 10Gi free
	// db-1 [] claim db-1 needs 6Gi in disk group nvme; nvme: 6Gi requested, 4Gi free, 6Gi reserved
}

// A scheduler releases the spent reservations after each change that it hears of.
func ExampleSnapshot_SpentReservations() {
	reservation := &localstorage.Reservation{Node: "a", Volumes: []localstorage.Volume{{Name: "data", Kind: localstorage.KindDiskGroup, Pool: "nvme", Size: 6 << 30}}}
	snap := localstorage.NewSnapshot(localstorage.Objects{Reservations: []*localstorage.Reservation{reservation}})

	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	claim.Spec.VolumeName, claim.Status.Phase = "pv-1", v1.ClaimBound
	for _, change := range []localstorage.Objects{
		{PersistentVolumeClaims: []*v1.PersistentVolumeClaim{claim}},
		{PersistentVolumes: []*v1.PersistentVolume{{ObjectMeta: metav1.ObjectMeta{Name: "pv-1"}}}},
	} {
		snap = snap.With(change)
		spent := snap.SpentReservations()
		snap = snap.Without(localstorage.Objects{Reservations: spent})
		fmt.Println(len(spent), "released")
	}
	// Output:
	// 0 released
	// 1 released
}

func ExampleParseConfig() {
	config, err := localstorage.ParseConfig([]byte(`{"schedulerStrategy": "spreadout", "diskSelector": [{"name": "nvme", "policy": "RAW", "re": ["nvme.+"]}]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Strategy, config.DiskSelectors)
	// Output: spreadout [{nvme RAW}]
}
