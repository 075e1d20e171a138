package state

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An Object is a pointer to an API object of any kind. Its Go type stands for its kind.
type Object = metav1.Object

// Objects are objects of any kinds, none of them nil. Nodes and pods stand apart
// because most changes have nothing else, and most policies then have no work.
type Objects struct {
	Nodes  []*v1.Node
	Pods   []*v1.Pod
	Others []Object
}

// ObjectsOf sorts the objects into their lists.
func ObjectsOf[O Object](objects ...O) (sorted Objects) {
	for _, o := range objects {
		sorted.Add(o)
	}
	return sorted
}

// Add appends each object to its list.
func (o *Objects) Add(objects ...Object) {
	for _, object := range objects {
		switch object := object.(type) {
		case *v1.Node:
			o.Nodes = append(o.Nodes, object)
		case *v1.Pod:
			o.Pods = append(o.Pods, object)
		default:
			o.Others = append(o.Others, object)
		}
	}
}

// All returns the objects in one list: nodes first, and pods last.
func (o Objects) All() []Object {
	return slices.Concat(AsObjects(o.Nodes), o.Others, AsObjects(o.Pods))
}

// Len returns the number of objects.
func (o Objects) Len() int { return len(o.Nodes) + len(o.Pods) + len(o.Others) }

// Pick returns those of the Others that have one type.
func Pick[O Object](objects Objects) (picked []O) {
	for _, other := range objects.Others {
		if o, ok := other.(O); ok {
			picked = append(picked, o)
		}
	}
	return picked
}

// Compare orders objects by namespace and name.
func Compare[O Object](a, b O) int {
	return cmp.Or(object.CompareKeys(object.Key(a), object.Key(b)), cmp.Compare(a.GetUID(), b.GetUID()))
}
