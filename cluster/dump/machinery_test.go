package dump_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// TestEveryFieldDecodesAsInTheAPIMachinery fills each kind's fields at random.
func TestEveryFieldDecodesAsInTheAPIMachinery(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 1).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"a":1}`) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63(), resource.DecimalSI)
		},
		func(t *metav1.Time, c randfill.Continue) { t.Time = time.Unix(c.Int63n(1<<32), 0) },
		func(s *string, c randfill.Continue) { *s = []string{"a", "no", "1", "", "é\n<\"x\">"}[c.Intn(5)] },
	)
	for field := range reflect.TypeFor[cluster.Objects]().Fields() {
		if field.Type.Kind() != reflect.Slice || field.Name == "Others" {
			continue
		}
		goType := field.Type.Elem().Elem()
		for range fixture.Cases(5) {
			object := reflect.New(goType)
			filler.Fill(object.Interface())
			object.Elem().FieldByName("Kind").SetString(goType.Name())
			meta, _ := reflect.TypeAssert[metav1.Object](object)
			meta.SetName("x")
			if goType != reflect.TypeFor[v1.Pod]() && goType != reflect.TypeFor[v1.Node]() {
				meta.SetManagedFields(nil)
			}
			asJSON, err := json.Marshal(meta)
			if err != nil {
				t.Fatal(err)
			}
			asYAML, err := yaml.JSONToYAML(asJSON)
			if err != nil {
				t.Fatal(err)
			}
			want, _ := reflect.TypeAssert[metav1.Object](reflect.New(goType))
			if err := kubejson.Unmarshal(asJSON, want); err != nil {
				t.Fatal(err)
			}
			for _, text := range []string{string(asJSON), listYAML(string(asYAML))} {
				got, _ := reflect.TypeAssert[metav1.Object](reflect.ValueOf(read(t, text).Objects()).FieldByIndex(field.Index).Index(0))
				want.SetNamespace(got.GetNamespace())
				if !equality.Semantic.DeepEqual(want, got) {
					t.Errorf("%s: %s", goType, cmp.Diff(want, got))
				}
			}
		}
	}
}

// FuzzRead compares the reader with itself on the JSON that kubectl's library makes
// of a YAML document, which checks both the cuts and the conversion.
func FuzzRead(f *testing.F) {
	all := forms(f)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f.Add(all[name])
	}
	f.Add("a: &a {k: v}\nkind: Node\nmetadata: {generateName: x, labels: {<<: *a, l: w}}\n")
	f.Add("kind: KubeSchedulerConfiguration\nprofiles: [{}]\n---\nkind: ConfigMap\nmetadata: {name: carina-csi-config}\ndata: {config.json: '{}'}\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := tryRead(text)
		if err != nil {
			wantNames(t, r, "")
			return
		}
		got := names(r)
		_, _ = r.Options() // it must not panic
		if !isOneYAMLDocument(text) {
			return
		}
		converted, err := yaml.YAMLToJSONStrict([]byte(text))
		if err != nil {
			return
		}
		if whole, err := tryRead(string(converted)); err == nil && names(whole) != got {
			t.Errorf("read %q, but as a whole it has %q", got, names(whole))
		}
	})
}

// isOneYAMLDocument errs towards false. That library drops all after the first
// document or flow value, or after a line that is indented less than the first.
func isOneYAMLDocument(text string) bool {
	hasAny := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	startsBlock := strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "kind:") || strings.HasPrefix(text, "apiVersion:") || strings.HasPrefix(text, "items:")
	return startsBlock && !hasAny("---", "...", "====", "\n%", "\uFEFF", "Cluster info")
}
