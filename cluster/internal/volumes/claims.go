// Package volumes plays the controllers that stand between a pod and its storage: they
// create claims, bind them, provision volumes and attach those to nodes. Its functions
// read a state and return the objects that would change.
package volumes

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// plannedAnnotation marks a claim that is yet to be created in a real cluster, so that
// no provisioner has had a chance to serve it.
const plannedAnnotation = "schedpolicy/planned"

// NewClaim returns the claim that would be created from this metadata and spec.
func NewClaim(namespace, name string, meta metav1.ObjectMeta, spec v1.PersistentVolumeClaimSpec) *v1.PersistentVolumeClaim {
	return &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: meta.Labels, OwnerReferences: meta.OwnerReferences,
			Annotations: merge.Maps(meta.Annotations, map[string]string{plannedAnnotation: "true"}),
		},
		Spec:   spec,
		Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimPending},
	}
}

// EphemeralClaims returns those claims of the pod's generic ephemeral volumes that
// the state lacks.
func EphemeralClaims(s *state.State, pod *v1.Pod) (missing []*v1.PersistentVolumeClaim) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		if name, _ := claims.NameOf(pod, volume); Claim(s, pod.Namespace, name) == nil {
			template := *volume.Ephemeral.VolumeClaimTemplate
			template.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind(state.KindPod))}
			missing = append(missing, admission.Claim(s, NewClaim(pod.Namespace, name, template.ObjectMeta, template.Spec)))
		}
	}
	return missing
}

// Claim returns the claim of this namespace and name, or nil.
func Claim(s *state.State, namespace, name string) *v1.PersistentVolumeClaim {
	return state.Get[*v1.PersistentVolumeClaim](s, namespace, name)
}

// ClaimsOf yields those of the pod's claims that exist.
func ClaimsOf(s *state.State, pod *v1.Pod) iter.Seq[*v1.PersistentVolumeClaim] {
	return func(yield func(*v1.PersistentVolumeClaim) bool) {
		for i := range pod.Spec.Volumes {
			if name, ok := claims.NameOf(pod, &pod.Spec.Volumes[i]); ok {
				if claim := Claim(s, pod.Namespace, name); claim != nil && !yield(claim) {
					return
				}
			}
		}
	}
}

// ClassOf returns the claim's StorageClass, or nil.
func ClassOf(s *state.State, claim *v1.PersistentVolumeClaim) *storagev1.StorageClass {
	return state.Get[*storagev1.StorageClass](s, "", claims.ClassName(claim))
}

func volumeOf(s *state.State, claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	return state.Get[*v1.PersistentVolume](s, "", claim.Spec.VolumeName)
}

// provisions is false for nil.
func provisions(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != "kubernetes.io/no-provisioner"
}

// Release returns what goes once a pod has gone: the claims of its ephemeral volumes,
// and the attachments that no other pod on its node needs.
func Release(s *state.State, pod *v1.Pod) (change state.Change) {
	for i := range pod.Spec.Volumes {
		name, _ := claims.NameOf(pod, &pod.Spec.Volumes[i])
		claim := Claim(s, pod.Namespace, name)
		if claim == nil {
			continue
		}
		if pod.Spec.Volumes[i].Ephemeral != nil {
			change.Without = append(change.Without, claim)
		}
		if slices.ContainsFunc(users(s, claim), func(other *v1.Pod) bool { return other.Spec.NodeName == pod.Spec.NodeName }) {
			continue
		}
		for _, attachment := range attachments(s, claim) {
			if attachment.Spec.NodeName == pod.Spec.NodeName {
				change.Without = append(change.Without, attachment)
			}
		}
	}
	return change
}
