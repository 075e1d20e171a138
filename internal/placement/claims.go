package placement

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/claims"
)

// SelectedNode returns the node that the claim is to be provisioned on, if any.
func SelectedNode(claim *v1.PersistentVolumeClaim) string {
	return claim.Annotations[claims.SelectedNodeAnnotation]
}

// Bound reports whether the claim has its volume.
func Bound(claim *v1.PersistentVolumeClaim) bool { return claim.Status.Phase == v1.ClaimBound }

// MadeFor tells whether a claim, which may be nil, is the very one that the
// volume's claimRef names. The caller has matched the names.
func MadeFor(volume *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) bool {
	if claim == nil || volume.Status.Phase == v1.VolumeReleased || volume.Status.Phase == v1.VolumeFailed {
		return false
	}
	ref := volume.Spec.ClaimRef
	return ref == nil || ref.UID == "" || ref.UID == claim.UID
}

func claimRef(volume *v1.PersistentVolume) (types.NamespacedName, bool) {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, true
	}
	return types.NamespacedName{}, false
}

// ClassOf returns the claim's class, or nil if it names none.
func (l *Ledger) ClassOf(claim *v1.PersistentVolumeClaim) (*storagev1.StorageClass, error) {
	name := claims.ClassName(claim)
	if name == "" {
		return nil, nil
	}
	if class := l.Class(name); class != nil {
		return class, nil
	}
	return nil, fmt.Errorf("%w: StorageClass %q, of claim %q", ErrMissingObject, name, claim.Name)
}

// ClaimsOf returns the pod's distinct claims in the order of its volumes, those of
// generic ephemeral volumes included.
func (l *Ledger) ClaimsOf(pod *v1.Pod) ([]*v1.PersistentVolumeClaim, error) {
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	var found []*v1.PersistentVolumeClaim
	seen := map[string]bool{}
	for i := range pod.Spec.Volumes {
		name, ok := claims.NameOf(pod, &pod.Spec.Volumes[i])
		if !ok {
			continue
		}
		claim := l.claims.At(types.NamespacedName{Namespace: pod.Namespace, Name: name})
		if claim == nil {
			return nil, fmt.Errorf("%w: PersistentVolumeClaim %q", ErrMissingObject, name)
		}
		if !seen[name] {
			seen[name], found = true, append(found, claim)
		}
	}
	return found, nil
}
