package usage_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

func TestAColumnKnowsItsLeastFreeAndSmallest(t *testing.T) {
	const rows = 2 * immutable.ChunkSize
	var column usage.Column
	random, free := rand.New(rand.NewPCG(1, 1)), make([]int64, rows)
	for range 5000 {
		row := random.Int32N(rows)
		u := usage.Usage{Allocatable: 10 + random.Int64N(20), Requested: random.Int64N(12)}
		column.Add(new(immutable.Batch), row, column.At(row), -1)
		column.Add(new(immutable.Batch), row, u, +1)
		free[row] = u.Free()
		for n, chunk := range slices.Collect(slices.Chunk(free, immutable.ChunkSize)) {
			if got, want := column.LeastFree(n), slices.Min(chunk); got != want {
				t.Fatalf("LeastFree(%d) = %d, want %d", n, got, want)
			}
		}
	}
	if got := column.Smallest(); got != 10 {
		t.Errorf("Smallest() = %d, want 10", got)
	}
}
