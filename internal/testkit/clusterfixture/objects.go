// Package clusterfixture is what the tests of nodefit, podaffinity and volumefit
// share: objects written in YAML, and histories of changes to a scenario.
package clusterfixture

import (
	"encoding/json"
	"reflect"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// Namespace is that of the pods that [Pod] makes.
const Namespace = "shop"

// Fill sets the fields that each text gives, as the inside of a YAML flow mapping.
// Maps and structs are merged. It panics on a field that the value does not have.
func Fill[T any](value *T, texts ...string) *T {
	for _, text := range texts {
		if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), value); err != nil {
			panic(text + ": " + err.Error())
		}
	}
	return value
}

// Named returns an object of this name, filled with the texts.
func Named[T any, P interface {
	*T
	metav1.Object
}](name string, texts ...string) *T {
	o := new(T)
	P(o).SetName(name)
	return Fill(o, texts...)
}

// Node returns a node with 4 CPUs, 8Gi of memory, a hostname and these labels.
func Node(name, labels string, texts ...string) *v1.Node {
	node := Named[v1.Node](name, "metadata: {labels: {"+labels+"}}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}")
	node.Labels[v1.LabelHostname] = name
	return Fill(node, texts...)
}

// Pod returns a pod on a node, which may be "". spec is the inside of its spec.
func Pod(name, node, spec string, texts ...string) *v1.Pod {
	pod := Named[v1.Pod](name)
	pod.Namespace, pod.Spec.NodeName = Namespace, node
	return Fill(Fill(pod, "spec: {"+spec+"}"), texts...)
}

// Narrow returns the kinds that a policy's own Objects struct has.
func Narrow[Objects any](all cluster.Objects) (objects Objects) {
	for field, list := range reflect.ValueOf(&objects).Elem().Fields() {
		list.Set(reflect.ValueOf(all).FieldByName(field.Name))
	}
	return objects
}

// Must ends the test on an error.
func Must(t fixture.Fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Same ends the test unless the two are equal, taking nil and empty as alike.
func Same[T any](t fixture.Fataler, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		Must(t, law.Same(what, want, got))
	}
}

// JSON returns the value as JSON.
func JSON[T any](t fixture.Fataler, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	Must(t, err)
	return string(text)
}
