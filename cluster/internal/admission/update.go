package admission

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// Update returns what kubectl apply or helm upgrade makes of an object that exists.
// The manifest must be of the same kind. The quotas are as for [Create].
func Update(s *state.State, old, manifest state.Object) (updated state.Object, quotas []*v1.ResourceQuota, err error) {
	if reflect.TypeOf(old) != reflect.TypeOf(manifest) {
		return nil, nil, immutable("kind").refusal()
	}
	updated = withStatusOf(old, manifest)
	keepMetadata(old, updated)
	if err := updateSpec(s, old, updated); err != nil {
		return nil, nil, err
	}
	if quotas, err = charge(s, old, updated); err != nil {
		return nil, quotas, err
	}
	if own, isQuota := updated.(*v1.ResourceQuota); isQuota { // The old one, with a computed status, must not come back.
		quotas = slices.DeleteFunc(quotas, func(q *v1.ResourceQuota) bool { return q.Name == own.Name })
	}
	return updated, quotas, nil
}

// UpdateFindings returns what [Update] cannot judge: whether a claim may grow, if the
// input has no StorageClasses, and whether a redacted pod, volume or class would change where it may not.
func UpdateFindings(s *state.State, old, manifest state.Object) []verdict.Finding {
	if IsRedacted(old) {
		return []verdict.Finding{{
			Code: verdict.IncompleteInput, Object: state.RefOf(old).String(), Effect: verdict.EffectUnknown,
			Message: "whether its manifest changes a field that cannot change: the dump has those redacted",
		}}
	}
	held, wasClaim := old.(*v1.PersistentVolumeClaim)
	claim, isClaim := manifest.(*v1.PersistentVolumeClaim)
	if !wasClaim || !isClaim || state.Has[*storagev1.StorageClass](s) || claims.ClassName(held) == "" ||
		compare(claim.Spec.Resources.Requests[v1.ResourceStorage], held.Spec.Resources.Requests[v1.ResourceStorage]) <= 0 {
		return nil
	}
	return []verdict.Finding{{
		Code: verdict.MissingKind, Object: state.RefOf(old).String(), Effect: verdict.EffectUnknown,
		Message: fmt.Sprintf("whether the StorageClass %q lets a claim grow: the input has no StorageClasses", claims.ClassName(held)),
	}}
}

// withStatusOf returns a shallow copy of the manifest with the status of old. Only a
// Node's manifest may bring a status, as that is where its size is.
func withStatusOf(old, manifest state.Object) state.Object {
	if generic, ok := manifest.(*unstructured.Unstructured); ok {
		// Its metadata is a map, which a shallow copy would share.
		own := &unstructured.Unstructured{Object: maps.Clone(generic.Object)}
		if metadata, ok := own.Object["metadata"].(map[string]any); ok {
			own.Object["metadata"] = maps.Clone(metadata)
		}
		if held, ok := old.(*unstructured.Unstructured); ok && held.Object["status"] != nil {
			own.Object["status"] = held.Object["status"]
		}
		return own
	}
	own := reflect.New(reflect.TypeOf(manifest).Elem())
	own.Elem().Set(reflect.ValueOf(manifest).Elem())
	_, isNode := manifest.(*v1.Node)
	if status := own.Elem().FieldByName("Status"); status.IsValid() && (!isNode || status.IsZero()) {
		status.Set(reflect.ValueOf(old).Elem().FieldByName("Status"))
	}
	updated, _ := reflect.TypeAssert[state.Object](own)
	return updated
}

func keepMetadata(old, o state.Object) {
	o.SetUID(old.GetUID())
	o.SetCreationTimestamp(old.GetCreationTimestamp())
	o.SetDeletionTimestamp(old.GetDeletionTimestamp())
	o.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	o.SetGeneration(old.GetGeneration())
	o.SetResourceVersion(old.GetResourceVersion())
	if owners := old.GetOwnerReferences(); len(owners) > 0 {
		o.SetOwnerReferences(owners)
	}
	if len(o.GetFinalizers()) == 0 {
		o.SetFinalizers(old.GetFinalizers())
	}
	switch o.(type) {
	case *v1.Pod, *v1.Node, *v1.Namespace, *v1.PersistentVolume, *v1.PersistentVolumeClaim:
		// Much of their metadata comes from the cluster, such as a node's zone or a claim's binding.
		o.SetLabels(merge.Maps(old.GetLabels(), o.GetLabels()))
		o.SetAnnotations(merge.Maps(old.GetAnnotations(), o.GetAnnotations()))
	default:
		kept := maps.Clone(old.GetAnnotations())
		maps.DeleteFunc(kept, func(key, _ string) bool {
			return !strings.HasPrefix(key, "deployment.kubernetes.io/") && key != appsv1.DeprecatedTemplateGeneration
		})
		o.SetAnnotations(merge.Maps(o.GetAnnotations(), kept))
	}
}

// as returns an object that is known to have the type of another.
func as[O state.Object](o state.Object, _ O) O {
	typed, _ := o.(O)
	return typed
}

// updateSpec completes o, which is a copy of the manifest, and judges the change.
func updateSpec(s *state.State, old, o state.Object) error {
	var f *fault
	switch o := o.(type) {
	case *v1.Pod:
		return updatePod(s, as(old, o), o)
	case *v1.PersistentVolumeClaim:
		return updateClaim(s, as(old, o), o)
	case *v1.ResourceQuota:
		return updateQuota(s, as(old, o), o)
	case *v1.PersistentVolume:
		if IsRedacted(old) {
			o.Spec.PersistentVolumeSource = RedactVolume(o).Spec.PersistentVolumeSource
		}
		f = updateVolume(&as(old, o).Spec, &o.Spec).under("spec")
	case *resourcev1.ResourceClaim:
		f = updateDeviceClaim(&as(old, o).Spec, &o.Spec)
	case *resourcev1.ResourceClaimTemplate:
		f = updateDeviceClaim(&as(old, o).Spec.Spec, &o.Spec.Spec).under("spec")
	case *podgroup.PodGroup:
		f = updatePodGroup(as(old, o), o)
	case *storagev1.StorageClass:
		if IsRedacted(old) {
			o.Parameters = RedactClass(o).Parameters
		}
		f = changedStorageClass(as(old, o), o)
	case *schedulingv1.PriorityClass:
		f = cmp.Or(
			unchanged("value", as(old, o).Value, o.Value),
			unchangedOr("preemptionPolicy", as(old, o).PreemptionPolicy, o.PreemptionPolicy, v1.PreemptLowerPriority))
	case *policyv1.PodDisruptionBudget:
		if !same(&as(old, o).Spec, &o.Spec) {
			o.Status = policyv1.PodDisruptionBudgetStatus{}
		}
	default:
		f = updateWorkload(old, o).under("spec")
	}
	if f != nil {
		return f.refusal()
	}
	// An object that was written by hand may break a rule already. That is not the update's fault.
	if err := check(s, o); err != nil && !reflect.DeepEqual(err, check(s, old)) {
		return err
	}
	return nil
}

func unchanged[T any](path string, old, value T) *fault {
	if same(&old, &value) {
		return nil
	}
	return immutable(path)
}

// unchangedOr is [unchanged] for a field with a default.
func unchangedOr[T any](path string, old, value *T, byDefault T) *fault {
	return unchanged(path, ptr.Deref(old, byDefault), ptr.Deref(value, byDefault))
}

func changedStorageClass(old, class *storagev1.StorageClass) *fault {
	return cmp.Or(
		unchanged("provisioner", old.Provisioner, class.Provisioner),
		unchanged("parameters", old.Parameters, class.Parameters),
		unchangedOr("reclaimPolicy", old.ReclaimPolicy, class.ReclaimPolicy, v1.PersistentVolumeReclaimDelete),
		unchangedOr("volumeBindingMode", old.VolumeBindingMode, class.VolumeBindingMode, storagev1.VolumeBindingImmediate))
}

func updateVolume(old, spec *v1.PersistentVolumeSpec) *fault {
	f := cmp.Or(
		changedField(&spec.PersistentVolumeSource, &old.PersistentVolumeSource),
		unchangedOr("volumeMode", old.VolumeMode, spec.VolumeMode, v1.PersistentVolumeFilesystem))
	if old.NodeAffinity != nil && spec.NodeAffinity != nil {
		f = cmp.Or(f, unchanged("nodeAffinity", old.NodeAffinity, spec.NodeAffinity))
	}
	spec.PersistentVolumeSource, spec.NodeAffinity = old.PersistentVolumeSource, cmp.Or(spec.NodeAffinity, old.NodeAffinity)
	// A manifest may reserve the volume by name. The binding adds the claim's UID to that.
	if spec.ClaimRef == nil || old.ClaimRef != nil && changedField(spec.ClaimRef, old.ClaimRef) == nil {
		spec.ClaimRef = old.ClaimRef
	}
	return f
}
