package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// outsize matches a number with an exponent of three digits or more, or with a
// hundred digits. Parsing or adding one such as 1e-999999999 takes hours.
var outsize = regexp.MustCompile(`^[+-]?([0-9.]*[eE][+-]?[0-9]{3,}$|[0-9.]{100})`)

// checkQuantities names the first quantity that is malformed or out of bounds in
// the JSON of a value of type t. It is slow, and meant for suspects only.
func checkQuantities(t reflect.Type, value json.RawMessage, path string) error {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		if hasOutsizeNumber(value) || new(resource.Quantity).UnmarshalJSON(value) != nil {
			return fmt.Errorf("%s: %.40s is not a quantity such as 500m, 2 or 1Gi", strings.TrimPrefix(path, "."), value)
		}
	case t.Kind() == reflect.Pointer:
		return checkQuantities(t.Elem(), value, path)
	case t.Kind() == reflect.Slice && json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			if err := checkQuantities(t.Elem(), item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case (t.Kind() == reflect.Map || t.Kind() == reflect.Struct) && json.Unmarshal(value, &fields) == nil:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if member := memberType(t, name); member != nil {
				if err := checkQuantities(member, fields[name], path+"."+name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func memberType(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for _, field := range reflect.VisibleFields(t) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name {
			return field.Type
		}
	}
	return nil
}

// hasOutsizeNumber reports whether some word of the text could be a quantity that
// is out of bounds. A hash in a label can look the same.
func hasOutsizeNumber(text []byte) bool {
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == '"' || r == ':' || r == ',' || r == '}' }) {
		if (word[0] <= '9' || word[0] == 'e' || word[0] == 'E') && outsize.Match(word) {
			return true
		}
	}
	return false
}
