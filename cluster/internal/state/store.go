package state

import (
	"iter"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A store holds the objects of every kind but nodes and pods. It uses their Go
// types, so a new kind needs no code here.
type store struct {
	kinds    immutable.Map[reflect.Type, byNamespace]
	byParent immutable.Groups[Ref, Object]
}

type (
	byNamespace = immutable.Map[string, byName]
	byName      = immutable.Map[storeKey, Object]
)

type storeKey struct {
	name string
	// qualifier tells objects apart whose type stands for many kinds.
	qualifier string
}

func storeKeyOf(o Object) storeKey {
	switch o := o.(type) {
	case *autoscalingv1.Scale: // It does not name its controller's kind.
		return storeKey{o.Name, string(o.UID)}
	case *unstructured.Unstructured:
		return storeKey{o.GetName(), o.GroupVersionKind().GroupKind().String()}
	default:
		return storeKey{name: o.GetName()}
	}
}

// parentOf returns what [Children] finds the object under, if anything.
func parentOf(o Object) (Ref, bool) {
	switch o := o.(type) {
	case *appsv1.ReplicaSet, *appsv1.ControllerRevision, *batchv1.Job:
		return ControllerOf(o), true
	case *storagev1.VolumeAttachment:
		if volume := o.Spec.Source.PersistentVolumeName; volume != nil {
			return Ref{Kind: "PersistentVolume", Name: *volume}, true
		}
	}
	return Ref{}, false
}

func (s *store) find(like Object) Object {
	return s.kinds.At(reflect.TypeOf(like)).At(like.GetNamespace()).At(storeKeyOf(like))
}

func (s *store) put(b *immutable.Batch, o Object) {
	slot := s.kinds.Slot(b, reflect.TypeOf(o)).Slot(b, o.GetNamespace()).Slot(b, storeKeyOf(o))
	if parent, ok := parentOf(*slot); ok {
		s.byParent.Remove(b, parent, *slot)
	}
	if parent, ok := parentOf(o); ok {
		s.byParent.Add(b, parent, o)
	}
	*slot = o
}

// remove takes an object that the store holds.
func (s *store) remove(b *immutable.Batch, o Object) {
	immutable.Edit(b, &s.kinds, reflect.TypeOf(o), func(namespaces *byNamespace) {
		immutable.Edit(b, namespaces, o.GetNamespace(), func(names *byName) { names.Delete(b, storeKeyOf(o)) })
	})
	if parent, ok := parentOf(o); ok {
		s.byParent.Remove(b, parent, o)
	}
}

// Like returns the state's object with the kind, namespace and name of another, or nil.
func (s *State) Like(o Object) Object {
	switch o := o.(type) {
	case *v1.Node:
		if node := s.Node(o.Name); node != nil {
			return node
		}
	case *v1.Pod:
		if pod := s.Pod(o.Namespace, o.Name); pod != nil {
			return pod
		}
	default:
		return s.store.find(o)
	}
	return nil
}

// Others returns all objects but nodes and pods, each kind sorted by namespace and name.
func (s *State) Others() (others []Object) {
	for namespaces := range s.store.kinds.Values() {
		first := len(others)
		for names := range namespaces.Values() {
			others = slices.AppendSeq(others, names.Values())
		}
		slices.SortFunc(others[first:], Compare)
	}
	return others
}

// Get returns the object of this type, namespace and name, or nil.
func Get[O Object](s *State, namespace, name string) O {
	o, _ := s.store.kinds.At(reflect.TypeFor[O]()).At(namespace).At(storeKey{name: name}).(O)
	return o
}

// Has reports whether the state holds any object of this type.
func Has[O Object](s *State) bool { return s.store.kinds.At(reflect.TypeFor[O]()).Len() > 0 }

// All yields the objects of this type, in no particular order.
func All[O Object](s *State) iter.Seq[O] {
	return func(yield func(O) bool) {
		for names := range s.store.kinds.At(reflect.TypeFor[O]()).Values() {
			for held := range names.Values() {
				if o, ok := held.(O); ok && !yield(o) {
					return
				}
			}
		}
	}
}

// In returns the objects of this type in one namespace, sorted by name. Kinds
// without namespaces are in "".
func In[O Object](s *State, namespace string) []O {
	return sortedOfType[O](s.store.kinds.At(reflect.TypeFor[O]()).At(namespace).Values())
}

// Children returns, sorted by name, the ReplicaSets, ControllerRevisions or Jobs of a
// controller, or the VolumeAttachments of a PersistentVolume.
func Children[O Object](s *State, parent Ref) []O {
	return sortedOfType[O](s.store.byParent.Members(parent))
}

func sortedOfType[O Object](objects iter.Seq[Object]) (sorted []O) {
	for held := range objects {
		if o, ok := held.(O); ok {
			sorted = append(sorted, o)
		}
	}
	slices.SortFunc(sorted, Compare)
	return sorted
}
