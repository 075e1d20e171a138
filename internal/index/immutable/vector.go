package immutable

import "slices"

// ChunkSize is the number of items that a [Vector] keeps together.
const ChunkSize = 1 << chunkBits

const chunkBits = 6

// A Vector is an endless array of zero values, kept in chunks of 64. A write
// copies one chunk and the list of chunks. A chunk that was never written takes
// no room, so a sparse Vector is small. The zero Vector is ready to use.
type Vector[T any] struct {
	chunks []*[ChunkSize]T
	// owner has copied the list of chunks, and the chunks that have a bit in owned. Keeping
	// that out of the chunks lets the garbage collector skip those that hold numbers.
	owner *Batch
	owned []uint64
}

// At returns item i. A negative i reads as the zero value.
func (v *Vector[T]) At(i int32) (item T) {
	if n := uint(uint32(i) >> chunkBits); n < uint(len(v.chunks)) {
		if c := v.chunks[n]; c != nil {
			return c[uint32(i)%ChunkSize]
		}
	}
	return item
}

// Chunk returns the items from n × ChunkSize on, for reading only. It is nil if none
// of them was ever written.
func (v *Vector[T]) Chunk(n int) *[ChunkSize]T {
	if n < len(v.chunks) {
		return v.chunks[n]
	}
	return nil
}

// Set replaces item i. Forks of v do not see the change.
func (v *Vector[T]) Set(b *Batch, i int32, item T) { *v.Slot(b, i) = item }

// Slot returns a pointer through which item i can be written.
func (v *Vector[T]) Slot(b *Batch, i int32) *T {
	if v.owner != b {
		v.chunks, v.owner, v.owned = slices.Clone(v.chunks), b, nil
	}
	n := int(i >> chunkBits)
	chunk := reach(&v.chunks, n)
	if owned, bit := reach(&v.owned, n/64), uint64(1)<<(n%64); *owned&bit == 0 {
		*owned |= bit
		if *chunk == nil {
			*chunk = new([ChunkSize]T)
		} else {
			*chunk = new(**chunk)
		}
	}
	return &(*chunk)[i%ChunkSize]
}

// reach returns the place of a list's n-th item, and lengthens the list if need be.
func reach[T any](list *[]T, n int) *T {
	if missing := n + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]T, missing)...)
	}
	return &(*list)[n]
}
