package engine

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

// toJS converts one level. Lists become real arrays, so that sort and push work.
func toJS(vm *goja.Runtime, value jsonview.Value) goja.Value {
	switch value := value.(type) {
	case jsonview.Object:
		return vm.NewDynamicObject(&view{vm: vm, source: value})
	case []jsonview.Value:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = toJS(vm, item)
		}
		return vm.NewArray(items...)
	default:
		return vm.ToValue(value)
	}
}

// A view is one run's copy-on-write face of shared data. Whatever the script
// reads or writes is kept in the view, so that objects keep their identity and
// changes last for the run and no longer.
type view struct {
	vm     *goja.Runtime
	source jsonview.Object
	// A nil value marks a deleted key. Most views are asked for a key or two,
	// which the array holds without the cost of a map.
	few  [2]property
	used int
	rest map[string]goja.Value
}

type property struct {
	key   string
	value goja.Value
}

func (v *view) Get(key string) goja.Value {
	for _, p := range v.few[:v.used] {
		if p.key == key {
			return p.value
		}
	}
	if value, ok := v.rest[key]; ok {
		return value
	}
	field, ok := v.source.Field(key)
	if !ok {
		return nil
	}
	value := toJS(v.vm, field)
	v.keep(key, value)
	return value
}

func (v *view) keep(key string, value goja.Value) {
	for i := range v.used {
		if v.few[i].key == key {
			v.few[i].value = value
			return
		}
	}
	switch {
	case v.used < len(v.few):
		v.few[v.used] = property{key, value}
		v.used++
	case v.rest == nil:
		v.rest = map[string]goja.Value{key: value}
	default:
		v.rest[key] = value
	}
}

func (v *view) Has(key string) bool { return v.Get(key) != nil }

func (v *view) Set(key string, value goja.Value) bool {
	switch {
	case value != nil:
		v.keep(key, value)
	case !v.Has(key): // Object.defineProperty was given no value
		v.keep(key, goja.Undefined())
	}
	return true
}

func (v *view) Delete(key string) bool {
	v.keep(key, nil)
	return true
}

func (v *view) Keys() []string {
	keys := v.source.Keys()
	for _, p := range v.few[:v.used] {
		keys = append(keys, p.key)
	}
	for key := range v.rest {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), v.deleted)
}

func (v *view) deleted(key string) bool {
	value, kept := v.rest[key]
	return kept && value == nil || slices.ContainsFunc(v.few[:v.used], func(p property) bool { return p.key == key && p.value == nil })
}
