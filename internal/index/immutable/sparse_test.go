package immutable

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestEveryVersionOfASparseEqualsItsMap(t *testing.T) {
	type version struct {
		got  Sparse[int]
		want map[int32]int
	}
	const length = 5 * ChunkSize
	random := rand.New(rand.NewPCG(1, 1))
	versions := []version{{want: map[int32]int{}}}
	for n := range 200 {
		recent := versions[max(0, len(versions)-1-random.IntN(4))]
		next, b := version{recent.got, maps.Clone(recent.want)}, new(Batch)
		for range random.IntN(8) {
			i, delta := int32(random.IntN(min(length, 4*(n+1)))), random.IntN(5)-2
			next.want[i] += delta
			*next.got.Slot(b, i) += delta
		}
		versions = append(versions, next)
	}
	for n, v := range versions {
		if got := maps.Collect(v.got.All()); !maps.Equal(got, v.want) {
			t.Fatalf("version %d has %v, want %v", n, got, v.want)
		}
		for i := int32(-1); i <= length; i++ {
			if got := v.got.At(i); got != v.want[i] {
				t.Fatalf("version %d: At(%d) = %d, want %d", n, i, got, v.want[i])
			}
		}
	}
}
