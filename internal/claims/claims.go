// Package claims reads claims and volumes as Kubernetes does.
package claims

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

const (
	// SelectedNodeAnnotation is how a scheduler asks for a claim to be provisioned
	// on a node.
	SelectedNodeAnnotation = "volume.kubernetes.io/selected-node"
	// BindCompletedAnnotation is how the volume controller says that a claim is bound.
	BindCompletedAnnotation = "pv.kubernetes.io/bind-completed"
)

// NameOf returns the name of the claim that a pod's volume uses, if it uses one.
func NameOf(pod *v1.Pod, volume *v1.Volume) (name string, ok bool) {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName, true
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume), true
	default:
		return "", false
	}
}

// AnyIn reports whether the pod uses a claim.
func AnyIn(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// ClassName returns the name of the claim's class, or "". As in Kubernetes, the
// annotation that came before the field takes precedence.
func ClassName(claim *v1.PersistentVolumeClaim) string {
	if name, ok := claim.Annotations[v1.BetaStorageClassAnnotation]; ok || claim.Spec.StorageClassName == nil {
		return name
	}
	return *claim.Spec.StorageClassName
}

// VolumeClassName is [ClassName] for a volume.
func VolumeClassName(volume *v1.PersistentVolume) string {
	if name, ok := volume.Annotations[v1.BetaStorageClassAnnotation]; ok {
		return name
	}
	return volume.Spec.StorageClassName
}

// WaitsForConsumer reports whether the class binds a claim only once its pod has a node.
func WaitsForConsumer(class *storagev1.StorageClass) bool {
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
