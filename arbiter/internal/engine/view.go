package engine

import (
	"maps"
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

// A view is a copy-on-write JavaScript object over shared data. Whatever the script
// reads or writes is kept in the view, so that objects keep their identity and
// changes last for the run and no longer.
type view struct {
	vm     *goja.Runtime
	source jsonview.Object
	// Most views are asked for only a few keys. The first maxChained are kept in a
	// linked list, which is cheaper to make than a map, and any others in rest.
	kept *property
	rest map[string]*property
	// changed is set once the script has written or deleted a key.
	changed bool
}

const maxChained = 8

type property struct {
	key   string
	value goja.Value // nil if deleted
	next  *property
}

func (v *view) find(key string) (found *property, chained int) {
	for p := v.kept; p != nil; p = p.next {
		if p.key == key {
			return p, chained
		}
		chained++
	}
	return v.rest[key], chained
}

func (v *view) keep(key string, value goja.Value) {
	switch p, chained := v.find(key); {
	case p != nil:
		p.value = value
	case chained < maxChained:
		v.kept = &property{key, value, v.kept}
	case v.rest == nil:
		v.rest = map[string]*property{key: {value: value}}
	default:
		v.rest[key] = &property{value: value}
	}
}

func (v *view) Get(key string) goja.Value {
	if p, _ := v.find(key); p != nil {
		return p.value
	}
	field, ok := v.source.Field(key)
	if !ok {
		return nil
	}
	value := toJS(v.vm, field)
	v.keep(key, value)
	return value
}

func (v *view) Has(key string) bool { return v.Get(key) != nil }

func (v *view) Set(key string, value goja.Value) bool {
	v.changed = true
	switch {
	case value != nil:
		v.keep(key, value)
	case !v.Has(key): // Object.defineProperty was given no value
		v.keep(key, goja.Undefined())
	}
	return true
}

func (v *view) Delete(key string) bool {
	v.changed = true
	v.keep(key, nil)
	return true
}

func (v *view) Keys() []string {
	if !v.changed {
		return v.source.Keys()
	}
	keys := slices.AppendSeq(v.source.Keys(), maps.Keys(v.rest))
	for p := v.kept; p != nil; p = p.next {
		keys = append(keys, p.key)
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		p, _ := v.find(key)
		return p != nil && p.value == nil
	})
}
