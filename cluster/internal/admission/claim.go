package admission

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// Claim gives a manifest that names no StorageClass the default one. A claim from a
// cluster is returned as it is.
func Claim(s *state.State, claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	if !object.IsManifest(claim) {
		return claim
	}
	return withDefaultClass(s, claim)
}

func withDefaultClass(s *state.State, claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	if namesClass(claim) || claims.Bound(claim) {
		return claim
	}
	class := defaultStorageClass(s)
	if class == nil {
		return claim
	}
	admitted := *claim
	admitted.Spec.StorageClassName = &class.Name
	return &admitted
}

func namesClass(claim *v1.PersistentVolumeClaim) bool {
	return claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, v1.BetaStorageClassAnnotation)
}

// defaultStorageClass returns the newest of several defaults, or nil.
func defaultStorageClass(s *state.State) (newest *storagev1.StorageClass) {
	for _, class := range state.In[*storagev1.StorageClass](s, "") {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest
}

func checkClaim(s *state.State, claim *v1.PersistentVolumeClaim) error {
	if f := validateClaimSpec(&claim.Spec); f != nil {
		return f.under("spec").refusal()
	}
	return checkClaimLimits(claim, objectsOf[*v1.LimitRange](s, claim.Namespace))
}

func validateClaimSpec(spec *v1.PersistentVolumeClaimSpec) *fault {
	if size, set := spec.Resources.Requests[v1.ResourceStorage]; set && size.Sign() <= 0 {
		return faultAt("resources.requests.storage", "must be above zero")
	}
	if slices.Contains(spec.AccessModes, v1.ReadWriteOncePod) && slices.ContainsFunc(spec.AccessModes, func(mode v1.PersistentVolumeAccessMode) bool { return mode != v1.ReadWriteOncePod }) {
		return faultAt("accessModes", "may have no other mode beside ReadWriteOncePod")
	}
	return each("accessModes", spec.AccessModes, func(mode *v1.PersistentVolumeAccessMode) *fault {
		return oneOf("", *mode, v1.ReadWriteOnce, v1.ReadOnlyMany, v1.ReadWriteMany, v1.ReadWriteOncePod)
	})
}

// updateClaim starts from the old spec, as nearly nothing in it may change, and the
// cluster has added to it: a class, a volume.
func updateClaim(s *state.State, old, claim *v1.PersistentVolumeClaim) error {
	wanted := claim.Spec
	claim.Spec = old.Spec
	if old.Spec.VolumeName == "" {
		claim.Spec.VolumeName = wanted.VolumeName
	}
	if old.Spec.StorageClassName == nil && (!namesClass(old) || claims.ClassName(old) == ptr.Deref(wanted.StorageClassName, "")) {
		claim.Spec.StorageClassName = wanted.StorageClassName
	}
	size, hasSize := wanted.Resources.Requests[v1.ResourceStorage]
	if claims.Bound(old) && hasSize {
		claim.Spec.Resources.Requests = merge.Maps(old.Spec.Resources.Requests, v1.ResourceList{v1.ResourceStorage: size})
	}
	if claims.Bound(old) && wanted.VolumeAttributesClassName != nil {
		claim.Spec.VolumeAttributesClassName = wanted.VolumeAttributesClassName
	}
	held := claim.Spec
	setClaimDefaults(&held)
	if f := changedField(&wanted, &held); f != nil {
		return f.under("spec").refusal()
	}
	if err := checkResize(s, old, claim); err != nil {
		return err
	}
	return checkClaim(s, claim)
}

func checkResize(s *state.State, old, claim *v1.PersistentVolumeClaim) error {
	size, oldSize := claim.Spec.Resources.Requests[v1.ResourceStorage], old.Spec.Resources.Requests[v1.ResourceStorage]
	switch change := compare(size, oldSize); {
	case change < 0:
		// A growth that has not happened yet may be taken back in part.
		if capacity, known := old.Status.Capacity[v1.ResourceStorage]; !known || compare(size, capacity) <= 0 {
			return faultAt("spec.resources.requests.storage", "cannot shrink from %s to %s", text(oldSize), text(size)).refusal()
		}
	case change > 0:
		name := claims.ClassName(old)
		if name != "" && !state.Has[*storagev1.StorageClass](s) {
			return nil // see UpdateFindings
		}
		if class := state.Get[*storagev1.StorageClass](s, "", name); class == nil || !ptr.Deref(class.AllowVolumeExpansion, false) {
			return refuse(verdict.Forbidden, "the claim cannot grow from %s to %s without a StorageClass that allows volume expansion", text(oldSize), text(size))
		}
	}
	return nil
}
