// Package jsonview reads Go values as their JSON encoding would read, without
// encoding them: a field costs nothing until it is asked for.
//
// It covers what Kubernetes API types use. It departs from encoding/json in one
// way, by ignoring omitzero: scripts were written when an unset
// creationTimestamp was null, not absent.
package jsonview

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
)

// A Value is nil, a bool, a float64, a string, a []Value or an [Object].
type Value = any

// An Object is a JSON object that is read field by field.
type Object interface {
	// Keys returns the keys, sorted, in a slice that the caller may change.
	Keys() []string
	// Field returns the value under key, and whether there is one.
	Field(key string) (Value, bool)
}

// For returns the function that views values of type T, which must not contain
// itself. Views never write to the value, and are safe for concurrent use.
func For[T any]() func(T) Value {
	read := sync.OnceValue(func() reader { return readers{}.of(reflect.TypeFor[T]()) })
	return func(value T) Value { return read()(reflect.ValueOf(value)) }
}

// A reader views the values of one type.
type reader func(reflect.Value) Value

// readers remembers the types already planned.
type readers map[reflect.Type]reader

func (rs readers) of(t reflect.Type) reader {
	if rs[t] == nil {
		rs[t] = rs.plan(t)
	}
	return rs[t]
}

func (rs readers) plan(t reflect.Type) reader {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		element := rs.of(t.Elem())
		return orNull(func(v reflect.Value) Value { return element(v.Elem()) })
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return readMarshaled
	case t.Kind() == reflect.Struct:
		fields := rs.fieldsOf(t)
		return func(v reflect.Value) Value { return &structObject{&fields, v} }
	case t == reflect.TypeFor[map[string]string]():
		return orNull(func(v reflect.Value) Value { return stringMap(v.Interface().(map[string]string)) })
	case t == reflect.TypeFor[v1.ResourceList]():
		return orNull(func(v reflect.Value) Value { return resourceList(v.Interface().(v1.ResourceList)) })
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		element := rs.of(t.Elem())
		return orNull(func(v reflect.Value) Value { return &mapObject{element, v} })
	case t == reflect.TypeFor[[]byte]():
		return orNull(func(v reflect.Value) Value { return base64.StdEncoding.EncodeToString(v.Bytes()) })
	case t.Kind() == reflect.Slice:
		return orNull(listReader(rs.of(t.Elem())))
	case t.Kind() == reflect.String:
		return func(v reflect.Value) Value { return v.String() }
	case t.Kind() == reflect.Bool:
		return func(v reflect.Value) Value { return v.Bool() }
	case zero.CanInt():
		return func(v reflect.Value) Value { return float64(v.Int()) }
	case t.Kind() == reflect.Float64:
		return func(v reflect.Value) Value { return v.Float() }
	default:
		return readMarshaled
	}
}

func orNull(read reader) reader {
	return func(v reflect.Value) Value {
		if v.IsNil() {
			return nil
		}
		return read(v)
	}
}

func listReader(element reader) reader {
	return func(v reflect.Value) Value {
		list := make([]Value, v.Len())
		for i := range list {
			list[i] = element(v.Index(i))
		}
		return list
	}
}

// readMarshaled serves quantities, times and whatever else has its own
// encoding. A value that cannot be encoded reads as null.
func readMarshaled(v reflect.Value) Value {
	encoded, err := json.Marshal(v.Interface())
	if err != nil {
		return nil
	}
	if encoded[0] == '"' && !slices.Contains(encoded, '\\') {
		return string(encoded[1 : len(encoded)-1])
	}
	var decoded any
	if json.Unmarshal(encoded, &decoded) != nil {
		return nil
	}
	return fromDecoded(decoded)
}

func fromDecoded(decoded any) Value {
	switch decoded := decoded.(type) {
	case map[string]any:
		for key, value := range decoded {
			decoded[key] = fromDecoded(value)
		}
		return Map(decoded)
	case []any:
		for i, value := range decoded {
			decoded[i] = fromDecoded(value)
		}
	}
	return decoded
}
