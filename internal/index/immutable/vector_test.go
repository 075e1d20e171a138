package immutable

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryVersionOfAVectorEqualsItsSlice(t *testing.T) {
	type version struct {
		got  Vector[int]
		want []int
	}
	const length = 10 * ChunkSize
	random := rand.New(rand.NewPCG(1, 1))
	versions := []version{{want: make([]int, length)}}
	for n := range 200 {
		recent := versions[max(0, len(versions)-1-random.IntN(4))]
		next, b := version{recent.got, slices.Clone(recent.want)}, new(Batch)
		for range random.IntN(8) {
			// The range widens, so that forks of one version each add chunks.
			i, delta := random.IntN(min(length, 4*(n+1))), 1+random.IntN(9)
			next.want[i] += delta
			if delta%2 == 0 {
				next.got.Set(b, int32(i), next.want[i])
			} else {
				*next.got.Slot(b, int32(i)) += delta
			}
		}
		versions = append(versions, next)
	}
	for n, v := range versions {
		for i, want := range v.want {
			if got := v.got.At(int32(i)); got != want {
				t.Fatalf("version %d: At(%d) = %d, want %d", n, i, got, want)
			}
		}
		if v.got.At(-1) != 0 || v.got.At(length) != 0 {
			t.Fatalf("version %d is not zero outside what was written", n)
		}
	}
}

func TestAWriteCopiesOneChunk(t *testing.T) {
	var old Vector[int]
	b := new(Batch)
	old.Set(b, 0, 1)
	old.Set(b, 5*ChunkSize, 2)
	next := old
	next.Set(new(Batch), 1, 3)
	if next.chunks[0] == old.chunks[0] || next.chunks[5] != old.chunks[5] || next.chunks[1] != nil {
		t.Errorf("the chunks were %v, and are now %v", old.chunks, next.chunks)
	}
}
