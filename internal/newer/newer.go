// Package newer reads fields that k8s.io/api gained after v0.34, the oldest
// release that this module builds with. In a program that links an older
// release than a field's, the field reads as unset.
package newer

import (
	"reflect"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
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

// HasSchedulingGroup reports whether the pod names a pod group in its spec.
func HasSchedulingGroup(pod *v1.Pod) bool {
	group := reflect.ValueOf(&pod.Spec).Elem().FieldByName("SchedulingGroup")
	return group.IsValid() && !group.IsZero()
}
