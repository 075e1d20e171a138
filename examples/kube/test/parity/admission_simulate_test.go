package parity

import (
	"reflect"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// simulateAdmission applies the manifest to a cluster without nodes, and reads from the
// result what the API server did. Of the objects it returns only a pod.
func simulateAdmission(t *rapid.T, held []runtime.Object, manifest runtime.Object) admitted {
	result, err := cluster.NewSnapshot(sortedByKind(t, held...)).Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Apply(sortedByKind(t, manifest)))
	if err != nil {
		t.Fatal(err)
	}
	name := manifest.(metav1.Object).GetName()
	_, isPod := manifest.(*v1.Pod)
	// A workload's pods may be refused too, and with the same codes. Only the words differ.
	for _, f := range result.Findings {
		refused := strings.HasPrefix(f.Message, "the API server refuses it: ") || isPod && strings.Contains(f.Message, "the pod "+name+" is refused: ")
		if refused && f.Code != verdict.KubeletRejects {
			if result.Verdict != verdict.No {
				t.Fatalf("the verdict is %s in spite of %v", result.Verdict, f)
			}
			return admitted{code: f.Code, message: f.Message}
		}
	}
	accepted := admitted{quotas: result.Snapshot.Objects().ResourceQuotas}
	if isPod {
		accepted.object = result.Snapshot.Pod(admissionNamespace, name)
	}
	return accepted
}

// sortedByKind puts each object in the list for its type.
func sortedByKind(t *rapid.T, all ...runtime.Object) (objects cluster.Objects) {
	lists := map[reflect.Type]reflect.Value{}
	for _, list := range reflect.ValueOf(&objects).Elem().Fields() {
		lists[list.Type()] = list
	}
	for _, o := range all {
		list, found := lists[reflect.SliceOf(reflect.TypeOf(o))]
		if !found {
			t.Fatalf("cluster.Objects has no list of %T", o)
		}
		list.Set(reflect.Append(list, reflect.ValueOf(o)))
	}
	return objects
}
