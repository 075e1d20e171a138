package cluster

import (
	"reflect"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A state holds objects of any kinds in one list. These two functions walk the fields of
// [Objects], so a new kind needs no code here.

// listFields holds the index of each list in [Objects] but Nodes and Pods, and listOf
// the same by the type of its items.
var listFields, listOf = func() (indexes []int, byType map[reflect.Type]int) {
	byType = map[reflect.Type]int{}
	for field := range reflect.TypeFor[Objects]().Fields() {
		if field.Type.Kind() == reflect.Slice && field.Name != "Nodes" && field.Name != "Pods" {
			indexes, byType[field.Type.Elem()] = append(indexes, field.Index[0]), field.Index[0]
		}
	}
	return indexes, byType
}()

// flatten leaves out nil entries.
func (o *Objects) flatten() state.Objects {
	flat := state.Objects{Nodes: withoutNil(o.Nodes), Pods: withoutNil(o.Pods), Others: append(storageSettingsOf(o), o.Doubts.objects()...)}
	fields := reflect.ValueOf(o).Elem()
	for _, index := range listFields {
		list := fields.Field(index)
		for i := range list.Len() {
			if item, ok := reflect.TypeAssert[state.Object](list.Index(i)); ok && !list.Index(i).IsNil() {
				flat.Others = append(flat.Others, item)
			}
		}
	}
	return flat
}

func withoutNil[T any](objects []*T) []*T {
	if !slices.Contains(objects, nil) {
		return objects
	}
	return slices.Collect(object.NonNil(objects))
}

// objectsOf undoes flatten.
func objectsOf(flat state.Objects) Objects {
	o := Objects{Nodes: flat.Nodes, Pods: flat.Pods, Doubts: doubtsOf(state.Pick[*doubt](flat))}
	o.CarinaConfig, o.StorageDrivers = storageSettingsIn(flat)
	fields := reflect.ValueOf(&o).Elem()
	for _, item := range flat.Others {
		if index, listed := listOf[reflect.TypeOf(item)]; listed {
			fields.Field(index).Set(reflect.Append(fields.Field(index), reflect.ValueOf(item)))
		}
	}
	return o
}
