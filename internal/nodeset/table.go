package nodeset

import (
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// None stands for the row of an unknown node, and for the domain of a node
// that lacks a label.
const None = -1

const maxAbsentKeys = 64

// A Table has a row for each node, in name order. Callers must not change the
// slices in it.
type Table struct {
	*order
	// Nodes are current in name, labels and taints only.
	Nodes []*v1.Node
	// Tainted lists the rows of the nodes that have any taint.
	Tainted []int32

	columns    sync.Map // label key to *Column
	absentKeys atomic.Int64
	zones      lazy[*Column]
}

// A Column numbers the values that the nodes have for one label. Nodes with
// the same value form a domain.
type Column struct {
	// Domains holds each row's domain, or None.
	Domains []int32
	// Values holds each domain's value.
	Values []string
	ids    map[string]int32
}

func newTable(nodes immutable.Map[string, *v1.Node], o *order) *Table {
	t := &Table{order: o, Nodes: make([]*v1.Node, nodes.Len())}
	for name, node := range nodes.All() {
		row := o.Row(name)
		t.Nodes[row] = node
		if len(node.Spec.Taints) > 0 {
			t.Tainted = append(t.Tainted, row)
		}
	}
	return t
}

// Column returns the column of a label key.
func (t *Table) Column(key string) *Column {
	if c, ok := t.columns.Load(key); ok {
		return c.(*Column)
	}
	c := t.newColumn(func(labels map[string]string) (string, bool) {
		value, ok := labels[key]
		return value, ok
	})
	// Pods can name any key, so only a few of those that no node has are kept.
	if len(c.Values) > 0 || t.absentKeys.Add(1) <= maxAbsentKeys {
		t.columns.Store(key, c)
	}
	return c
}

func (t *Table) newColumn(valueOf func(labels map[string]string) (string, bool)) *Column {
	c := &Column{Domains: make([]int32, t.Len()), ids: map[string]int32{}}
	for row, node := range t.Nodes {
		value, ok := valueOf(node.Labels)
		if !ok {
			c.Domains[row] = None
			continue
		}
		id, known := c.ids[value]
		if !known {
			id = int32(len(c.Values))
			c.ids[value] = id
			c.Values = append(c.Values, value)
		}
		c.Domains[row] = id
	}
	return c
}

// Domain returns the domain that has this value, or None.
func (c *Column) Domain(value string) int32 {
	if id, ok := c.ids[value]; ok {
		return id
	}
	return None
}
