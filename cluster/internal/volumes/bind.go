package volumes

import (
	"cmp"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// Bind returns a claim and an existing volume, if the volume controller would bind the
// two without waiting for a pod: because either names the other, or because the claim's
// class binds at once and the volume is the smallest that suits it.
func Bind(s *state.State, claim *v1.PersistentVolumeClaim) []state.Object {
	if claims.Bound(claim) || metav1.HasAnnotation(claim.ObjectMeta, claims.BindCompletedAnnotation) {
		return nil
	}
	matcher, class := claims.NewMatcher(claim), ClassOf(s, claim)
	suits := func(volume *v1.PersistentVolume) bool {
		free := volume.Spec.ClaimRef == nil && (volume.Status.Phase == "" || volume.Status.Phase == v1.VolumeAvailable)
		return free && claims.VolumeClassName(volume) == claims.ClassName(claim) && matcher.Objection(volume, sizeOf(volume)) == ""
	}
	if claim.Spec.VolumeName != "" {
		if volume := volumeOf(s, claim); volume != nil && (suits(volume) || matcher.IsSetAside(volume, sizeOf(volume))) {
			return bound(claim, volume)
		}
		return nil
	}
	if class != nil && claims.WaitsForConsumer(class) {
		return nil // The scheduler's own check finds a volume that is set aside for the claim.
	}
	var best *v1.PersistentVolume
	for volume := range state.All[*v1.PersistentVolume](s) {
		if volume.Spec.ClaimRef != nil && matcher.IsSetAside(volume, sizeOf(volume)) {
			return bound(claim, volume)
		}
		if suits(volume) && (best == nil || cmp.Or(cmp.Compare(sizeOf(volume), sizeOf(best)), cmp.Compare(volume.Name, best.Name)) < 0) {
			best = volume
		}
	}
	if best == nil {
		return nil
	}
	return bound(claim, best)
}

func sizeOf(volume *v1.PersistentVolume) int64 {
	return amount.Of(volume.Spec.Capacity[v1.ResourceStorage])
}

// Reserve returns what the scheduler changes when it gives the pod a node. Each unbound
// claim takes the Available volume that matched names for it, or else is marked to be
// provisioned on the node. That mark tells the storage policies that its space is taken.
func Reserve(s *state.State, pod *v1.Pod, node string, matched func() map[string]string) (changed []state.Object) {
	matched = sync.OnceValue(matched)
	for claim := range ClaimsOf(s, pod) {
		if claim.Spec.VolumeName != "" {
			continue
		}
		if volume := state.Get[*v1.PersistentVolume](s, "", matched()[claim.Name]); volume != nil {
			changed = append(changed, bound(claim, volume)...)
			continue
		}
		marked := *claim
		marked.Annotations = merge.Maps(claim.Annotations, map[string]string{claims.SelectedNodeAnnotation: node})
		changed = append(changed, &marked)
	}
	return changed
}

// bound returns copies of the two that are bound to each other.
func bound(claim *v1.PersistentVolumeClaim, volume *v1.PersistentVolume) []state.Object {
	claim, volume = new(*claim), new(*volume)
	claim.Spec.VolumeName, claim.Status.Phase, claim.Status.Capacity = volume.Name, v1.ClaimBound, volume.Spec.Capacity
	claim.Annotations = merge.Maps(claim.Annotations, map[string]string{claims.BindCompletedAnnotation: "yes"})
	volume.Spec.ClaimRef = &v1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Status.Phase = v1.VolumeBound
	return []state.Object{claim, volume}
}
