package podaffinity_test

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
)

func host(name string) *v1.Node {
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}}
}

// replica shares no host with another replica.
func replica(name, node string) *v1.Pod {
	labels := map[string]string{"app": "web"}
	apart := &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
		{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}},
	}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: labels},
		Spec:       v1.PodSpec{NodeName: node, Affinity: &v1.Affinity{PodAntiAffinity: apart}},
	}
}

func Example() {
	snap := podaffinity.NewSnapshot(podaffinity.Objects{
		Nodes: []*v1.Node{host("a"), host("b"), host("c")},
		Pods:  []*v1.Pod{replica("web-0", "a")},
	})
	eval, err := snap.Evaluate(replica("web-1", ""), podaffinity.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(eval.Feasible())
	fmt.Println(eval.Explain([]string{"a"})[0])
	fmt.Println(eval.WithPod(replica("web-2", ""), "b").Feasible())
	// Output:
	// [b c]
	// the node holds shop/web-0, which this pod's anti-affinity to app=web selects
	// [c]
}
