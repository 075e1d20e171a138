// Package podindex finds pods by name, by node and by label. Every policy that
// looks at other pods uses it, each with the value that it needs of a pod.
package podindex

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// An Entry is what a pod is filed under. It outlives the updates that change
// none of its fields, such as a new status or the start of the pod's deletion.
type Entry struct {
	types.NamespacedName
	// Node is empty for a pod that waits for one.
	Node string
	// Labels may be left nil where nothing selects by them.
	Labels   map[string]string
	Finished bool

	cohort cohortID
}

// EntryOf returns the entry of a pod on this node.
func EntryOf(pod *v1.Pod, node string) Entry {
	return Entry{NamespacedName: object.Key(pod), Node: node, Labels: pod.Labels, Finished: podstate.Finished(pod)}
}

// Placed reports whether the pod takes up room on a node. The entry may be nil.
func (e *Entry) Placed() bool { return e != nil && e.Node != "" && !e.Finished }

func (e *Entry) equal(other *Entry) bool {
	return e.Node == other.Node && e.Finished == other.Finished && maps.Equal(e.Labels, other.Labels)
}

// An Index holds a value for each pod. It forks by assignment, as an
// [immutable.Map] does. The zero Index is empty.
type Index[V any] struct {
	namespaces immutable.Map[string, Namespace]
	byNode     immutable.Map[string, immutable.Map[*Entry, V]]
	// byPodLabel files each namespace under the labels that its pods have.
	byPodLabel selector.Labelled[string]
}

// Find returns the entry of this namespace and name, or nil.
func (x *Index[V]) Find(key types.NamespacedName) *Entry {
	return x.Namespace(key.Namespace).byName.At(key.Name)
}

// Value returns an entry's value. A nil entry has the zero value.
func (x *Index[V]) Value(e *Entry) (value V) {
	if e == nil {
		return value
	}
	return x.byNode.At(e.Node).At(e)
}

// On yields the pods of a node, in no particular order. Those of the node ""
// are the ones that wait.
func (x *Index[V]) On(node string) iter.Seq2[*Entry, V] { return x.byNode.At(node).All() }

// Nodes yields each node name that some pod has, in no particular order.
func (x *Index[V]) Nodes() iter.Seq[string] { return x.byNode.Keys() }

// NamespacesWith yields, once each and in no particular order, the namespaces that may
// have a pod which the selector matches. It also says how many there are at most.
func (x *Index[V]) NamespacesWith(sel selector.Selector) (names iter.Seq[string], atMost int) {
	i, atMost := x.byPodLabel.Rarest(sel)
	if i < 0 {
		return x.namespaces.Keys(), x.namespaces.Len()
	}
	return func(yield func(string) bool) {
		seen := map[string]bool{}
		for name := range x.byPodLabel.Having(sel[i]) {
			if !seen[name] && !yield(name) {
				return
			}
			seen[name] = true
		}
	}, atMost
}

// Namespace returns the pods of one namespace.
func (x *Index[V]) Namespace(name string) Namespace { return x.namespaces.At(name) }

// Put adds or replaces a pod, and returns the entry that the index holds for it.
func (x *Index[V]) Put(b *immutable.Batch, entry Entry, value V) *Entry {
	e := x.Find(entry.NamespacedName)
	if e == nil || !e.equal(&entry) {
		x.Delete(b, e)
		e = new(entry)
		x.namespaces.Slot(b, e.Namespace).add(b, e, &x.byPodLabel)
	}
	x.byNode.Slot(b, e.Node).Set(b, e, value)
	return e
}

// SetSpot says where an entry that the index holds is to be counted. A new one is [Nowhere].
func (x *Index[V]) SetSpot(b *immutable.Batch, e *Entry, spot Spot) {
	if x.Namespace(e.Namespace).spotOf(e) != spot {
		x.namespaces.Slot(b, e.Namespace).move(b, e, spot)
	}
}

// Delete removes an entry that the index holds. A nil one changes nothing.
func (x *Index[V]) Delete(b *immutable.Batch, e *Entry) {
	if e == nil {
		return
	}
	immutable.Edit(b, &x.byNode, e.Node, func(pods *immutable.Map[*Entry, V]) { pods.Delete(b, e) })
	immutable.Edit(b, &x.namespaces, e.Namespace, func(ns *Namespace) { ns.remove(b, e, &x.byPodLabel) })
}

// Leaving returns the entries on the node whose pods are not among those staying.
func (x *Index[V]) Leaving(node string, staying []*v1.Pod) []*Entry {
	stays := make(map[types.NamespacedName]bool, len(staying))
	for pod := range object.NonNil(staying) {
		stays[object.Key(pod)] = true
	}
	var leaving []*Entry
	for e := range x.On(node) {
		if !stays[e.NamespacedName] {
			leaving = append(leaving, e)
		}
	}
	return leaving
}
