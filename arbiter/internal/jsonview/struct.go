package jsonview

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

type field struct {
	key       string
	index     []int
	omitEmpty bool
	read      reader
}

// fieldsOf lists a struct's JSON fields by key, with those of the structs that
// it inlines.
func (rs readers) fieldsOf(t reflect.Type) []field {
	var own, inlined []field
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case !f.IsExported() || key == "-":
		case f.Anonymous && key == "" && f.Type.Kind() == reflect.Struct:
			for _, inner := range rs.fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				inlined = append(inlined, inner)
			}
		default:
			omitEmpty := slices.Contains(strings.Split(options, ","), "omitempty")
			own = append(own, field{cmp.Or(key, f.Name), f.Index, omitEmpty, rs.of(f.Type)})
		}
	}
	// The stable sort lets a struct's own field hide an inlined one.
	fields := slices.Concat(own, inlined)
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(a.key, b.key) })
	return slices.CompactFunc(fields, func(a, b field) bool { return a.key == b.key })
}

func (f *field) in(parent reflect.Value) (value reflect.Value, present bool) {
	value = parent.FieldByIndex(f.index)
	switch kind := value.Kind(); {
	case !f.omitEmpty || kind == reflect.Struct:
		return value, true
	case kind == reflect.Map || kind == reflect.Slice:
		return value, value.Len() > 0
	default:
		return value, !value.IsZero()
	}
}

type structObject struct {
	fields *[]field // a pointer, since every run makes many of these
	value  reflect.Value
}

func (s *structObject) Keys() []string {
	var keys []string
	for _, f := range *s.fields {
		if _, present := f.in(s.value); present {
			keys = append(keys, f.key)
		}
	}
	return keys
}

func (s *structObject) Field(key string) (Value, bool) {
	fields := *s.fields
	for i := range fields {
		if f := &fields[i]; f.key == key {
			if value, present := f.in(s.value); present {
				return f.read(value), true
			}
			break
		}
	}
	return nil, false
}
