package podaffinity

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes []*v1.Node
	Pods  []*v1.Pod
	// Namespaces matter only to namespace selectors. With or without its object,
	// a namespace has the label kubernetes.io/metadata.name.
	Namespaces []*v1.Namespace
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	coreRef
	namespaces namespaceLabels
}

type coreRef = core.Ref

const parts = core.PodLabels | core.Terms

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).With(parts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	for namespace := range object.NonNil(objects.Namespaces) {
		next.namespaces.put(b, namespace)
	}
	return next
}

// Without returns a snapshot without the objects of these namespaces and
// names. The pods of a removed node stay, and count again if it returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := core.Over(s, core.Of(s).Without(parts, objects.Nodes, objects.Pods)), new(immutable.Batch)
	for namespace := range object.NonNil(objects.Namespaces) {
		next.namespaces.remove(b, namespace.Name)
	}
	return next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	return core.Over(s, core.Of(s).WithNode(parts, node, pods))
}
