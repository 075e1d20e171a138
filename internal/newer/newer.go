// Package newer reads fields that k8s.io/api gained after v0.34, the oldest
// release that this module builds with. In a program that links an older
// release than a field's, the field reads as unset.
package newer

import (
	"reflect"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// A Field is a field of type T that a Struct may have.
type Field[Struct, T any] struct{ index []int }

// The fields that kube-scheduler reads.
var (
	PodStatusResources            = fieldOf[v1.PodStatus, *v1.ResourceRequirements]("Resources")
	PodStatusAllocatedResources   = fieldOf[v1.PodStatus, v1.ResourceList]("AllocatedResources")
	BindMountOptions              = fieldOf[v1.VolumeMount, []string]("BindMountOptions")
	PreventPodSchedulingIfMissing = fieldOf[storagev1.CSIDriverSpec, *bool]("PreventPodSchedulingIfMissing")
)

func fieldOf[Struct, T any](name string) Field[Struct, T] {
	field, _ := reflect.TypeFor[Struct]().FieldByName(name)
	return Field[Struct, T]{field.Index}
}

// Linked reports whether this program's k8s.io/api has the field.
func (f Field[Struct, T]) Linked() bool { return f.index != nil }

// Of returns the field's value.
func (f Field[Struct, T]) Of(s *Struct) (value T) {
	if f.Linked() {
		value, _ = reflect.TypeAssert[T](reflect.ValueOf(s).Elem().FieldByIndex(f.index))
	}
	return value
}

// The type of this field is newer too, so it cannot be a [Field].
var schedulingGroup, hasPodGroups = reflect.TypeFor[v1.PodSpec]().FieldByName("SchedulingGroup")

// HasPodGroups reports whether this program's k8s.io/api has spec.schedulingGroup.
func HasPodGroups() bool { return hasPodGroups }

// PodGroupName returns the pod's spec.schedulingGroup.podGroupName, or "".
func PodGroupName(pod *v1.Pod) string {
	if !hasPodGroups {
		return ""
	}
	group := reflect.ValueOf(&pod.Spec).Elem().FieldByIndex(schedulingGroup.Index)
	if group.IsNil() {
		return ""
	}
	name, _ := reflect.TypeAssert[*string](group.Elem().FieldByName("PodGroupName"))
	return ptr.Deref(name, "")
}
