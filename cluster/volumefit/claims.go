package volumefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// A use is one of the pod's volumes that has a claim.
type use struct {
	name      string
	claim     *v1.PersistentVolumeClaim // nil if it is not in the snapshot
	ephemeral bool
}

// findClaims returns the pod's claims, or the first objection of any plugin to
// one of them.
func (n *needs) findClaims() ([]use, error) {
	var uses []use
	for i := range n.pod.Spec.Volumes {
		volume := &n.pod.Spec.Volumes[i]
		if name, ok := claims.NameOf(n.pod, volume); ok {
			uses = append(uses, use{name, n.snapshot.claim(n.pod.Namespace, name), volume.PersistentVolumeClaim == nil})
		}
	}
	if len(uses) > 0 && n.storageLeftOut() {
		n.leaveUnchecked(byrow.Gap{What: "the pod's claims, as there are no PersistentVolumeClaims although running pods have some", Decisive: true})
		return nil, nil
	}
	if len(uses) == 0 {
		return nil, nil
	}
	for _, plugin := range n.options.claimCheckers() {
		if rejection := n.objection(plugin, uses); rejection != nil {
			rejection.Plugin = plugin
			return nil, rejection
		}
	}
	isMissing := func(u use) bool { return u.claim == nil }
	if i := slices.IndexFunc(uses, isMissing); i >= 0 && n.options.filters(byrow.NodeVolumeLimits) {
		n.missingClaim = uses[i].name
	}
	return slices.DeleteFunc(uses, isMissing), nil
}

// objection returns a plugin's first objection to any of the claims, or nil.
func (n *needs) objection(plugin string, uses []use) *byrow.Rejection {
	var checks []func(use) *byrow.Rejection
	switch plugin {
	case byrow.VolumeRestrictions:
		checks = append(checks, checkExists)
	case byrow.VolumeBinding:
		checks = append(checks, n.checkUsable, n.checkBindable)
	case byrow.VolumeZone:
		checks = append(checks, n.checkHasZone)
	}
	for _, check := range checks {
		for _, u := range uses {
			if rejection := check(u); rejection != nil {
				return rejection
			}
		}
	}
	return nil
}

func (s *Snapshot) claim(namespace, name string) *v1.PersistentVolumeClaim {
	return s.claims.At(types.NamespacedName{Namespace: namespace, Name: name})
}

// storageLeftOut tells a snapshot that was made without storage from a cluster
// that has none: a pod cannot have been placed without its claim.
func (n *needs) storageLeftOut() bool {
	s := n.snapshot
	return s.claims.Len()+s.classes.Len()+s.volumes.byName.Len() == 0 && n.index.Mounts.HasClaims()
}

// volumesLeftOut is the same for the volumes of bound claims.
func (n *needs) volumesLeftOut() bool { return n.snapshot.volumes.byName.Len() == 0 }

func missing(format string, args ...any) *byrow.Rejection {
	return &byrow.Rejection{Message: fmt.Sprintf(format, args...), Kind: ErrMissingObject}
}

func notReady(format string, args ...any) *byrow.Rejection {
	return &byrow.Rejection{Message: fmt.Sprintf(format, args...), Kind: ErrClaimNotReady}
}

func checkExists(u use) *byrow.Rejection {
	if u.claim == nil && !u.ephemeral {
		return missing("persistentvolumeclaim %q not found", u.name)
	}
	return nil
}

func (n *needs) checkUsable(u use) *byrow.Rejection {
	switch {
	case u.claim == nil && u.ephemeral:
		return missing("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", u.name)
	case u.claim == nil:
		return checkExists(u)
	case u.claim.Status.Phase == v1.ClaimLost:
		return notReady("persistentvolumeclaim %q bound to non-existent persistentvolume %q", u.name, u.claim.Spec.VolumeName)
	case u.claim.DeletionTimestamp != nil:
		return notReady("persistentvolumeclaim %q is being deleted", u.name)
	case !u.ephemeral:
		return nil
	}
	if err := ephemeral.VolumeIsForPod(n.pod, u.claim); err != nil {
		return notReady("%v", err)
	}
	return nil
}

// checkBindable refuses a claim that is not bound and is not waiting for a node.
func (n *needs) checkBindable(u use) *byrow.Rejection {
	className := claims.ClassName(u.claim)
	class := n.snapshot.classes.At(className)
	r := notReady("pod has unbound immediate PersistentVolumeClaims")
	switch {
	case isBound(u.claim):
		return nil
	case u.claim.Spec.VolumeName != "":
		r.Cause = fmt.Sprintf("claim %q names the volume %q, and is not yet bound to it", u.name, u.claim.Spec.VolumeName)
	case className == "":
		r.Cause = fmt.Sprintf("claim %q has no StorageClass, and no volume has been bound to it", u.name)
	case class == nil:
		r.Cause = fmt.Sprintf("claim %q is of the StorageClass %q, which was not found", u.name, className)
	case claims.WaitsForConsumer(class):
		return nil
	default:
		r.Cause = fmt.Sprintf("claim %q is of the StorageClass %q, which binds at once, and %s has not provided a volume", u.name, className, class.Provisioner)
	}
	return r
}

// checkHasZone refuses a claim that will have a volume before the pod has a node,
// while that volume's labels are unknown.
func (n *needs) checkHasZone(u use) *byrow.Rejection {
	if u.ephemeral || u.claim == nil {
		return checkExists(u)
	}
	name, className := u.claim.Spec.VolumeName, claims.ClassName(u.claim)
	switch class := n.snapshot.classes.At(className); {
	case name != "" && n.snapshot.volumes.byName.At(name) == nil && !n.volumesLeftOut():
		return missing("persistentvolume %q not found", name)
	case name != "":
		return nil
	case className == "":
		return notReady("PersistentVolumeClaim had no pv name and storageClass name")
	case class == nil:
		return missing("storageclass.storage.k8s.io %q not found", className)
	case !claims.WaitsForConsumer(class):
		return notReady("PersistentVolume had no name")
	default:
		return nil
	}
}

// isBound also believes the phase, which the controller sets after the
// annotation, and which is all that a claim written by hand has.
func isBound(claim *v1.PersistentVolumeClaim) bool {
	completed := metav1.HasAnnotation(claim.ObjectMeta, claims.BindCompletedAnnotation) || claim.Status.Phase == v1.ClaimBound
	return claim.Spec.VolumeName != "" && completed
}
