package jsonview

import (
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// A Map is an [Object] whose values are all known already.
type Map map[string]Value

// Keys implements [Object].
func (m Map) Keys() []string { return slices.Sorted(maps.Keys(m)) }

// Field implements [Object].
func (m Map) Field(key string) (Value, bool) {
	value, ok := m[key]
	return value, ok
}

// A stringMap gives labels and annotations without the cost of reflection.
type stringMap map[string]string

func (m stringMap) Keys() []string { return slices.Sorted(maps.Keys(m)) }

func (m stringMap) Field(key string) (Value, bool) {
	value, ok := m[key]
	return value, ok
}

// A resourceList does the same for requests and capacities.
type resourceList v1.ResourceList

func (l resourceList) Keys() []string { return sortedKeys(reflect.ValueOf(l)) }

func (l resourceList) Field(key string) (Value, bool) {
	quantity, ok := l[v1.ResourceName(key)]
	return quantity.String(), ok
}

type mapObject struct {
	element reader
	value   reflect.Value
}

func (m *mapObject) Keys() []string { return sortedKeys(m.value) }

func (m *mapObject) Field(key string) (Value, bool) {
	element := m.value.MapIndex(reflect.ValueOf(key).Convert(m.value.Type().Key()))
	if !element.IsValid() {
		return nil, false
	}
	return m.element(element), true
}

func sortedKeys(m reflect.Value) []string {
	keys := make([]string, 0, m.Len())
	for key := range m.Seq() {
		keys = append(keys, key.String())
	}
	slices.Sort(keys)
	return keys
}
