// Package object walks and names the API objects that callers hand in.
package object

import (
	"cmp"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NonNil yields the objects in order, skipping nil entries.
func NonNil[T any](objects []*T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, o := range objects {
			if o != nil && !yield(o) {
				return
			}
		}
	}
}

// Key returns the object's namespace and name.
func Key(o metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
}

// IsManifest reports whether the object has never been through an API server,
// which gives each a UID and a creation time.
func IsManifest(o metav1.Object) bool {
	return o.GetUID() == "" && o.GetCreationTimestamp().Time.IsZero()
}

// CompareKeys orders by namespace, then by name.
func CompareKeys(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// SortedNames returns the objects' distinct names, sorted.
func SortedNames[T any, P interface {
	*T
	GetName() string
}](objects []*T) []string {
	var names []string
	for o := range NonNil(objects) {
		names = append(names, P(o).GetName())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
