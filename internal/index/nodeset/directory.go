package nodeset

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A directory gives each name a row, and reuses the rows of removed names.
// Forks share its slices, which are replaced and never written.
type directory struct {
	names    immutable.Vector[string]
	size     int
	occupied Rows
	byName   []int32 // the occupied rows, sorted by name

	// Looking up rows is much of a scheduler plugin's work. A hash table of bare rows
	// stays in the CPU's cache, and so is far quicker than a Go map or a trie. It holds
	// the nodes as of its last rebuild, and newRows the few that came since.
	slots   []int32
	newRows immutable.Map[string, int32]
}

var seed = maphash.MakeSeed()

// Len returns the number of nodes.
func (d *directory) Len() int { return len(d.byName) }

// Size returns the length that an array by row needs. Some rows may be vacant.
func (d *directory) Size() int { return d.size }

// Name returns the name of the node in a row.
func (d *directory) Name(row int32) string { return d.names.At(row) }

// Holds reports whether the node of this name is in this row.
func (d *directory) Holds(row int32, name string) bool {
	return d.names.At(row) == name && d.occupied.Has(row)
}

// Row returns the named node's row, or None.
func (d *directory) Row(name string) int32 {
	if d.Len() == 0 {
		return None
	}
	if row := *d.slot(name); row != None {
		return row
	}
	if row, ok := d.newRows.Get(name); ok {
		return row
	}
	return None
}

// slot returns the slot that holds the name's row, or else the free one that would.
// It probes linearly, past the slots of other nodes and of those since removed.
func (d *directory) slot(name string) *int32 {
	mask := uint64(len(d.slots) - 1)
	for i := maphash.String(seed, name); ; i++ {
		if slot := &d.slots[i&mask]; *slot == None || d.Holds(*slot, name) {
			return slot
		}
	}
}

// Rows returns the row of each name, or None.
func (d *directory) Rows(names []string) []int32 {
	rows := make([]int32, len(names))
	next := int32(0)
	for i, name := range names {
		// Names often come in the table's own order, which saves the hashing.
		if d.Holds(next, name) {
			rows[i] = next
		} else {
			rows[i] = d.Row(name)
		}
		next = rows[i] + 1
	}
	return rows
}

// Occupied returns the rows that hold a node, for reading only.
func (d *directory) Occupied() Rows { return d.occupied }

// All returns a new set of the rows that hold a node.
func (d *directory) All() Rows { return slices.Clone(d.occupied) }

// NoRows returns a new empty set, with room for every row.
func (d *directory) NoRows() Rows { return make(Rows, len(d.occupied)) }

// SetOf returns a new set of these rows, leaving out None.
func (d *directory) SetOf(rows []int32) Rows {
	set := d.NoRows()
	for _, row := range rows {
		if row != None {
			set.Add(row)
		}
	}
	return set
}

// ByName yields the rows that hold a node, sorted by its name.
func (d *directory) ByName() iter.Seq[int32] { return slices.Values(d.byName) }

// FirstByName returns that of the rows whose node has the least name, or None.
func (d *directory) FirstByName(rows Rows) int32 {
	// Among many rows, one comes early in byName. A few are quicker to compare.
	const few = 16
	if n := rows.Len(); n > 0 && n <= few {
		return slices.MinFunc(slices.Collect(rows.All()), func(a, b int32) int { return cmp.Compare(d.Name(a), d.Name(b)) })
	}
	for _, row := range d.byName {
		if rows.Has(row) {
			return row
		}
	}
	return None
}

// Names returns the names of the nodes in these rows, sorted.
func (d *directory) Names(rows Rows) []string {
	names := make([]string, 0, rows.Len())
	for _, row := range d.byName {
		if rows.Has(row) {
			names = append(names, d.names.At(row))
		}
	}
	return names
}

// NamesWhere returns the names of the nodes that pass, sorted.
func (d *directory) NamesWhere(passes func(row int32) bool) []string {
	rows := d.All()
	rows.Keep(passes)
	return d.Names(rows)
}

// add gives a row to each node that has none.
func (d *directory) add(b *immutable.Batch, nodes []*v1.Node) {
	names := d.newNames(nodes)
	if len(names) == 0 {
		return
	}
	d.size = max(d.size, d.Len()+len(names))
	d.occupied = d.occupied.grownTo(d.size)

	// The hash table is rebuilt once a sixteenth of the names are new, so the amortized
	// cost of that is constant.
	rebuild := d.newRows.Len()+len(names) > d.Len()/16
	merged, rest, row := make([]int32, 0, d.Len()+len(names)), d.byName, int32(0)
	for _, name := range names {
		for d.occupied.Has(row) {
			row++
		}
		d.occupied.Add(row)
		d.names.Set(b, row, name)
		if !rebuild {
			d.newRows.Set(b, name, row)
		}
		before := d.place(rest, name)
		merged, rest = append(append(merged, rest[:before]...), row), rest[before:]
	}
	merged = append(merged, rest...)
	d.byName = merged
	if rebuild {
		d.rebuildSlots()
	}
}

// place returns how many of the sorted rows have a name before this one.
func (d *directory) place(sorted []int32, name string) int {
	i, _ := slices.BinarySearchFunc(sorted, name, func(row int32, name string) int { return cmp.Compare(d.Name(row), name) })
	return i
}

func (d *directory) rebuildSlots() {
	size := 2 << bits.Len(uint(d.Len())) // a power of two that leaves over half the slots free
	d.slots, d.newRows = slices.Repeat([]int32{None}, size), immutable.Map[string, int32]{}
	for row := range d.occupied.All() {
		*d.slot(d.Name(row)) = row
	}
}

func (d *directory) remove(b *immutable.Batch, rows []int32) {
	if len(rows) == 0 {
		return
	}
	d.occupied = slices.Clone(d.occupied)
	for _, row := range rows {
		d.newRows.Delete(b, d.Name(row))
		d.names.Set(b, row, "")
		d.occupied.Remove(row)
	}
	d.byName = slices.DeleteFunc(slices.Clone(d.byName), func(row int32) bool { return !d.occupied.Has(row) })
}

// A Directory is a [Table] of nothing but the names. The zero Directory is empty.
type Directory struct{ directory }

// Put adds the nodes that are new, and reports whether there were any.
func (d *Directory) Put(b *immutable.Batch, nodes []*v1.Node) bool {
	before := d.Len()
	d.add(b, nodes)
	return d.Len() > before
}

// Delete removes the nodes of these names.
func (d *Directory) Delete(b *immutable.Batch, nodes []*v1.Node) { d.remove(b, d.rowsOf(nodes)) }

// newNames returns the distinct names that have no row, sorted.
func (d *directory) newNames(nodes []*v1.Node) (names []string) {
	for node := range object.NonNil(nodes) {
		if d.Row(node.Name) == None {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *directory) rowsOf(nodes []*v1.Node) (rows []int32) {
	for node := range object.NonNil(nodes) {
		if row := d.Row(node.Name); row != None {
			rows = append(rows, row)
		}
	}
	return rows
}
