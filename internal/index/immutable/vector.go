package immutable

import "slices"

const (
	chunkBits = 6
	chunkSize = 1 << chunkBits
)

// A Vector is an endless array of zero values, kept in chunks of 64. A write
// copies one chunk and the list of chunks. A chunk that was never written takes
// no room, so a sparse Vector is small. The zero Vector is ready to use.
type Vector[T any] struct {
	chunks []*chunk[T]
	owner  *Batch // of the list of chunks
}

type chunk[T any] struct {
	owner *Batch
	items [chunkSize]T
}

// At returns item i. A negative i reads as the zero value.
func (v *Vector[T]) At(i int32) (item T) {
	if n := uint(uint32(i) >> chunkBits); n < uint(len(v.chunks)) {
		if c := v.chunks[n]; c != nil {
			return c.items[uint32(i)%chunkSize]
		}
	}
	return item
}

// Set replaces item i. Forks of v do not see the change.
func (v *Vector[T]) Set(b *Batch, i int32, item T) { *v.Slot(b, i) = item }

// Slot returns a pointer through which item i can be written.
func (v *Vector[T]) Slot(b *Batch, i int32) *T {
	if v.owner != b {
		v.chunks, v.owner = slices.Clone(v.chunks), b
	}
	n := int(i >> chunkBits)
	if missing := n + 1 - len(v.chunks); missing > 0 {
		v.chunks = append(v.chunks, make([]*chunk[T], missing)...)
	}
	switch c := v.chunks[n]; {
	case c == nil:
		v.chunks[n] = &chunk[T]{owner: b}
	case c.owner != b:
		v.chunks[n] = &chunk[T]{owner: b, items: c.items}
	}
	return &v.chunks[n].items[i%chunkSize]
}
