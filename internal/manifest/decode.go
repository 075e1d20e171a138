package manifest

import (
	"fmt"
	"path"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Decode returns a struct, such as a policy's Objects, in which each slice of
// pointers to a known kind holds the set's objects of that kind, in the order
// read. Of two with one namespace and name, the later takes the earlier's
// place.
func Decode[Objects any](s *Set) (Objects, error) {
	var objects Objects
	for kind, field := range objectFields(reflect.ValueOf(&objects).Elem()) {
		list, err := s.decode(kind.Name, field.Type())
		if err != nil {
			return objects, err
		}
		field.Set(list.Slice3(0, list.Len(), list.Len()))
	}
	return objects, nil
}

func (s *Set) decode(kind string, sliceType reflect.Type) (reflect.Value, error) {
	list := reflect.Zero(sliceType)
	places := map[[2]string]int{}
	for _, e := range s.encoded[kind] {
		object := reflect.New(sliceType.Elem().Elem())
		if err := kubejson.Unmarshal(e.json, object.Interface()); err != nil {
			return list, fmt.Errorf("%s: %s %s: %w", e.source, kind, path.Join(e.namespace, e.name), err)
		}
		if meta, ok := object.Interface().(metav1.Object); ok {
			meta.SetNamespace(e.namespace)
			meta.SetName(e.name)
		}
		key := [2]string{e.namespace, e.name}
		if place, seen := places[key]; seen {
			list.Index(place).Set(object)
		} else {
			places[key], list = list.Len(), reflect.Append(list, object)
		}
	}
	return list, nil
}
