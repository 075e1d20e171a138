package immutable

import (
	"iter"
	"math/bits"
	"slices"
)

// A Sparse is like a [Vector], but a chunk holds only the items that were written. It suits
// a workload's pods by node: fifty of them would touch most chunks of a large cluster.
// The zero Sparse is ready to use.
type Sparse[T any] struct {
	chunks []*sparseChunk[T]
	owner  *Batch // of the list of chunks
}

type sparseChunk[T any] struct {
	owner   *Batch
	written uint64 // a bit for each item
	items   []T
	// room saves an allocation for the first few items.
	room [2]T
}

// find returns where in items the i-th item of the Sparse is, or would be.
func (c *sparseChunk[T]) find(i int32) (place int, written bool) {
	bit := uint64(1) << (uint32(i) % ChunkSize)
	return bits.OnesCount64(c.written & (bit - 1)), c.written&bit != 0
}

// At returns item i. A negative i reads as the zero value.
func (s *Sparse[T]) At(i int32) (item T) {
	if n := uint(uint32(i) >> chunkBits); n < uint(len(s.chunks)) && s.chunks[n] != nil {
		if place, written := s.chunks[n].find(i); written {
			return s.chunks[n].items[place]
		}
	}
	return item
}

// All yields the items that were written, in order. Some may be zero.
func (s *Sparse[T]) All() iter.Seq2[int32, T] {
	return func(yield func(int32, T) bool) {
		for n, c := range s.chunks {
			if c == nil {
				continue
			}
			rest := c.written
			for _, item := range c.items {
				if !yield(int32(n*ChunkSize+bits.TrailingZeros64(rest)), item) {
					return
				}
				rest &= rest - 1
			}
		}
	}
}

// Slot returns a pointer through which item i can be written. It is good until the next write to s.
func (s *Sparse[T]) Slot(b *Batch, i int32) *T {
	if s.owner != b {
		s.chunks, s.owner = slices.Clone(s.chunks), b
	}
	link := reach(&s.chunks, int(i>>chunkBits))
	c := (*link).ownedBy(b)
	*link = c
	place, written := c.find(i)
	if !written {
		c.items = slices.Insert(c.items, place, *new(T))
		c.written |= 1 << (i % ChunkSize)
	}
	return &c.items[place]
}

// ownedBy returns c, or a copy of it, that b may write to.
func (c *sparseChunk[T]) ownedBy(b *Batch) *sparseChunk[T] {
	if c != nil && c.owner == b {
		return c
	}
	own := &sparseChunk[T]{owner: b}
	own.items = own.room[:0]
	if c != nil {
		own.written, own.items = c.written, append(own.items, c.items...)
	}
	return own
}
