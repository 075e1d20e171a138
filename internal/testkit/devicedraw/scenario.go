package devicedraw

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
)

// A Scenario is three nodes with devices, and a pod that is not among the objects.
type Scenario struct {
	devicefit.Objects
	Pod *v1.Pod
}

// NodeNames are those of every scenario.
func NodeNames() []string { return []string{"n0", "n1", "n2"} }

// Scenarios generates clusters in which nothing but devices matters.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		var nodes []*v1.Node
		for i, name := range NodeNames() {
			node := &v1.Node{ObjectMeta: meta("", name), Status: v1.NodeStatus{Allocatable: v1.ResourceList{}}}
			node.Labels = map[string]string{v1.LabelTopologyZone: fmt.Sprintf("%c", 'a'+i)}
			nodes = append(nodes, node)
		}
		pod := &v1.Pod{ObjectMeta: meta("ml", "new"), Spec: v1.PodSpec{Containers: []v1.Container{{Name: "main"}}}}
		return Scenario{Objects(t, nodes, pod), pod}
	})
}

// GoString returns YAML, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string {
	s.Pods = append(s.Pods[:len(s.Pods):len(s.Pods)], s.Pod)
	return "\n" + manifest.Format(s.Objects)
}
