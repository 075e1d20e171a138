package nodefit_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
)

func nodeWithCPUs(name, cpus string) *v1.Node {
	allocatable := v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpus), v1.ResourcePods: resource.MustParse("110")}
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{Allocatable: allocatable}}
}

func podWithCPUs(name, node, cpus string) *v1.Pod {
	resources := v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpus)}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       v1.PodSpec{NodeName: node, Containers: []v1.Container{{Name: "main", Resources: resources}}},
	}
}

func Example() {
	db := podWithCPUs("db", "a", "3")
	snap := nodefit.NewSnapshot(nodefit.Objects{
		Nodes: []*v1.Node{nodeWithCPUs("a", "4"), nodeWithCPUs("b", "4"), nodeWithCPUs("c", "8")},
		Pods:  []*v1.Pod{db},
	})
	eval, err := snap.Evaluate(podWithCPUs("web", "", "2"), nodefit.Options{})
	if err != nil {
		panic(err)
	}
	fits := eval.Feasible()
	fmt.Println(fits, eval.Score(fits))
	fmt.Println(eval.Explain([]string{"a"})[0])
	fmt.Println(eval.WithoutPod(db, "a").Feasible())
	// Output:
	// [b c] [53 56]
	// insufficient cpu: 2 requested, 1 free of 4
	// [a b c]
}
