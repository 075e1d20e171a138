package topologyspread

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins, so give each
// copy of a template a name of its own.
type Objects struct {
	Nodes []*v1.Node
	Pods  []*v1.Pod

	// The rest matter only to default constraints and to selector spread.
	Services               []*v1.Service
	ReplicationControllers []*v1.ReplicationController
	ReplicaSets            []*appsv1.ReplicaSet
	StatefulSets           []*appsv1.StatefulSet
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	coreRef
	workloads workloadIndex
}

type coreRef = core.Ref

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next := core.Over(s, core.Of(s).With(core.PodLabels, objects.Nodes, objects.Pods))
	next.workloads.put(new(immutable.Batch), objects)
	return next
}

// Without returns a snapshot without the objects of these namespaces and
// names. The pods of a removed node stay, and count again if it returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next := core.Over(s, core.Of(s).Without(core.PodLabels, objects.Nodes, objects.Pods))
	next.workloads.delete(new(immutable.Batch), objects)
	return next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	return core.Over(s, core.Of(s).WithNode(core.PodLabels, node, pods))
}
