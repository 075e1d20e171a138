package admission

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
)

var equalities = conversion.EqualitiesOrDie(
	func(a, b resource.Quantity) bool { return compare(a, b) == 0 },
	func(a, b metav1.Time) bool { return a.Equal(&b) },
	func(_, _ metav1.FieldsV1) bool { return true },
)

// same reports whether the API server would store two values alike. Amounts count by
// their rounded size, and a nil list or map equals an empty one.
func same[T any](a, b *T) bool {
	return reflect.DeepEqual(a, b) || equalities.DeepEqual(a, b) // The first is much faster.
}

// changedField returns a fault for the first field that a manifest sets, and that the
// held value has otherwise. What only the held value has is no change: defaults,
// admission and controllers add to an object, and kubectl apply leaves that in place.
func changedField[T any](manifest, held *T) *fault {
	return changedValue(reflect.ValueOf(manifest).Elem(), reflect.ValueOf(held).Elem())
}

// changedValue uses reflection so that it also covers the fields of later releases.
func changedValue(manifest, held reflect.Value) *fault {
	switch kind := manifest.Kind(); {
	case kind == reflect.Pointer && manifest.IsNil():
		return nil
	case kind == reflect.Pointer && held.IsNil():
		return changedValue(manifest.Elem(), reflect.Zero(manifest.Type().Elem()))
	case kind == reflect.Pointer:
		return changedValue(manifest.Elem(), held.Elem())
	case kind == reflect.Struct && equalities.Equalities[manifest.Type()] == (reflect.Value{}):
		return changedStruct(manifest, held)
	case kind == reflect.Slice:
		return changedList(manifest, held)
	case kind == reflect.Map:
		for key, value := range manifest.Seq2() {
			if own := held.MapIndex(key); !own.IsValid() || changedValue(value, own) != nil {
				return immutable("")
			}
		}
		return nil
	case !equalities.DeepEqual(manifest.Interface(), held.Interface()):
		return immutable("")
	}
	return nil
}

func changedStruct(manifest, held reflect.Value) *fault {
	for i := range manifest.NumField() {
		if manifest.Field(i).IsZero() {
			continue
		}
		if f := changedValue(manifest.Field(i), held.Field(i)); f != nil {
			name, _, _ := strings.Cut(manifest.Type().Field(i).Tag.Get("json"), ",")
			return f.under(name)
		}
	}
	return nil
}

// changedList looks for each item anywhere in the held list, because a webhook may
// have put others before it. A list of plain values, such as a command, must be equal.
func changedList(manifest, held reflect.Value) *fault {
	if manifest.Type().Elem().Kind() != reflect.Struct {
		if manifest.Len() > 0 && !reflect.DeepEqual(manifest.Interface(), held.Interface()) {
			return immutable("")
		}
		return nil
	}
	var candidates []reflect.Value
	for _, item := range held.Seq2() {
		candidates = append(candidates, item)
	}
	for i := range manifest.Len() {
		item := manifest.Index(i)
		if slices.ContainsFunc(candidates, func(own reflect.Value) bool { return changedValue(item, own) == nil }) {
			continue
		}
		f := immutable("")
		if name := item.FieldByName("Name"); name.IsValid() {
			if j := slices.IndexFunc(candidates, func(own reflect.Value) bool { return own.FieldByName("Name").Equal(name) }); j >= 0 {
				f = changedValue(item, candidates[j])
			}
		}
		return f.under("[" + strconv.Itoa(i) + "]")
	}
	return nil
}
