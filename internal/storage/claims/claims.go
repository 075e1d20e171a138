// Package claims reads claims and volumes as Kubernetes does.
package claims

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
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

// SelectedNode returns the node that the claim is to be provisioned on, if any.
func SelectedNode(claim *v1.PersistentVolumeClaim) string {
	return claim.Annotations[SelectedNodeAnnotation]
}

// Bound reports whether the claim's status says that it has its volume.
func Bound(claim *v1.PersistentVolumeClaim) bool { return claim.Status.Phase == v1.ClaimBound }

// Ref returns the key in the volume's claimRef, which must be set.
func Ref(volume *v1.PersistentVolume) types.NamespacedName {
	return types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
}

// MadeFor tells whether a claim, which may be nil, is the very one that the
// volume's claimRef names. The caller has matched the names.
func MadeFor(volume *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) bool {
	if claim == nil || volume.Status.Phase == v1.VolumeReleased || volume.Status.Phase == v1.VolumeFailed {
		return false
	}
	ref := volume.Spec.ClaimRef
	return ref == nil || ref.UID == "" || ref.UID == claim.UID
}

// WaitsForConsumer reports whether the class binds a claim only once its pod has a node.
func WaitsForConsumer(class *storagev1.StorageClass) bool {
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
