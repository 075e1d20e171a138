package dump

import (
	"cmp"
	"fmt"
	"path"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// newEntry decodes one object. For one that nobody reads, the entry's object is nil.
func (r *Reader) newEntry(kind Kind, t metav1.TypeMeta, text []byte) (entry, []verdict.Finding, error) {
	keepsText := r.keepsText(kind)
	if kind == configMapKind && !keepsText && !mayHoldSettings(text) {
		return entry{}, nil, nil
	}
	if t.APIVersion == devicesV1beta1 {
		upgraded, err := upgradeDevices(text)
		if err != nil {
			return entry{}, nil, fmt.Errorf("%s: %w", describe(kind, identify(text)), err)
		}
		t.APIVersion, text = devicesV1, upgraded
	}
	object, findings, err := r.decode(kind, cmp.Or(goTypes[kind], reflect.TypeFor[metav1.PartialObjectMetadata]()), text)
	if node, ok := object.(*v1.Node); ok && err == nil {
		err = keepDeclaredFeatures(node, text)
	}
	if err == nil {
		err = keepPodGroup(object, text)
	}
	if err != nil {
		return entry{}, nil, fmt.Errorf("%s: %w", describe(kind, identify(text)), err)
	}
	if object.GetName() == "" && object.GetGenerateName() == "" && kind != configurationKind {
		return entry{}, nil, fmt.Errorf("the %s has no metadata.name", kind.Name)
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), r.Namespace))
	object.SetNamespace(namespaceOf(kind, object))
	setType(object, t)
	trim(object)
	// In that version an empty selector covers nothing, as a nil one does in v1.
	if budget, ok := object.(*policyv1.PodDisruptionBudget); ok && t.APIVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		budget.Spec.Selector = nil
	}
	if m, ok := object.(*v1.ConfigMap); ok && !keepsText && !isCarinas(m) && len(configurationKeys(m)) == 0 {
		return entry{}, nil, nil
	}
	for i := range findings {
		findings[i].Object = objectName(kind, object)
	}
	e := entry{kind: kind, object: object}
	if keepsText {
		e.text = compact(text)
	}
	return e, findings, nil
}

// trim drops the bulky metadata that no policy reads and no script can.
func trim(object metav1.Object) {
	switch object.(type) {
	case *v1.Node, *v1.Pod:
		return
	case *storagev1.CSIStorageCapacity: // its managed fields say when it was reported
	default:
		object.SetManagedFields(nil)
	}
	delete(object.GetAnnotations(), v1.LastAppliedConfigAnnotation)
}

func newObject(t reflect.Type) metav1.Object {
	object, _ := reflect.TypeAssert[metav1.Object](reflect.New(t))
	return object
}

func namespaceOf(kind Kind, object metav1.Object) string {
	if !kind.Namespaced {
		return ""
	}
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
}

// typeMetaOf returns nil for an object that embeds no TypeMeta.
func typeMetaOf(object metav1.Object) *metav1.TypeMeta {
	typed, ok := object.(interface{ GetObjectKind() schema.ObjectKind })
	if !ok {
		return nil
	}
	t, _ := typed.GetObjectKind().(*metav1.TypeMeta)
	return t
}

func typeOf(object metav1.Object) metav1.TypeMeta {
	return *cmp.Or(typeMetaOf(object), new(metav1.TypeMeta))
}

// setType fills in what the items of a typed list leave out.
func setType(object metav1.Object, t metav1.TypeMeta) {
	if own := typeMetaOf(object); own != nil {
		*own = t
	}
}

// identify returns the names of an object, as far as they can be made out.
func identify(text []byte) metav1.Object {
	var object struct {
		Metadata struct {
			Namespace    jsontext.Value `json:"namespace"`
			Name         jsontext.Value `json:"name"`
			GenerateName jsontext.Value `json:"generateName"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(text, &object, lenient) // the caller reports the fault
	m := object.Metadata
	return &metav1.ObjectMeta{Namespace: unquote(m.Namespace), Name: unquote(m.Name), GenerateName: unquote(m.GenerateName)}
}

// describe returns words such as "Pod shop/web-1".
func describe(kind Kind, object metav1.Object) string {
	if other, ok := object.(*unstructured.Unstructured); ok {
		kind = Kind{Name: other.GetKind(), Namespaced: other.GetNamespace() != ""}
	}
	name := cmp.Or(object.GetName(), object.GetGenerateName())
	if name == "" {
		return kind.Name
	}
	return fmt.Sprintf("%s %.320s", kind.Name, path.Join(namespaceOf(kind, object), name))
}
