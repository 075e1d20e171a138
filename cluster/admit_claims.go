package cluster

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// plannedAnnotation marks a claim that this package made up, and that no
// provisioner has had a chance to serve.
const plannedAnnotation = "schedpolicy/planned"

func (s *Snapshot) admitClaim(claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	hasClass := claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, v1.BetaStorageClassAnnotation)
	if hasClass || !object.IsManifest(claim) || claim.Status.Phase == v1.ClaimBound {
		return claim
	}
	class := s.defaultStorageClass()
	if class == nil {
		return claim
	}
	admitted := *claim
	admitted.Spec.StorageClassName = &class.Name
	return &admitted
}

// defaultStorageClass returns the newest of several defaults, or nil.
func (s *Snapshot) defaultStorageClass() (newest *storagev1.StorageClass) {
	for _, class := range slices.SortedFunc(all[*storagev1.StorageClass](s), compareObjects) {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest
}

// planClaim returns the claim that a controller would create from a template.
func (s *Snapshot) planClaim(key Key, meta metav1.ObjectMeta, spec v1.PersistentVolumeClaimSpec) *v1.PersistentVolumeClaim {
	return s.admitClaim(&v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Labels: meta.Labels, OwnerReferences: meta.OwnerReferences,
			Annotations: withDefaults(meta.Annotations, map[string]string{plannedAnnotation: "true"}),
		},
		Spec:   spec,
		Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimPending},
	})
}

// ephemeralClaims plans those of the pod's own claims that the snapshot lacks.
func (s *Snapshot) ephemeralClaims(pod *v1.Pod) (planned []*v1.PersistentVolumeClaim) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		if name, _ := claims.NameOf(pod, volume); get[*v1.PersistentVolumeClaim](s, pod.Namespace, name) == nil {
			template := *volume.Ephemeral.VolumeClaimTemplate
			template.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))}
			planned = append(planned, s.planClaim(Key{pod.Namespace, name}, template.ObjectMeta, template.Spec))
		}
	}
	return planned
}

// withEphemeralClaims adds the claims that a controller would create for a manifest.
func (s *Snapshot) withEphemeralClaims(pod *v1.Pod) *Snapshot {
	if !object.IsManifest(pod) {
		return s
	}
	if planned := s.ephemeralClaims(pod); len(planned) > 0 {
		return s.With(Objects{PersistentVolumeClaims: planned})
	}
	return s
}

// withoutUnforeseeableVolumes leaves out the volumes of planned claims that would
// be provisioned before the pod is scheduled, in a place that cannot be known.
// Taken literally, such a claim would keep its pod from every node.
func (s *Snapshot) withoutUnforeseeableVolumes(pod *v1.Pod) (rest *v1.Pod, gaps []string) {
	if !claims.AnyIn(pod) {
		return pod, nil
	}
	kept := *pod
	kept.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(volume v1.Volume) bool {
		name, _ := claims.NameOf(pod, &volume)
		gap := s.whyUnforeseeable(get[*v1.PersistentVolumeClaim](s, pod.Namespace, name))
		if gap != "" {
			gaps = append(gaps, gap)
		}
		return gap != ""
	})
	if len(gaps) == 0 {
		return pod, nil
	}
	return &kept, gaps
}

// whyUnforeseeable returns "" for an ordinary claim, and for nil.
func (s *Snapshot) whyUnforeseeable(claim *v1.PersistentVolumeClaim) string {
	if claim == nil || !metav1.HasAnnotation(claim.ObjectMeta, plannedAnnotation) || claim.Status.Phase == v1.ClaimBound {
		return ""
	}
	if !has[*storagev1.StorageClass](s) {
		return "new volumes: the input has no StorageClasses"
	}
	class := get[*storagev1.StorageClass](s, "", claims.ClassName(claim))
	if class == nil || class.Provisioner == "kubernetes.io/no-provisioner" || claims.WaitsForConsumer(class) {
		return ""
	}
	return fmt.Sprintf("where new volumes of the StorageClass %q will be, as it binds them before their pods have nodes", class.Name)
}
