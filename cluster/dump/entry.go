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

	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// An entry is one object as it was read.
type entry struct {
	kind   Kind
	source string
	// object has only its metadata, unless the kind has a Go type here.
	object metav1.Object
	// text is the object's JSON, for the kinds that are decoded on request.
	text []byte
}

// addEntry decodes and keeps one object of a kind that is read.
func (w *walker) addEntry(kind Kind, t metav1.TypeMeta, text []byte) error {
	keepsText := w.reader.keepsText(kind)
	// Most ConfigMaps are then not decoded, and their faults cause no error.
	if kind == configMapKind && !keepsText && !mayHoldSettings(text) {
		return nil
	}
	if t.APIVersion == devicesV1beta1 {
		upgraded, err := upgradeDevices(text)
		if err != nil {
			return fmt.Errorf("%s: %w", describe(kind, identify(text, w.reader.Namespace)), err)
		}
		t.APIVersion, text = devicesV1, upgraded
	}
	object, err := w.decode(kind, groupOf(t), text)
	if node, ok := object.(*v1.Node); ok && err == nil {
		err = keepDeclaredFeatures(node, text)
	}
	if err == nil {
		newer.KeepMountOptions(podMetadataOf(object), text)
		err = keepPodGroup(object, text)
	}
	if err != nil {
		w.sawRead = true
		return fmt.Errorf("%s: %w", describe(kind, identify(text, w.reader.Namespace)), err)
	}
	if object.GetName() == "" && object.GetGenerateName() == "" && kind != configurationKind {
		return fmt.Errorf("the %s has no metadata.name", kind.Name)
	}
	setType(object, t.GroupVersionKind())
	trim(object)
	switch o := object.(type) {
	case *policyv1.PodDisruptionBudget:
		// In that version an empty selector covers nothing, as a nil one does in v1.
		if t.APIVersion == "policy/v1beta1" && o.Spec.Selector.Size() == 0 {
			o.Spec.Selector = nil
		}
	case *v1.ConfigMap:
		if w.addDeployed(o); !keepsText && !isCarinas(o) {
			return nil
		}
	}
	e := entry{kind: kind, source: w.source, object: object}
	if keepsText {
		e.text = compact(text)
	}
	w.entries, w.sawObject, w.sawRead = append(w.entries, e), true, true
	w.reader.count++
	return nil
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

func namespaceOf(kind Kind, object metav1.Object, otherwise string) string {
	if !kind.Namespaced {
		return ""
	}
	return cmp.Or(object.GetNamespace(), otherwise, metav1.NamespaceDefault)
}

// setType fills in what the items of a typed list leave out.
func setType(object metav1.Object, t schema.GroupVersionKind) {
	if typed, ok := object.(interface{ GetObjectKind() schema.ObjectKind }); ok {
		typed.GetObjectKind().SetGroupVersionKind(t)
	}
}

// metadataOf returns the fields of an object's metadata, even if the object is faulty.
func metadataOf(text []byte) map[string]jsontext.Value {
	var object struct {
		Metadata map[string]jsontext.Value `json:"metadata"`
	}
	_ = json.Unmarshal(text, &object, lenient) // decoding the object reports the fault
	return object.Metadata
}

// identify returns the names of an object, as far as they can be made out.
func identify(text []byte, defaultNamespace string) metav1.Object {
	m := metadataOf(text)
	return &metav1.ObjectMeta{Namespace: cmp.Or(unquote(m["namespace"]), defaultNamespace), Name: unquote(m["name"]), GenerateName: unquote(m["generateName"])}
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
	return fmt.Sprintf("%s %.320s", kind.Name, path.Join(namespaceOf(kind, object, ""), name))
}
