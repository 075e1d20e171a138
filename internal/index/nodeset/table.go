// Package nodeset holds a snapshot's nodes as a table: a row for each node, and
// a column for each label. A node keeps its row for as long as it exists, so a
// change rewrites that row alone, and other indexes can be arrays by row.
package nodeset

import (
	"maps"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// None stands for the row of an unknown node, and for the domain of a node
// that lacks a label.
const None = -1

// A Table forks by assignment, as an [immutable.Map] does. The zero Table is
// empty. Which row a node gets depends on the table's history, so no answer may
// depend on the order of rows.
type Table struct {
	directory
	nodes   immutable.Vector[*v1.Node]
	columns immutable.Map[string, Column] // by label key
	zones   Column
	taints  Column
}

// Node returns the node in a row, or nil.
func (t *Table) Node(row int32) *v1.Node { return t.nodes.At(row) }

// Column returns the column of a label key. It is empty if no node has that label.
func (t *Table) Column(key string) *Column {
	if column := t.columns.Peek(key); column != nil {
		return column
	}
	return new(Column)
}

// Put adds or replaces the nodes. It tells changed, unless that is nil, of each
// row that it writes; old is nil for a new node.
func (t *Table) Put(b *immutable.Batch, nodes []*v1.Node, changed func(row int32, old, node *v1.Node)) {
	t.add(b, nodes)
	for node := range object.NonNil(nodes) {
		t.replace(b, t.Row(node.Name), node, changed)
	}
}

// Delete removes the nodes of these names. It tells changed, unless that is nil,
// of each row that it clears; node is then nil.
func (t *Table) Delete(b *immutable.Batch, nodes []*v1.Node, changed func(row int32, old, node *v1.Node)) {
	rows := t.rowsOf(nodes)
	for _, row := range rows {
		t.replace(b, row, nil, changed)
	}
	t.remove(b, rows)
}

func (t *Table) replace(b *immutable.Batch, row int32, node *v1.Node, changed func(int32, *v1.Node, *v1.Node)) {
	old := t.Node(row)
	if old == node {
		return
	}
	t.nodes.Set(b, row, node)
	t.relabel(b, row, labelsOf(old), labelsOf(node))
	t.taints.assign(b, row, taintsKey(node))
	if changed != nil {
		changed(row, old, node)
	}
}

func labelsOf(node *v1.Node) map[string]string {
	if node == nil {
		return nil
	}
	return node.Labels
}

func (t *Table) relabel(b *immutable.Batch, row int32, from, to map[string]string) {
	if maps.Equal(from, to) {
		return
	}
	for key := range from {
		if _, kept := to[key]; !kept {
			immutable.Edit(b, &t.columns, key, func(c *Column) { c.clear(b, row) })
		}
	}
	for key, value := range to {
		if old, had := from[key]; !had || old != value {
			t.columns.Slot(b, key).set(b, row, value)
		}
	}
	t.zones.assign(b, row, regionAndZone(to))
}
