package nodeset

import (
	"hash/maphash"
	"math/bits"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// An order numbers the nodes by name.
type order struct {
	Names []string
	// slots is a hash table of rows, probed linearly. Finding rows is most of a
	// scheduling cycle, and this is a fraction of a Go map's size in the cache.
	slots []int32
	seed  maphash.Seed
}

func newOrder(nodes immutable.Map[string, *v1.Node]) *order {
	const slotsPerNode = 3 // at least
	o := &order{
		Names: slices.Sorted(nodes.Keys()),
		slots: slices.Repeat([]int32{None}, 1<<bits.Len(uint(slotsPerNode*nodes.Len()))),
		seed:  maphash.MakeSeed(),
	}
	for row, name := range o.Names {
		*o.slot(name) = int32(row)
	}
	return o
}

// slot returns the slot that holds the name's row, or the free one that would.
func (o *order) slot(name string) *int32 {
	mask := uint64(len(o.slots) - 1)
	for i := maphash.String(o.seed, name); ; i++ {
		if slot := &o.slots[i&mask]; *slot == None || o.Names[*slot] == name {
			return slot
		}
	}
}

// Len returns the number of rows.
func (o *order) Len() int { return len(o.Names) }

// Row returns the named node's row, or None.
func (o *order) Row(name string) int32 { return *o.slot(name) }

// Rows returns the row of each name, or None.
func (o *order) Rows(names []string) []int32 {
	rows := make([]int32, len(names))
	next := int32(0)
	for i, name := range names {
		// Names often come in the table's own order, which saves the hashing.
		if int(next) < o.Len() && o.Names[next] == name {
			rows[i] = next
		} else {
			rows[i] = o.Row(name)
		}
		next = rows[i] + 1
	}
	return rows
}

// NamesWhere returns the names of the rows that pass, sorted, in a slice of
// just that size.
func (o *order) NamesWhere(passes func(row int32) bool) []string {
	passed, count := make([]bool, o.Len()), 0
	for row := range passed {
		if passes(int32(row)) {
			passed[row] = true
			count++
		}
	}
	names := make([]string, 0, count)
	for row, ok := range passed {
		if ok {
			names = append(names, o.Names[row])
		}
	}
	return names
}
