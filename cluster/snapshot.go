package cluster

import (
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/assume"
	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	objects *state.State
	assumed assume.Set
	// unfinished is set in the snapshot of a [Backlog].
	unfinished *simulation.Unfinished
}

// emptyState has the indexes of all built-in policies.
var emptyState = sync.OnceValue(func() *state.State {
	indexes := []state.Index{new(budgets.Index)}
	for _, p := range builtIns {
		if p.Index != nil {
			indexes = append(indexes, p.Index)
		}
	}
	return new(state.State).WithIndexes(indexes...)
})

func (s *Snapshot) state() *state.State {
	if s.objects == nil {
		return emptyState()
	}
	return s.objects
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of
// the same namespace and name. It shares the rest with s, so its cost follows
// the size of the change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next := *s
	next.assumed, next.objects = s.assumed.With(s.state(), objects.flatten())
	return &next
}

// Without returns a snapshot without the objects of these namespaces and names. If a given object
// has a UID, only the object with that UID is removed, so a late deletion does not remove a newer
// object of the same name. The pods of a removed node stay, and count again if the node returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next := *s
	next.assumed, next.objects = s.assumed.Without(s.state(), objects.flatten())
	return &next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods. For a pod whose spec.nodeName says otherwise, it holds a
// copy that names the node.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	listed := make(map[types.NamespacedName]*v1.Pod, len(pods))
	for pod := range object.NonNil(pods) {
		listed[object.Key(pod)] = state.BoundTo(pod, node.Name)
	}
	var leaving []*v1.Pod
	for entry, pod := range s.state().Core.Pods.On(node.Name) {
		switch listed[entry.NamespacedName] {
		case nil:
			leaving = append(leaving, pod)
		case pod:
			delete(listed, entry.NamespacedName)
		}
	}
	if len(leaving) > 0 {
		slices.SortFunc(leaving, state.Compare)
		s = s.Without(Objects{Pods: leaving})
	}
	return s.With(Objects{Nodes: []*v1.Node{node}, Pods: slices.SortedFunc(maps.Values(listed), state.Compare)})
}
