package dump

import (
	"fmt"
	"reflect"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// Objects returns what was read, in the order read. Callers share the objects, and
// objects share their equal parts, so change only a deep copy of one.
//
// Nodes and pods are whole, since scripts can read any of their fields. Other
// objects lose kubectl's last-applied annotation, and their managed fields unless
// a policy reads those.
//
// Others holds the manifests of the kinds that are not read, with only their
// apiVersion, kind, metadata and spec. A manifest has no UID and no creation time.
func (r *Reader) Objects() cluster.Objects {
	objects := cluster.Objects{Doubts: cluster.Doubts{Findings: r.doubts()}}
	objects.CarinaConfig, _ = r.carinaConfig() // Options and Warnings report a fault
	for t, list := range objectLists(reflect.ValueOf(&objects).Elem()) {
		r.fill(list, builtIn[t.Name()]) // no row is named Unstructured, so that gives otherKinds
	}
	return objects
}

func (r *Reader) fill(list reflect.Value, kind Kind) {
	for _, e := range r.current(kind) {
		list.Set(reflect.Append(list, reflect.ValueOf(e.object)))
	}
}

// Decode returns a struct, such as arbiter.Objects, in which each slice of pointers
// to API objects holds those of the kind that their Go type is named after. That
// must be a kind of [cluster.Objects], of package arbiter or of [Reader.Kinds].
// Other fields stay zero. Callers share the objects, and must not change them.
func Decode[Objects any](r *Reader) (Objects, error) {
	var objects, none Objects
	fields := reflect.ValueOf(&objects).Elem()
	if fields.Kind() != reflect.Struct {
		return none, fmt.Errorf("dump.Decode needs a struct, not %s", fields.Type())
	}
	for t, list := range objectLists(fields) {
		if kind := builtIn[t.Name()]; goTypes[kind] == t && kind != configMapKind {
			r.fill(list, kind)
		} else if err := r.decodeTexts(list, t); err != nil {
			return none, err
		}
	}
	return objects, nil
}

func (r *Reader) decodeTexts(list reflect.Value, t reflect.Type) error {
	kind, known := builtIn[t.Name()]
	if i := slices.IndexFunc(r.Kinds, func(k Kind) bool { return k.Name == t.Name() }); i >= 0 {
		kind, known = r.lookUp(metav1.TypeMeta{APIVersion: r.Kinds[i].Group + "/", Kind: t.Name()})
	}
	if !known || !r.keepsText(kind) {
		return fmt.Errorf("the kind of %s was not kept: add it to Reader.Kinds", t)
	}
	for _, e := range r.current(kind) {
		object := newObject(t)
		if err := unmarshal(e.text, object, plainOptions); err != nil {
			return fmt.Errorf("%s: %s: %w", e.source, describe(kind, e.object), err)
		}
		object.SetNamespace(e.object.GetNamespace())
		object.SetName(e.object.GetName())
		if typed, ok := e.object.(runtime.Object); ok {
			setType(object, typed.GetObjectKind().GroupVersionKind())
		}
		list.Set(reflect.Append(list, reflect.ValueOf(object)))
	}
	return nil
}

// An identity is what makes two objects of a kind the same one.
type identity struct {
	namespace, name string
	uid             types.UID        // of a Scale alone, which does not name its controller's kind
	kind            schema.GroupKind // of the otherKinds alone
}

func identityOf(object metav1.Object) identity {
	id := identity{namespace: object.GetNamespace(), name: object.GetName()}
	switch o := object.(type) {
	case *autoscalingv1.Scale:
		id.uid = o.UID
	case *unstructured.Unstructured:
		id.kind = o.GroupVersionKind().GroupKind()
	}
	return id
}

// current returns the last copy of each object of a kind, in the place of the first.
func (r *Reader) current(kind Kind) []entry {
	entries := make([]entry, 0, len(r.entries[kind]))
	places := make(map[identity]int, cap(entries))
	for _, e := range r.entries[kind] {
		id := identityOf(e.object)
		if place, seen := places[id]; seen && id.name != "" {
			e.object = withoutOutdatedStatus(e.object, entries[place].object)
			entries[place] = e
			continue
		}
		places[id] = len(entries)
		entries = append(entries, e)
	}
	// Names are generated last, when all that they must avoid are known.
	if r.base != nil && slices.ContainsFunc(entries, func(e entry) bool { return e.object.GetName() == "" }) {
		for base := r.base; base != nil; base = base.base {
			for _, e := range base.current(kind) {
				places[identityOf(e.object)] = -1
			}
		}
	}
	generateNames(entries, places)
	return entries
}

// withoutOutdatedStatus drops the status of a budget that is an edited export of an
// earlier one: its spec differs, though no API server has raised its generation.
func withoutOutdatedStatus(later, earlier metav1.Object) metav1.Object {
	edited, isBudget := later.(*policyv1.PodDisruptionBudget)
	original, _ := earlier.(*policyv1.PodDisruptionBudget)
	if !isBudget || edited.Generation == 0 || edited.Generation != original.Generation || equality.Semantic.DeepEqual(edited.Spec, original.Spec) {
		return later
	}
	return &policyv1.PodDisruptionBudget{TypeMeta: edited.TypeMeta, ObjectMeta: edited.ObjectMeta, Spec: edited.Spec}
}

// generateNames names the entries that have only a prefix, and avoids the names that are taken.
func generateNames(entries []entry, places map[identity]int) {
	number := 0
	for place, e := range entries {
		id := identityOf(e.object)
		if id.name != "" || e.object.GetGenerateName() == "" {
			continue
		}
		number = max(number, place)
		for taken := true; taken; _, taken = places[id] {
			number++
			id.name = fmt.Sprint(e.object.GetGenerateName(), number)
		}
		places[id] = place
		entries[place].object = renamed(e.object, id.name)
	}
}

// renamed returns a shallow copy, since a later input may use the same name.
func renamed(object metav1.Object, name string) metav1.Object {
	original := reflect.ValueOf(object).Elem()
	named := newObject(original.Type())
	reflect.ValueOf(named).Elem().Set(original)
	if other, ok := named.(*unstructured.Unstructured); ok { // its name is inside a map
		named = other.DeepCopy()
	}
	named.SetName(name)
	return named
}
