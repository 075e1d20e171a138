package jsonview

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"
)

// expand reads all of a view, into what json.Unmarshal would give.
func expand(t *testing.T, value Value) any {
	switch value := value.(type) {
	case Object:
		keys, fields := value.Keys(), map[string]any{}
		if _, found := value.Field("no such key"); found || !slices.IsSorted(keys) {
			t.Fatalf("the keys %q are unsorted or incomplete", keys)
		}
		for _, key := range keys {
			field, ok := value.Field(key)
			if !ok {
				t.Fatalf("the key %q is listed but missing", key)
			}
			fields[key] = expand(t, field)
		}
		return fields
	case []Value:
		items := []any{}
		for _, item := range value {
			items = append(items, expand(t, item))
		}
		return items
	default:
		return value
	}
}

func matchesJSON[T any](t *testing.T, view func(T) Value, value T) {
	t.Helper()
	var want any
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, &want)
	}
	if err != nil {
		t.Fatal(err)
	}
	unsetTime := cmp.FilterPath(func(p cmp.Path) bool {
		step, ok := p.Last().(cmp.MapIndex)
		if !ok || step.Key().String() != "creationTimestamp" {
			return false
		}
		encoded, viewed := step.Values()
		return !encoded.IsValid() && viewed.IsNil()
	}, cmp.Ignore())
	if diff := cmp.Diff(want, expand(t, view(value)), unsetTime); diff != "" {
		t.Fatalf("(-JSON +view):\n%s", diff)
	}
}

// Every field of a pod and a node, in whichever version of the API is in use.
func FuzzViewEqualsJSON(f *testing.F) {
	for seed := range 30 {
		f.Add([]byte{byte(seed), 1, 2, 3, 4, 5, 6, 7})
	}
	viewPod, viewNode := For[*v1.Pod](), For[*v1.Node]()
	f.Fuzz(func(t *testing.T, data []byte) {
		var pod v1.Pod
		var node v1.Node
		filler := randfill.NewFromGoFuzz(data).NilChance(0.3).NumElements(0, 2).Funcs(
			func(q *resource.Quantity, c randfill.Continue) {
				*q = *resource.NewScaledQuantity(c.Int63()>>c.Intn(64), resource.Scale(c.Intn(30)-12))
				q.Format = []resource.Format{resource.DecimalSI, resource.BinarySI, resource.DecimalExponent}[c.Intn(3)]
			},
			func(fields *metav1.FieldsV1, _ randfill.Continue) {
				if err := fields.UnmarshalJSON([]byte(`{"f:b": {".": {}}, "f:a": [1, {"x": null}]}`)); err != nil {
					t.Fatal(err)
				}
			},
		)
		filler.Fill(&pod)
		filler.Fill(&node)
		matchesJSON(t, viewPod, &pod)
		matchesJSON(t, viewNode, &node)
	})
}

func TestRulesOfEncoding(t *testing.T) {
	type Inner struct{ Hidden, Shown string }
	type outer struct {
		Inner
		Hidden   int
		Skipped  bool `json:"-"`
		Bytes    []byte
		Unsigned uint8
		Text     intstr.IntOrString
		Absent   *int `json:"absent,omitempty"`
		private  int
		Map      map[v1.ResourceName]float64
	}
	value := outer{Inner{"a", "b"}, 1, true, []byte{1, 2}, 3, intstr.FromString(`<"é">`), nil, 4, map[v1.ResourceName]float64{"b": 1, "a": 0.5}}
	matchesJSON(t, For[outer](), value)
	if _, found := For[outer]()(value).(Object).Field("absent"); found {
		t.Error("an omitted field can be read")
	}
	if got := For[intstr.IntOrString]()(intstr.IntOrString{Type: 7}); got != nil {
		t.Errorf("a value with no encoding reads as %v", got)
	}
}
