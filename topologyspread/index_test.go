package topologyspread

import (
	"fmt"
	"reflect"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestChurnLeavesNothingInTheIndex(t *testing.T) {
	objects := func(i int) Objects {
		name := fmt.Sprint("x", i)
		meta := metav1.ObjectMeta{Namespace: fmt.Sprint("ns", i%2*i), Name: name, Labels: map[string]string{name: name, "app": name}}
		return Objects{
			Pods:     []*v1.Pod{{ObjectMeta: meta, Spec: v1.PodSpec{NodeName: name}}},
			Services: []*v1.Service{{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: meta.Labels}}},
		}
	}
	const live, total = 50, 2000
	snap := NewSnapshot(objects(0))
	for i := 1; i < total+live; i++ {
		if i < total {
			snap = snap.With(objects(i))
		}
		if i > live {
			snap = snap.Without(objects(i - live))
		}
	}
	ns := snap.pods.namespaces.At("ns0")
	sizes := []int{
		snap.pods.namespaces.Len(), snap.pods.byNode.Len(), ns.byName.Len(), ns.perNode.Len(), ns.byLabel.Len(),
		ns.byLabel.At("app").byValue.Len(), snap.workloads.services.Len(), snap.workloads.services.At("ns0").Len(),
	}
	if want := []int{1, 1, 1, 1, 2, 1, 1, 1}; !reflect.DeepEqual(sizes, want) {
		t.Errorf("the index of one pod and one Service has the sizes %v, want %v", sizes, want)
	}
}
