// Package state holds a cluster's objects, and the indexes that follow them. A State
// never changes. An update returns a new one that shares the rest with the old, so
// trying something out costs only what it touches.
package state

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A State is a cluster at one moment. The zero State is empty, and has no indexes.
type State struct {
	// Core is the table of nodes and the index of pods that the policies share.
	Core    core.Index
	pods    podIndex
	store   store
	indexes []Index
}

// An Index is data that a policy keeps about the objects. It never changes either.
type Index interface {
	// Update returns the index for the next state. Objects are either added or
	// removed, and those removed are the state's own. Other indexes of next may not
	// be up to date yet.
	Update(next *State, added, removed Objects) Index
}

// With returns a state in which the objects are added, or replace those of the same
// kind, namespace and name.
func (s *State) With(objects Objects) *State {
	if objects.Len() == 0 {
		return s
	}
	next, b := *s, new(immutable.Batch)
	next.Core = *s.Core.With(core.AllParts, objects.Nodes, objects.Pods)
	for _, pod := range lastOfEachName(objects.Pods, &next) {
		next.pods.replace(b, s.Pod(pod.Namespace, pod.Name), pod)
	}
	for _, o := range objects.Others {
		next.store.put(b, o)
	}
	next.updateIndexes(objects, Objects{})
	return &next
}

// lastOfEachName returns, once each, those of the pods that the state has kept.
func lastOfEachName(pods []*v1.Pod, s *State) []*v1.Pod {
	if len(pods) == 1 {
		return pods
	}
	return held(pods, func(pod *v1.Pod) *v1.Pod { return s.Pod(pod.Namespace, pod.Name) })
}

// Without returns a state without the objects of these kinds, namespaces and names.
// One that has a UID removes only the object with that UID.
func (s *State) Without(objects Objects) *State {
	removed := Objects{
		Nodes:  held(objects.Nodes, func(node *v1.Node) *v1.Node { return s.Node(node.Name) }),
		Pods:   held(objects.Pods, func(pod *v1.Pod) *v1.Pod { return s.Pod(pod.Namespace, pod.Name) }),
		Others: held(objects.Others, s.store.find),
	}
	if removed.Len() == 0 {
		return s
	}
	next, b := *s, new(immutable.Batch)
	next.Core = *s.Core.Without(core.AllParts, removed.Nodes, removed.Pods)
	for _, pod := range removed.Pods {
		next.pods.replace(b, pod, nil)
	}
	for _, o := range removed.Others {
		next.store.remove(b, o)
	}
	next.updateIndexes(Objects{}, removed)
	return &next
}

// held returns, once each, the state's own objects that a removal names.
func held[O interface {
	comparable
	Object
}](named []O, find func(O) O) (found []O) {
	var none O
	seen := map[O]bool{none: true}
	for _, o := range named {
		if own := find(o); !seen[own] && (o.GetUID() == "" || o.GetUID() == own.GetUID()) {
			found, seen[own] = append(found, own), true
		}
	}
	return found
}

func (s *State) updateIndexes(added, removed Objects) {
	s.indexes = slices.Clone(s.indexes)
	for i, index := range s.indexes {
		s.indexes[i] = index.Update(s, added, removed)
	}
}

// WithIndexes returns a state that also keeps these indexes, which must be up to date.
func (s *State) WithIndexes(indexes ...Index) *State {
	next := *s
	next.indexes = slices.Concat(s.indexes, indexes)
	return &next
}

// WithoutIndexes returns a state that lacks the indexes for which drop is true.
func (s *State) WithoutIndexes(drop func(Index) bool) *State {
	next := *s
	next.indexes = slices.DeleteFunc(slices.Clone(s.indexes), drop)
	return &next
}

// Indexes yields the indexes of one type, in the order in which they were added.
func Indexes[I Index](s *State) iter.Seq[I] {
	return func(yield func(I) bool) {
		for _, index := range s.indexes {
			if typed, ok := index.(I); ok && !yield(typed) {
				return
			}
		}
	}
}

// IndexOf returns the first index of a type, or else the type's zero value.
func IndexOf[I Index](s *State) (none I) {
	for index := range Indexes[I](s) {
		return index
	}
	return none
}

// Objects returns all that the state holds, each kind sorted by namespace and name.
func (s *State) Objects() Objects {
	objects := Objects{Nodes: s.Nodes(), Others: s.Others()}
	for node := range s.Core.Pods.Nodes() {
		for _, pod := range s.Core.Pods.On(node) {
			objects.Pods = append(objects.Pods, pod)
		}
	}
	slices.SortFunc(objects.Pods, Compare)
	return objects
}

// Node returns the node of this name, or nil.
func (s *State) Node(name string) *v1.Node { return s.Core.Nodes.Node(s.Core.Nodes.Row(name)) }

// Nodes returns the nodes, sorted by name.
func (s *State) Nodes() (nodes []*v1.Node) {
	for row := range s.Core.Nodes.ByName() {
		nodes = append(nodes, s.Core.Nodes.Node(row))
	}
	return nodes
}
