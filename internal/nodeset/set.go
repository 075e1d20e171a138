// Package nodeset holds a snapshot's nodes: cheap to change as a [Set], and
// cheap to sweep as a [Table] of arrays.
package nodeset

import (
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// A Set holds nodes by name, for their labels and taints. It forks by
// assignment, as an [immutable.Map] does. The zero Set is empty.
type Set struct {
	nodes immutable.Map[string, *v1.Node]
	// Forks share these until a change outdates them. Each is laid out on
	// first use, so that any number of changes in a row pay for it once.
	order *lazy[*order]
	table *lazy[*Table]
}

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(build func() T) T {
	if l == nil {
		return build()
	}
	l.once.Do(func() { l.value = build() })
	return l.value
}

// Put adds or replaces a node. A node that differs from the one held in neither
// labels nor taints, as after a heartbeat, changes nothing.
func (s *Set) Put(b *immutable.Batch, node *v1.Node) {
	old := s.nodes.At(node.Name)
	if old == nil {
		s.order = new(lazy[*order])
	} else if old == node || maps.Equal(old.Labels, node.Labels) && slices.EqualFunc(old.Spec.Taints, node.Spec.Taints, sameTaint) {
		return
	}
	s.nodes.Set(b, node.Name, node)
	s.table = new(lazy[*Table])
}

func sameTaint(a, b v1.Taint) bool {
	return a.Key == b.Key && a.Value == b.Value && a.Effect == b.Effect
}

// Delete removes the named node, if present.
func (s *Set) Delete(b *immutable.Batch, name string) {
	if s.nodes.At(name) != nil {
		s.nodes.Delete(b, name)
		s.order, s.table = new(lazy[*order]), new(lazy[*Table])
	}
}

// Table returns the nodes as a table. It is safe for concurrent use.
func (s Set) Table() *Table {
	return s.table.get(func() *Table {
		return newTable(s.nodes, s.order.get(func() *order { return newOrder(s.nodes) }))
	})
}
