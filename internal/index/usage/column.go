package usage

import (
	"math"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A Usage is one resource on one node.
type Usage struct {
	Allocatable int64
	Requested   int64
	// NonZero is Requested with the assumed requests of heldOrAssumed.
	NonZero int64
}

// Free returns what is left to request. It is negative on a node that is overcommitted.
func (u Usage) Free() int64 { return u.Allocatable - u.Requested }

// Plus returns u with the other's amounts added, or for sign -1 taken off.
func (u Usage) Plus(other Usage, sign int32) Usage {
	n := int64(sign)
	return Usage{u.Allocatable + n*other.Allocatable, u.Requested + n*other.Requested, u.NonZero + n*other.NonZero}
}

// A Column is one resource on every node. It forks by assignment, and the zero Column is empty.
type Column struct {
	byRow     immutable.Vector[Usage]
	leastFree immutable.Vector[int64] // by chunk
	smallest  int64
}

// A Chunk is the rows that one word of a set of rows covers.
type Chunk = [immutable.ChunkSize]Usage

// unused stands for a chunk in which no node has the resource. It is never written.
var unused Chunk

// At returns the usage in a row.
func (c *Column) At(row int32) Usage { return c.byRow.At(row) }

// Chunk returns the n-th chunk, for reading only.
func (c *Column) Chunk(n int) *Chunk {
	if chunk := c.byRow.Chunk(n); chunk != nil {
		return chunk
	}
	return &unused
}

// LeastFree returns the least that is free in any row of the n-th chunk.
func (c *Column) LeastFree(n int) int64 { return c.leastFree.At(int32(n)) }

// Smallest returns an amount that every node has, if it has any of the resource. It is
// positive, and does not rise again when the smallest node goes.
func (c *Column) Smallest() int64 { return max(c.smallest, 1) }

// Add adds to a row's amounts, or for sign -1 takes from them.
func (c *Column) Add(b *immutable.Batch, row int32, u Usage, sign int32) {
	before := c.At(row)
	after := before.Plus(u, sign)
	c.byRow.Set(b, row, after)
	if after.Allocatable > 0 && (c.smallest == 0 || after.Allocatable < c.smallest) {
		c.smallest = after.Allocatable
	}
	n := int(row / immutable.ChunkSize)
	least := min(c.LeastFree(n), after.Free())
	if least == before.Free() { // This row had the least, and may have more now.
		least = leastFreeIn(c.Chunk(n))
	}
	if least != c.LeastFree(n) {
		c.leastFree.Set(b, int32(n), least)
	}
}

func leastFreeIn(chunk *Chunk) int64 {
	least := int64(math.MaxInt64)
	for i := range chunk {
		least = min(least, chunk[i].Free())
	}
	return least
}
