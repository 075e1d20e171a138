package dump

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	// lenient is for passing over text. A repeated name is refused later, and only
	// in an object that is decoded.
	lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

	// sorted makes the same YAML give the same JSON, and so the same errors.
	sorted = json.JoinOptions(lenient, json.Deterministic(true))

	plainOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(plainUnmarshalers))

	plainUnmarshalers = json.JoinUnmarshalers(json.UnmarshalFunc(unmarshalQuantity), json.UnmarshalFunc(unmarshalTime), json.UnmarshalFunc(unmarshalFields))
)

// unmarshal decodes an object as the API machinery does. An error names the field.
func unmarshal(text []byte, object metav1.Object, options json.Options) error {
	err := json.Unmarshal(text, object, options)
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s: %w", fieldPath(e.JSONPointer), mismatch(e))
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		if parent := e.JSONPointer.Parent().LastToken(); parent == "labels" || parent == "annotations" { // kubectl keeps the last
			reflect.ValueOf(object).Elem().SetZero()
			return unmarshal(text, object, json.JoinOptions(options, lenient))
		}
		return fmt.Errorf("%s is given twice", fieldPath(e.JSONPointer))
	}
	return err
}

// fieldPath returns a path such as spec.containers[0].name.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 0); err == nil {
			fmt.Fprintf(&path, "[%s]", token)
		} else {
			fmt.Fprintf(&path, ".%.320s", token)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

var valueNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", 't': "true", 'f': "false", '{': "a map", '[': "a list"}

// mismatch says what is wrong with a value, in words that fit YAML as well as JSON.
func mismatch(e *json.SemanticError) error {
	got, named := valueNames[e.JSONKind]
	if len(e.JSONValue) > 0 && (errors.Is(e.Err, strconv.ErrSyntax) || errors.Is(e.Err, strconv.ErrRange)) {
		return fmt.Errorf("%.40s does not fit an %s", e.JSONValue, e.GoType.Kind())
	}
	if e.Err != nil {
		return e.Err
	}
	if !named || e.GoType == nil {
		return e
	}
	want := "a number"
	switch e.GoType.Kind() {
	case reflect.String:
		want = "a string"
		if e.JSONKind != '{' && e.JSONKind != '[' {
			want += ": put it in quotes"
		}
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Struct, reflect.Map:
		want = "a map"
	}
	return fmt.Errorf("the value is %s, but must be %s", got, want)
}

func unmarshalQuantity(text []byte, q *resource.Quantity) error {
	if string(text) == "null" {
		return nil
	}
	parsed, ok := parseQuantity(strings.TrimSpace(unquote(text)))
	if !ok {
		return fmt.Errorf("%.40s is not a quantity such as 500m, 2 or 1Gi", text)
	}
	*q = parsed
	return nil
}

// unmarshalResources refuses a negative request, limit or the like, which would make room.
func unmarshalResources(decoder *jsontext.Decoder, list *v1.ResourceList) error {
	err := json.UnmarshalDecode(decoder, (*amounts)(list))
	for name, amount := range *list {
		if amount.Sign() < 0 && !jsontext.Pointer("/status").Contains(decoder.StackPointer()) {
			return fmt.Errorf("%.320s is %s, but must not be negative", name, amount.String())
		}
	}
	return err
}

// amounts is a ResourceList to which unmarshalResources does not apply.
type amounts map[v1.ResourceName]resource.Quantity

// parseQuantity refuses an exponent of three digits or more, and a number of a
// hundred. Parsing or adding one such as 1e-999999999 takes hours.
func parseQuantity(text string) (resource.Quantity, bool) {
	const maxLength, maxExponentDigits = 100, 2
	var exponent string
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent = strings.TrimLeft(text[i+1:], "+-")
	}
	if len(text) >= maxLength || len(exponent) > maxExponentDigits {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}

func unmarshalTime(text []byte, t *metav1.Time) error {
	if string(text) == "null" {
		return nil
	}
	parsed, err := time.Parse(time.RFC3339, unquote(text))
	if err != nil {
		return fmt.Errorf("%.40s is not a time such as 2026-01-02T15:04:05Z", text)
	}
	t.Time = parsed.Local()
	return nil
}

// unmarshalFields drops the indentation, which is most of a managed field's text.
func unmarshalFields(text []byte, fields *metav1.FieldsV1) error {
	return fields.UnmarshalJSON(compact(text))
}

// unquote returns a JSON string's value, and any other value's text.
func unquote(text []byte) string {
	if len(text) < 2 || text[0] != '"' {
		return string(text)
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	value, _ := jsontext.AppendUnquote(nil, text) // the only possible fault is invalid UTF-8, which it replaces
	return string(value)
}

// compact returns a copy of valid JSON without its white space.
func compact(text []byte) []byte {
	value := jsontext.Value(bytes.Clone(text))
	_ = value.Compact() // the decoder has checked it
	return bytes.Clone(value)
}
