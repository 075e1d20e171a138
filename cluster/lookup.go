package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Node returns the node of this name, or nil.
func (s *Snapshot) Node(name string) *v1.Node {
	return s.index.Nodes.Node(s.index.Nodes.Row(name))
}

// Nodes returns the nodes, sorted by name.
func (s *Snapshot) Nodes() (nodes []*v1.Node) {
	for row := range s.index.Nodes.ByName() {
		nodes = append(nodes, s.index.Nodes.Node(row))
	}
	return nodes
}

// Pod returns the pod of this namespace and name, or nil.
func (s *Snapshot) Pod(namespace, name string) *v1.Pod {
	return s.index.Pods.Value(s.index.Pods.Find(types.NamespacedName{Namespace: namespace, Name: name}))
}

// PodsOn returns the pods bound to a node, finished ones too, sorted by namespace
// and name. Those of the node "" are the pods that have none.
func (s *Snapshot) PodsOn(node string) (pods []*v1.Pod) {
	for _, pod := range s.index.Pods.On(node) {
		pods = append(pods, pod)
	}
	slices.SortFunc(pods, compareObjects)
	return pods
}

// Objects returns all that the snapshot holds, each kind sorted by namespace and
// name. It takes time in proportion to their number.
func (s *Snapshot) Objects() Objects {
	objects := Objects{Nodes: s.Nodes(), CarinaConfig: s.carinaConfig, StorageDrivers: s.storageDrivers}
	for node := range s.index.Pods.Nodes() {
		for _, pod := range s.index.Pods.On(node) {
			objects.Pods = append(objects.Pods, pod)
		}
	}
	slices.SortFunc(objects.Pods, compareObjects)
	s.store.fill(&objects)
	return objects
}
