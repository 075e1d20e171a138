package nodefit

import (
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// Resources differ from node to node, so every decision goes over them all. The loops here do
// that a chunk of rows at a time, for the usual options. They call the formulas of filter.go
// and score.go, and leave any unusual row to the functions there.

// sweepResources removes the rows that filterResources refuses.
func (e *Evaluation) sweepResources(rows nodeset.Rows) {
	for i := range e.requests {
		r := &e.requests[i]
		column, mayBeUnknown := &e.usages[r.resource], r.backedByDevices || e.index.Usage.HasUnsized()
		for n, word := range rows {
			if word == 0 || r.amount <= column.LeastFree(n) {
				continue
			}
			short := nodeset.Rows{word & shortIn(column.Chunk(n), r.amount)}
			if mayBeUnknown {
				short.Keep(func(i int32) bool { return !e.supplyUnknown(r, rowAt(n, i)) })
			}
			rows[n] &^= short[0]
		}
	}
}

// rowAt returns the i-th row of the n-th chunk.
func rowAt(n int, i int32) int32 { return int32(n*immutable.ChunkSize) + i }

// shortIn returns a bit for each row of the chunk that has no room for the amount.
func shortIn(c *usage.Chunk, amount int64) (short uint64) {
	for i := range c {
		if amount > c[i].Free() {
			short |= 1 << i
		}
	}
	return short
}

// areUsualPair reports whether the resources are like the default ones, CPU and memory:
// two of equal weight, and neither counted in devices.
func areUsualPair(requests []request) bool {
	return len(requests) == 2 && requests[0].weight == requests[1].weight && !countsDevices(requests)
}

// sweepAllocation is [Evaluation.allocation] for a usual pair.
func (e *Evaluation) sweepAllocation(rows nodeset.Rows, scores []uint8) {
	first, second, packs := &e.scored[0], &e.scored[1], e.packs()
	for n, scores := range nodeset.Chunks(scores) {
		if rows[n] == 0 {
			continue
		}
		unusual := allocationIn(scores, e.chunkOf(first, n), e.chunkOf(second, n), first.amount, second.amount, packs)
		for i := range (nodeset.Rows{rows[n] & unusual}).All() {
			scores[i] = uint8(e.allocation(rowAt(n, i)))
		}
	}
}

// allocationIn returns a bit for each row that it leaves out, because the node lacks one of the two.
func allocationIn(scores []uint8, first, second *usage.Chunk, firstAmount, secondAmount int64, packs bool) (unusual uint64) {
	for i := range first[:len(scores)] {
		a, b := &first[i], &second[i]
		if a.Allocatable == 0 || b.Allocatable == 0 {
			unusual |= 1 << i
			continue
		}
		scores[i] = uint8((percentage(a, firstAmount, packs) + percentage(b, secondAmount, packs)) / 2)
	}
	return unusual
}

// sweepBalance is [Evaluation.scoreBalance] for a usual pair.
func (e *Evaluation) sweepBalance(rows nodeset.Rows, scores []uint8) {
	first, second := &e.balanced[0], &e.balanced[1]
	for n, scores := range nodeset.Chunks(scores) {
		balanceIn(scores, rows[n], e.chunkOf(first, n), e.chunkOf(second, n), first.amount, second.amount)
	}
}

func balanceIn(scores []uint8, rows uint64, first, second *usage.Chunk, firstAmount, secondAmount int64) {
	for i := range (nodeset.Rows{rows}).All() {
		a, b := &first[i], &second[i]
		var change int64
		if a.Allocatable > 0 && b.Allocatable > 0 {
			change = balanceOfTwo(fraction(a, firstAmount), fraction(b, secondAmount)) - balanceOfTwo(fraction(a, 0), fraction(b, 0))
		}
		scores[i] = scoreOfChange(change)
	}
}

func (e *Evaluation) chunkOf(r *request, n int) *usage.Chunk { return e.usages[r.resource].Chunk(n) }
