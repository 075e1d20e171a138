package nodeset

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A word of [Rows] covers one chunk of a Vector by row.
const wordBits = immutable.ChunkSize

// Rows is a set of one table's rows, with a bit for each.
type Rows []uint64

// Has reports whether the row, which may be None, is in the set.
func (r Rows) Has(row int32) bool {
	word := uint(uint32(row) / wordBits)
	return word < uint(len(r)) && r[word]>>(uint32(row)%wordBits)&1 != 0
}

// Add puts the row in the set.
func (r Rows) Add(row int32) { r[uint32(row)/wordBits] |= 1 << (uint32(row) % wordBits) }

// Remove takes the row out of the set.
func (r Rows) Remove(row int32) { r[uint32(row)/wordBits] &^= 1 << (uint32(row) % wordBits) }

// Len returns the number of rows in the set.
func (r Rows) Len() int {
	n := 0
	for _, word := range r {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the rows in ascending order. The loop may remove the row that it
// was given.
func (r Rows) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, word := range r {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(i*wordBits + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Keep removes the rows that do not pass.
func (r Rows) Keep(passes func(row int32) bool) {
	for row := range r.All() {
		if !passes(row) {
			r.Remove(row)
		}
	}
}

// Intersect removes the rows that the other set lacks.
func (r Rows) Intersect(other Rows) {
	for i := range r {
		r[i] &= other[i]
	}
}

// Common returns the rows that are in both sets, for reading only. It saves a copy where
// that is all of r.
func (r Rows) Common(other Rows) Rows {
	for i := range r {
		if r[i]&^other[i] != 0 {
			common := slices.Clone(r)
			common.Intersect(other)
			return common
		}
	}
	return r
}

// Subtract removes the rows of the other set.
func (r Rows) Subtract(other Rows) {
	for i := range r {
		r[i] &^= other[i]
	}
}

// Unite adds the rows of the other set.
func (r Rows) Unite(other Rows) {
	for i := range r {
		r[i] |= other[i]
	}
}

// grownTo returns a copy with room for this many rows.
func (r Rows) grownTo(size int) Rows {
	grown := make(Rows, (size+wordBits-1)/wordBits)
	copy(grown, r)
	return grown
}
