package admission_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// The tests write an object as its kind, its name and the rest as YAML, as in
// "Pod web spec: {}".
// Objects are in the namespace "ns", if their kind has namespaces.

var (
	namespaced = []state.Object{
		&v1.Pod{}, &v1.PersistentVolumeClaim{}, &v1.Service{}, &v1.LimitRange{}, &v1.ResourceQuota{}, &v1.ReplicationController{},
		&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{}, &batchv1.CronJob{},
		&policyv1.PodDisruptionBudget{},
	}
	clusterWide = []state.Object{
		&v1.Node{}, &v1.Namespace{}, &v1.PersistentVolume{}, &schedulingv1.PriorityClass{}, &nodev1.RuntimeClass{}, &storagev1.StorageClass{},
	}
)

func parse(t testing.TB, text string) state.Object {
	t.Helper()
	kind, rest, _ := strings.Cut(text, " ")
	name, rest, _ := strings.Cut(rest, " ")
	var o state.Object = new(unstructured.Unstructured)
	namespace := "ns"
	for i, known := range slices.Concat(clusterWide, namespaced) {
		if state.KindOf(known) == kind {
			o = reflect.New(reflect.TypeOf(known).Elem()).Interface().(state.Object)
			if i < len(clusterWide) {
				namespace = ""
			}
		}
	}
	if err := yaml.UnmarshalStrict([]byte("{kind: "+kind+", "+rest+"}"), o); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	o.SetName(name)
	if o.GetNamespace() == "" {
		o.SetNamespace(namespace)
	}
	return o
}

func stateOf(t testing.TB, texts ...string) *state.State {
	t.Helper()
	var objects state.Objects
	for _, text := range texts {
		objects.Add(parse(t, text))
	}
	s := new(state.State).With(objects)
	t.Cleanup(func() {
		var fresh state.Objects
		for _, text := range texts {
			fresh.Add(parse(t, text))
		}
		equal(t, objects, fresh) // Nothing may change the state's objects.
	})
	return s
}

// given parses an argument, and checks at the end that it has not been changed.
func given[O state.Object](t testing.TB, text string) O {
	t.Helper()
	o := parse(t, text)
	t.Cleanup(func() { equal(t, o, parse(t, text)) })
	return o.(O)
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// outcome returns "" or "Code: message".
func outcome(t testing.TB, err error) string {
	t.Helper()
	if err == nil {
		return ""
	}
	refusal, ok := errors.AsType[*admission.Refusal](err)
	if !ok {
		t.Fatalf("%v is no Refusal", err)
	}
	return fmt.Sprintf("%s: %s", refusal.Code, refusal.Message)
}

// amounts returns a text such as "cpu=1 memory=1Gi".
func amounts(list v1.ResourceList) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		amount := list[name]
		parts = append(parts, fmt.Sprintf("%s=%s", name, &amount))
	}
	return strings.Join(parts, " ")
}

// used returns a text such as "a: pods=1; b: cpu=2".
func used(quotas []*v1.ResourceQuota) string {
	var parts []string
	for _, q := range quotas {
		parts = append(parts, q.Name+": "+amounts(q.Status.Used))
	}
	return strings.Join(parts, "; ")
}

// podWith has one container, with these resources.
func podWith(resources, spec string) string {
	return "Pod p spec: {containers: [{name: c, image: app, resources: {" + resources + "}}], " + spec + "}"
}

// A creation is a row of a table: an object, the cluster, and how Create ends.
type creation struct {
	object  string
	cluster []string
	want    string
}

func checkCreations(t *testing.T, rows []creation) {
	t.Helper()
	for _, row := range rows {
		created, _, err := admission.Create(stateOf(t, row.cluster...), given[state.Object](t, row.object))
		if got := outcome(t, err); got != row.want || (created == nil) != (err != nil) {
			t.Errorf("%s\n  in %v\n got %s\nwant %s", row.object, row.cluster, got, row.want)
		}
	}
}
