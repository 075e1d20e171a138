package volumefit_test

import (
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
)

func inZone(name, zone string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelTopologyZone: zone}}
}

func podWithClaim(claim string) *v1.Pod {
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0"},
		Spec:       v1.PodSpec{Volumes: []v1.Volume{{Name: "data", VolumeSource: source}}},
	}
}

func Example() {
	snap := volumefit.NewSnapshot(volumefit.Objects{
		Nodes:             []*v1.Node{{ObjectMeta: inZone("a-0", "a")}, {ObjectMeta: inZone("b-0", "b")}},
		PersistentVolumes: []*v1.PersistentVolume{{ObjectMeta: inZone("disk-1", "b")}},
		PersistentVolumeClaims: []*v1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"},
			Spec:       v1.PersistentVolumeClaimSpec{VolumeName: "disk-1"},
			Status:     v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound},
		}},
	})
	eval, err := snap.Evaluate(podWithClaim("data"), volumefit.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(eval.Feasible())
	fmt.Println(eval.Explain([]string{"a-0"})[0])

	_, err = snap.Evaluate(podWithClaim("logs"), volumefit.Options{})
	fmt.Println(errors.Is(err, volumefit.ErrMissingObject), err)
	// Output:
	// [b-0]
	// volume disk-1 of claim data is in zone b, and the node is in a
	// true persistentvolumeclaim "logs" not found
}
