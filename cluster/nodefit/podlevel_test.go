package nodefit_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
)

// As in kube-scheduler, the pod's own 9 CPUs count only once it is placed.
func TestFitScoreOverlooksPodLevelRequestsOfThePodToPlace(t *testing.T) {
	cpus := func(n string) v1.ResourceList { return v1.ResourceList{v1.ResourceCPU: resource.MustParse(n)} }
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: v1.NodeStatus{Allocatable: cpus("20")}}
	node.Status.Allocatable[v1.ResourcePods] = resource.MustParse("110")
	pod := &v1.Pod{Spec: v1.PodSpec{
		Resources:  &v1.ResourceRequirements{Requests: cpus("9")},
		Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: cpus("1")}}},
	}}
	eval, err := nodefit.NewSnapshot(nodefit.Objects{Nodes: []*v1.Node{node}}).Evaluate(pod, nodefit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for want, e := range map[int64]*nodefit.Evaluation{95: eval, 50: eval.WithPod(pod, "n")} {
		if got := e.Explain([]string{"n"})[0].Scores["NodeResourcesFit"]; got != want {
			t.Errorf("NodeResourcesFit scores %d, want %d", got, want)
		}
	}
}
