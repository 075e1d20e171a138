package manifest

import (
	"iter"
	"reflect"

	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// objectFields yields the fields of a struct that are slices of pointers to a
// known kind, each with its kind.
func objectFields(objects reflect.Value) iter.Seq2[kinds.Kind, reflect.Value] {
	return func(yield func(kinds.Kind, reflect.Value) bool) {
		for field, value := range objects.Fields() {
			if field.Type.Kind() != reflect.Slice || field.Type.Elem().Kind() != reflect.Pointer {
				continue
			}
			if kind, known := kinds.Named(field.Type.Elem().Elem().Name()); known && !yield(kind, value) {
				return
			}
		}
	}
}
