package cluster

import (
	"cmp"
	"iter"
	"reflect"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A store holds, by Go type, the objects of every kind but nodes and pods. It
// walks the fields of [Objects], so a new kind needs no code here.
type store struct {
	kinds immutable.Map[reflect.Type, immutable.Map[storeKey, metav1.Object]]
}

type storeKey struct {
	types.NamespacedName
	uid types.UID // of a Scale alone
}

func storeKeyOf(o metav1.Object) storeKey {
	key := storeKey{NamespacedName: object.Key(o)}
	if scale, ok := o.(*autoscalingv1.Scale); ok {
		key.uid = scale.UID
	}
	return key
}

// storedFields are the indexes in [Objects] of the lists that a store holds.
var storedFields = func() (indexes []int) {
	for field := range reflect.TypeFor[Objects]().Fields() {
		if field.Type.Kind() == reflect.Slice && field.Name != "Nodes" && field.Name != "Pods" {
			indexes = append(indexes, field.Index[0])
		}
	}
	return indexes
}()

// storedLists yields the lists of objects, all but Nodes and Pods.
func storedLists(o *Objects) iter.Seq[reflect.Value] {
	return func(yield func(reflect.Value) bool) {
		fields := reflect.ValueOf(o).Elem()
		for _, i := range storedFields {
			if !yield(fields.Field(i)) {
				return
			}
		}
	}
}

// itemsOf yields the objects of a list that are not nil.
func itemsOf(list reflect.Value) iter.Seq[metav1.Object] {
	return func(yield func(metav1.Object) bool) {
		for i := range list.Len() {
			item := list.Index(i)
			if o, ok := reflect.TypeAssert[metav1.Object](item); ok && !item.IsNil() && !yield(o) {
				return
			}
		}
	}
}

func withoutNils(o Objects) Objects {
	o.Nodes, o.Pods = slices.Collect(object.NonNil(o.Nodes)), slices.Collect(object.NonNil(o.Pods))
	for list := range storedLists(&o) {
		kept := reflect.Zero(list.Type())
		for item := range itemsOf(list) {
			kept = reflect.Append(kept, reflect.ValueOf(item))
		}
		list.Set(kept)
	}
	return o
}

// put adds or replaces the objects, and reports whether there were any.
func (s *store) put(b *immutable.Batch, objects *Objects) (changed bool) {
	for list := range storedLists(objects) {
		if list.Len() == 0 {
			continue
		}
		for o := range itemsOf(list) {
			s.kinds.Slot(b, list.Type().Elem()).Set(b, storeKeyOf(o), o)
			changed = true
		}
	}
	return changed
}

// take removes the objects, and replaces each list by what was held in its stead.
func (s *store) take(b *immutable.Batch, objects *Objects) (changed bool) {
	for list := range storedLists(objects) {
		if list.Len() == 0 {
			continue
		}
		kind, taken := list.Type().Elem(), reflect.Zero(list.Type())
		for o := range itemsOf(list) {
			if held := s.kinds.At(kind).At(storeKeyOf(o)); held != nil && sameIncarnation(o, held) {
				immutable.Edit(b, &s.kinds, kind, func(m *immutable.Map[storeKey, metav1.Object]) { m.Delete(b, storeKeyOf(o)) })
				taken, changed = reflect.Append(taken, reflect.ValueOf(held)), true
			}
		}
		list.Set(taken)
	}
	return changed
}

// sameIncarnation is false if the held object has taken the name of the other.
func sameIncarnation(named, held metav1.Object) bool {
	return named.GetUID() == "" || named.GetUID() == held.GetUID()
}

// fill sets each list to the objects held, sorted.
func (s *store) fill(objects *Objects) {
	for list := range storedLists(objects) {
		for _, o := range slices.SortedFunc(s.kinds.At(list.Type().Elem()).Values(), compareObjects) {
			list.Set(reflect.Append(list, reflect.ValueOf(o)))
		}
	}
}

func compareObjects[O metav1.Object](a, b O) int {
	return cmp.Or(object.CompareKeys(object.Key(a), object.Key(b)), cmp.Compare(a.GetUID(), b.GetUID()))
}

// get returns the object of this type, namespace and name, or nil.
func get[O metav1.Object](s *Snapshot, namespace, name string) O {
	key := storeKey{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}
	o, _ := s.store.kinds.At(reflect.TypeFor[O]()).At(key).(O)
	return o
}

// has reports whether the snapshot holds any object of this type.
func has[O metav1.Object](s *Snapshot) bool { return s.store.kinds.At(reflect.TypeFor[O]()).Len() > 0 }

// all yields the objects of this type, in no particular order.
func all[O metav1.Object](s *Snapshot) iter.Seq[O] {
	return func(yield func(O) bool) {
		for held := range s.store.kinds.At(reflect.TypeFor[O]()).Values() {
			if o, ok := held.(O); ok && !yield(o) {
				return
			}
		}
	}
}
