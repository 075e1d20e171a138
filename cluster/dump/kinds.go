package dump

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// A Kind is a kind of object, in any version.
type Kind struct {
	// Group is the part of the apiVersion before the slash, and empty for "v1".
	Group string
	// Name is as in "Pod". [Decode] matches it with the name of a Go type.
	Name string
	// Namespaced objects are in "default" unless they say otherwise. Others have no namespace.
	Namespaced bool
}

var (
	// builtIn holds, by name, the kinds that are read unasked, and goTypes those that are decoded as they are read.
	builtIn, goTypes = builtInKinds()

	configMapKind     = builtIn["ConfigMap"]
	configurationKind = builtIn["KubeSchedulerConfiguration"]
)

func builtInKinds() (map[string]Kind, map[Kind]reflect.Type) {
	byName := map[string]Kind{}
	for k := range kinds.All() {
		byName[k.Name] = Kind{Group: k.Group, Name: k.Name, Namespaced: k.Namespaced}
	}
	types := map[Kind]reflect.Type{byName["ConfigMap"]: reflect.TypeFor[v1.ConfigMap]()}
	for t := range objectLists(reflect.ValueOf(cluster.Objects{})) {
		types[byName[t.Name()]] = t
	}
	return byName, types
}

// objectLists yields the exported fields of a struct that are slices of pointers to
// API objects, each with the objects' type.
func objectLists(objects reflect.Value) iter.Seq2[reflect.Type, reflect.Value] {
	return func(yield func(reflect.Type, reflect.Value) bool) {
		for field, list := range objects.Fields() {
			if !field.IsExported() || field.Type.Kind() != reflect.Slice {
				continue
			}
			item := field.Type.Elem()
			if item.Kind() == reflect.Pointer && item.Implements(reflect.TypeFor[metav1.Object]()) && !yield(item.Elem(), list) {
				return
			}
		}
	}
}

// matches tells a kind from one of the same name in another group, such as Knative's Service.
func (k Kind) matches(t metav1.TypeMeta) bool {
	return k.Name == t.Kind && (t.APIVersion == "" || groupOf(t) == k.Group)
}

func groupOf(t metav1.TypeMeta) string { return t.GroupVersionKind().Group }

// lookUp returns the kind of an object that is to be read.
func (r *Reader) lookUp(t metav1.TypeMeta) (Kind, bool) {
	if k, ok := builtIn[t.Kind]; ok && (k.matches(t) || kinds.Has(groupOf(t), t.Kind)) {
		return k, true
	}
	if i := slices.IndexFunc(r.Kinds, func(k Kind) bool { return k.matches(t) }); i >= 0 {
		return r.Kinds[i], true
	}
	return Kind{}, false
}

// keepsText reports whether the kind's objects are kept as JSON, to be decoded on request.
func (r *Reader) keepsText(kind Kind) bool {
	return goTypes[kind] == nil || slices.ContainsFunc(r.Kinds, func(k Kind) bool { return k.Group == kind.Group && k.Name == kind.Name })
}

// checkUnknownKind refuses a kind that can only be a typing mistake. Otherwise the object would be
// dropped in silence.
func checkUnknownKind(t metav1.TypeMeta) error {
	if len(validation.IsDNS1035Label(strings.ToLower(t.Kind))) > 0 {
		return fmt.Errorf("%.80q cannot be a kind", t.Kind)
	}
	for name, k := range builtIn {
		if strings.EqualFold(name, t.Kind) && k.matches(metav1.TypeMeta{APIVersion: t.APIVersion, Kind: name}) {
			return fmt.Errorf("the kind %q is spelled %s", t.Kind, name)
		}
	}
	return nil
}

// doubtUnknownKind returns a warning for a kind that is not read but was probably
// meant to be, such as a Deployment of extensions/v1beta1 or a misspelled kind. A custom
// resource's group has a dot, so its kinds are not in doubt.
func doubtUnknownKind(t metav1.TypeMeta) string {
	group := groupOf(t)
	if k, ok := kinds.Named(t.Kind); ok && (!strings.Contains(group, ".") || isBuiltInGroup(group)) {
		return fmt.Sprintf("skipped every %s of apiVersion %.80s: that kind is read from %s", t.Kind, t.APIVersion, k.APIVersion())
	}
	if gvk := t.GroupVersionKind(); commonAPIs().IsVersionRegistered(gvk.GroupVersion()) && !commonAPIs().Recognizes(gvk) {
		return fmt.Sprintf("skipped every %.80s: apiVersion %s has no such kind", t.Kind, t.APIVersion)
	}
	return ""
}

// commonAPIs knows every kind of the groups in which people write manifests.
var commonAPIs = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, policyv1.AddToScheme, storagev1.AddToScheme)
	_ = builder.AddToScheme(scheme) // these only add types, which cannot fail
	return scheme
})

func isBuiltInGroup(group string) bool {
	for _, k := range builtIn {
		if k.Group == group {
			return true
		}
	}
	return false
}
