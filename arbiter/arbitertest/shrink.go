package arbitertest

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

// smallest takes steps that keep the scenario failing until there are none.
// Rapid shrinks only inside a test, and its choices rather than their result.
func smallest(s Scenario, fails func(Scenario) bool) Scenario {
	for shrunk := true; shrunk; {
		shrunk = false
		for candidate := range smaller(reflect.ValueOf(s)) {
			if next := candidate.Interface().(Scenario); fails(next) {
				s, shrunk = next, true
				break
			}
		}
	}
	return s
}

// smaller yields copies of v that are one step simpler: without one element of a
// list or map, with one pointer nil, or with one quantity made plain. It
// never writes to v.
func smaller(v reflect.Value) iter.Seq[reflect.Value] {
	return func(yield func(reflect.Value) bool) {
		if list, ok := reflect.TypeAssert[v1.ResourceList](v); ok {
			for _, simpler := range simplerLists(list) {
				if !yield(reflect.ValueOf(simpler)) {
					return
				}
			}
			return
		}
		for _, p := range partsOf(v) {
			if p.without.IsValid() && !yield(p.without) {
				return
			}
			for simpler := range smaller(p.value) {
				if !yield(p.with(simpler)) {
					return
				}
			}
		}
	}
}

// simplerLists drops one resource, or makes it one core or 1 GiB. On a node with
// one byte of memory, even a sound formula would fail.
func simplerLists(list v1.ResourceList) (simpler []v1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		without := maps.Clone(list)
		delete(without, name)
		simpler = append(simpler, without)

		plain := "1"
		if name == v1.ResourceMemory {
			plain = "1Gi"
		}
		if quantity := list[name]; quantity.String() != plain {
			changed := maps.Clone(list)
			changed[name] = resource.MustParse(plain)
			simpler = append(simpler, changed)
		}
	}
	return simpler
}

// A part is something within a value, with the means to take it out or change it.
type part struct {
	value   reflect.Value
	without reflect.Value // invalid if it must stay
	with    func(reflect.Value) reflect.Value
}

func partsOf(v reflect.Value) (parts []part) {
	t := v.Type()
	switch {
	case t.Kind() == reflect.Pointer && !v.IsNil():
		return []part{{v.Elem(), reflect.Zero(t), func(target reflect.Value) reflect.Value { return copyOf(target).Addr() }}}
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[arbiter.Options]():
		for field, value := range v.Fields() {
			if field.IsExported() {
				parts = append(parts, part{value: value, with: func(value reflect.Value) reflect.Value {
					changed := copyOf(v)
					changed.FieldByIndex(field.Index).Set(value)
					return changed
				}})
			}
		}
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			splice := func(items ...reflect.Value) reflect.Value {
				return reflect.AppendSlice(reflect.Append(reflect.AppendSlice(reflect.Zero(t), v.Slice(0, i)), items...), v.Slice(i+1, v.Len()))
			}
			parts = append(parts, part{v.Index(i), splice(), func(item reflect.Value) reflect.Value { return splice(item) }})
		}
	case t.Kind() == reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			set := func(value reflect.Value) reflect.Value {
				changed := reflect.MakeMap(t)
				for key, value := range v.Seq2() {
					changed.SetMapIndex(key, value)
				}
				changed.SetMapIndex(key, value)
				return changed
			}
			parts = append(parts, part{v.MapIndex(key), set(reflect.Value{}), set})
		}
	}
	return parts
}

func copyOf(v reflect.Value) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}
