package dump_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// A sample is an object, or a list of them.
type sample struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        *metav1.ObjectMeta `json:"metadata,omitempty"`
	Items           []sample           `json:"items,omitempty"`
}

// awkwardLines look like the places where the reader cuts its input.
var awkwardLines = []string{
	"---", "...", "items:", "- kind: Pod", "kind: List", "# no", "", "  ", `"`, "'", "{", "]", "\t", "\r", "\u2028", "é", "no", "*a", "<<",
	strings.TrimSpace(logs("")), strings.Repeat("long - ", 30), padding,
}

// drawObjects gives each object a note that it must keep.
func drawObjects(t *rapid.T) (objects []sample) {
	for i := range rapid.IntRange(1, 6).Draw(t, "objects") {
		note := strings.Join(rapid.SliceOfN(rapid.SampledFrom(awkwardLines), 0, 3).Draw(t, "note"), "\n")
		objects = append(objects, sample{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: draw.Pick(t, "kind", "Pod", "Node")},
			Metadata: &metav1.ObjectMeta{Name: fmt.Sprint("o", i), Annotations: map[string]string{"note": note}},
		})
	}
	return objects
}

// group puts runs of the objects into lists, typed lists and lists of lists.
func group(t *rapid.T, objects []sample, depth int) (values []sample) {
	for len(objects) > 0 {
		n := rapid.IntRange(1, len(objects)).Draw(t, "run")
		run, list := slices.Clone(objects[:n]), sample{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
		objects = objects[n:]
		oneKind := !slices.ContainsFunc(run, func(o sample) bool { return o.Kind != run[0].Kind })
		switch form := draw.Pick(t, "grouping", "none", "list", "typed"); {
		case form == "none" || depth == 0:
			values = append(values, run...)
			continue
		case form == "typed" && oneKind:
			list.Kind, list.Items = run[0].Kind+"List", run
			for i := range run {
				run[i].TypeMeta = draw.Pick(t, "type", metav1.TypeMeta{}, metav1.TypeMeta{Kind: run[i].Kind}, run[i].TypeMeta)
			}
		default:
			list.Items = group(t, run, depth-1)
		}
		values = append(values, list)
	}
	return values
}

func write(t *rapid.T, value sample) (text string, isJSON bool) {
	encoded, err := json.MarshalIndent(value, "", draw.Pick(t, "indent", "", "    ")) // the kind comes first
	if err != nil {
		t.Fatal(err)
	}
	format := draw.Pick(t, "format", "JSON", "sorted JSON", "array", "YAML", "YAML sequence")
	if format == "JSON" || format == "array" {
		return fmt.Sprintf(map[string]string{"JSON": "%s\n", "array": "[%s]\n"}[format], encoded), true
	}
	if format == "YAML sequence" {
		encoded = fmt.Appendf(nil, "[%s]", encoded)
	}
	encoded, err = yaml.JSONToYAML(encoded)
	if err == nil && format == "sorted JSON" {
		encoded, err = yaml.YAMLToJSON(encoded)
		encoded = append(encoded, '\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded), format == "sorted JSON"
}

// drawFile returns the objects as a file. Unless it is valid, a separator is missing.
func drawFile(t *rapid.T, objects []sample) (text string, valid bool) {
	valid, afterJSON := true, true
	for _, value := range group(t, objects, 2) {
		document, isJSON := write(t, value)
		gap := draw.Pick(t, "gap", "---\n", "--- # next\n\n", "...\n", logs("a\n---\n"), "", "# a comment\n")
		valid = valid && (afterJSON || gap != "" && gap[0] != '#')
		text, afterJSON = text+gap+document, isJSON
	}
	text = strings.ReplaceAll(text, "\n", draw.Pick(t, "line end", "\n", "\r\n", "\r"))
	return draw.Pick(t, "encoding", text, "\uFEFF"+text, utf16(t, unicode.LittleEndian, text), utf16(t, unicode.BigEndian, text)), valid
}

func notes(o cluster.Objects) map[string]string {
	all := map[string]string{}
	for _, node := range o.Nodes {
		all[node.APIVersion+" Node "+node.Name] = node.Annotations["note"]
	}
	for _, pod := range o.Pods {
		all[pod.APIVersion+" Pod "+pod.Name] = pod.Annotations["note"]
	}
	return all
}

func TestAllObjectsAreReadOrThereIsAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects := drawObjects(t)
		text, valid := drawFile(t, objects)
		r, err := tryRead(text)
		if err != nil {
			if valid {
				t.Fatalf("%v in\n%s", err, text)
			}
			return
		}
		want := map[string]string{}
		for _, o := range objects {
			want["v1 "+o.Kind+" "+o.Metadata.Name] = o.Metadata.Annotations["note"]
		}
		if diff := cmp.Diff(want, notes(r.Objects())); diff != "" {
			t.Fatalf("%s in\n%s", diff, text)
		}
	})
}

func TestListThatIsCutAnywhereIsAnError(t *testing.T) {
	const typed = "apiVersion: v1\nitems:\n- metadata:\n    name: a\nkind: NodeList"
	for _, whole := range []string{listJSON(nodeJSON, podJSON), strings.TrimSpace(listYAML(nodeYAML, podYAML)), typed} {
		for end := 1; end < len(whole); end++ {
			_, err := tryRead(whole[:end])
			if end > strings.Index(whole, "metadata") {
				wantError(t, err, "truncated")
			} else if err == nil {
				t.Errorf("no error for %q", whole[:end])
			}
		}
	}
}

func TestScenariosReadBack(t *testing.T) {
	for seed := range 20 {
		s := clustertest.Scenarios().Example(seed)
		want, got := s.Objects, read(t, s.Dump()).Objects()
		want.Pods = append(slices.Clone(want.Pods), s.Pod)
		for field, list := range reflect.ValueOf(got).Fields() {
			if list.Kind() != reflect.Slice {
				continue
			}
			for _, object := range list.Seq2() {
				object.Elem().FieldByName("TypeMeta").SetZero()
			}
			if want := reflect.ValueOf(want).FieldByIndex(field.Index).Interface(); !equality.Semantic.DeepEqual(want, list.Interface()) {
				t.Errorf("seed %d: %s", seed, cmp.Diff(want, list.Interface()))
			}
		}
	}
}

// TestScalarsMeanWhatTheyDoToKubectl puts each in a field that takes any JSON.
func TestScalarsMeanWhatTheyDoToKubectl(t *testing.T) {
	scalars := strings.Fields(`y N yes No ON off yEs "no" 'on' true True FALSE ~ null Null 0 -0 +1 12 0644 0o17 089 0x1F 0b11 1_000 1e3 1.0 1.50 .5 -.5
		1e-7 1e21 5e123456 9223372036854775808 99999999999999999999 12:30 2026-01-02 2026-01-02T03:04:05Z 1Gi "1" "a\tb\u00e9" = << -a`)
	for _, scalar := range append(scalars, "", "!!str 1", "!!str no", "!!int '1'", "!!float 1", "!!binary aGk=", "!own a", "|\n          a\n", ">-\n          a\n          b\n") {
		text := "kind: Pod\nmetadata:\n  name: p\n  managedFields:\n  - fieldsV1:\n      value: " + scalar + "\n"
		if slices.Contains([]string{"y", "off", "True", "12", "0644", "0x1F", "1.50", `"no"`}, scalar) {
			text += "      " + scalar + ": as a key\n"
		}
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := fieldsOf(t, read(t, text).Objects().Pods[0]), fieldsOf(t, read(t, string(encoded)).Objects().Pods[0]); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, want %s", scalar, got, want)
		}
	}
}

func fieldsOf(t *testing.T, pod *v1.Pod) (fields map[string]json.RawMessage) {
	encoded, err := pod.ManagedFields[0].FieldsV1.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, &fields)
	}
	if err != nil {
		t.Fatal(err)
	}
	for key, value := range fields {
		fields[key] = json.RawMessage(strings.ReplaceAll(string(value), `\u003c`, "<"))
	}
	return fields
}
