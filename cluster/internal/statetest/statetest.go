// Package statetest lets tests write an object on one line: its kind, its name, and the
// rest as YAML, as in "Pod web spec: {nodeName: a1}". Objects are in the namespace "ns",
// if their kind has namespaces.
package statetest

import (
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

var typed = []state.Object{
	&v1.Node{}, &v1.Namespace{}, &v1.Pod{}, &v1.Service{}, &v1.LimitRange{}, &v1.ResourceQuota{}, &v1.ReplicationController{},
	&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{}, &batchv1.CronJob{},
	&policyv1.PodDisruptionBudget{}, &schedulingv1.PriorityClass{}, &nodev1.RuntimeClass{},
	&v1.PersistentVolumeClaim{}, &v1.PersistentVolume{}, &storagev1.StorageClass{},
	&storagev1.CSIDriver{}, &storagev1.CSINode{}, &storagev1.CSIStorageCapacity{}, &storagev1.VolumeAttachment{},
}

// Parse returns one object. That of an unlisted kind is unstructured.
func Parse(t testing.TB, text string) state.Object {
	t.Helper()
	kind, rest, _ := strings.Cut(text, " ")
	name, rest, _ := strings.Cut(rest, " ")
	var o state.Object = new(unstructured.Unstructured)
	for _, known := range typed {
		if state.KindOf(known) == kind {
			o, _ = reflect.TypeAssert[state.Object](reflect.New(reflect.TypeOf(known).Elem()))
		}
	}
	if err := yaml.UnmarshalStrict([]byte("{kind: "+kind+", "+rest+"}"), o); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	o.SetName(name)
	if row, known := kinds.Named(kind); o.GetNamespace() == "" && (!known || row.Namespaced) {
		o.SetNamespace("ns")
	}
	return o
}

// With returns the state with these objects added.
func With(t testing.TB, s *state.State, objects ...string) *state.State {
	t.Helper()
	for _, text := range objects {
		s = s.Put(Parse(t, text))
	}
	return s
}

// New returns a state that holds these objects, and no index.
func New(t testing.TB, objects ...string) *state.State {
	t.Helper()
	return With(t, new(state.State), objects...)
}

// Names joins the objects' names with spaces.
func Names[O state.Object](objects []O) string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.GetName()
	}
	return strings.Join(names, " ")
}

// Want fails the test unless it got what it wants.
func Want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
