package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/internal/kinds"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// Format returns the objects in a struct, such as a policy's Objects, as YAML
// documents that [Set.Read] takes. Each starts with a separator, so results
// can be joined.
func Format[Objects any](objects Objects) string {
	var text strings.Builder
	for kind, list := range objectFields(reflect.ValueOf(objects)) {
		for _, object := range list.Seq2() {
			if object.IsNil() {
				continue
			}
			document, err := format(kind, object)
			if err != nil {
				document = fmt.Appendf(nil, "# A %s cannot be written: %q\n", kind.Name, err)
			}
			fmt.Fprintf(&text, "---\n%s", document)
		}
	}
	return text.String()
}

func format(kind kinds.Kind, object reflect.Value) ([]byte, error) {
	fields, err := topFields(object)
	if err != nil {
		return nil, err
	}
	// The API's structs write out a status and a spec even if nothing is set.
	unset, err := topFields(reflect.New(object.Type().Elem()))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool { return bytes.Equal(value, unset[name]) })
	fields["apiVersion"], fields["kind"] = fmt.Appendf(nil, "%q", kind.APIVersion()), fmt.Appendf(nil, "%q", kind.Name)
	return yaml.Marshal(fields)
}

func topFields(object reflect.Value) (fields map[string]json.RawMessage, err error) {
	encoded, err := json.Marshal(object.Interface())
	if err == nil {
		err = json.Unmarshal(encoded, &fields)
	}
	return fields, err
}

// Comment returns the text as YAML comment lines, whatever it holds.
func Comment(text string) string {
	var comment strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(&comment, "# %s\n", printable.Line(line))
	}
	return comment.String()
}
