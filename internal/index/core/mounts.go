package core

import (
	"iter"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
)

// A MountIndex holds which placed pods use storage.
type MountIndex struct {
	byClaim   immutable.Map[types.NamespacedName, immutable.Counts[*podindex.Entry]]
	withDisks immutable.Counts[*podindex.Entry]
	// Attachable holds for each row the sum of [Attachable] over its pods.
	Attachable immutable.Vector[int32]
}

// Users yields the pods that name a claim in a persistentVolumeClaim volume, each
// with the number of such volumes.
func (x *MountIndex) Users(claim types.NamespacedName) iter.Seq2[*podindex.Entry, int32] {
	return x.byClaim.At(claim).All()
}

// HasClaims reports whether any pod has a persistentVolumeClaim volume.
func (x *MountIndex) HasClaims() bool { return x.byClaim.Len() > 0 }

// WithDisks yields the pods that have a volume for which [IsDisk] holds.
func (x *MountIndex) WithDisks() iter.Seq2[*podindex.Entry, int32] { return x.withDisks.All() }

// IsDisk reports whether the volume names, without a claim, a disk that two pods
// may be unable to share.
func IsDisk(v *v1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
}

// Attachable returns the most volumes that the pod can have attached to its node.
func Attachable(pod *v1.Pod) int32 {
	var n int32
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		inTree := v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
		if v.PersistentVolumeClaim != nil || v.Ephemeral != nil || inTree {
			n++
		}
	}
	return n
}

func (x *MountIndex) countPod(b *immutable.Batch, row int32, entry *podindex.Entry, pod *v1.Pod, sign int32) {
	if n := Attachable(pod); n > 0 {
		*x.Attachable.Slot(b, row) += sign * n
	}
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		if v.PersistentVolumeClaim != nil {
			claim := types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}
			immutable.Edit(b, &x.byClaim, claim, func(users *immutable.Counts[*podindex.Entry]) { users.Add(b, entry, sign) })
		}
		if IsDisk(v) {
			x.withDisks.Add(b, entry, sign)
		}
	}
}
