package immutable

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestEveryVersionOfCountsHoldsJustWhatIsNotZero(t *testing.T) {
	type version struct {
		got  Counts[int]
		want map[int]int32
	}
	const keys = 60
	random := rand.New(rand.NewPCG(1, 1))
	versions := []version{{want: map[int]int32{}}}
	for range 200 {
		recent := versions[max(0, len(versions)-1-random.IntN(3))]
		next, b := version{recent.got, maps.Clone(recent.want)}, new(Batch)
		for range random.IntN(30) {
			key, delta := random.IntN(keys), random.Int32N(5)-2
			next.got.Add(b, key, delta)
			next.want[key] += delta
		}
		maps.DeleteFunc(next.want, func(_ int, count int32) bool { return count == 0 })
		versions = append(versions, next)
	}
	for i, v := range versions {
		if got := maps.Collect(v.got.All()); !maps.Equal(got, v.want) || v.got.Len() != len(v.want) || v.got.At(7) != v.want[7] {
			t.Fatalf("version %d holds %v, want %v", i, got, v.want)
		}
	}
}

func TestEditRemovesAnEmptiedCollection(t *testing.T) {
	var nested Map[string, Counts[int]]
	add := func(key string, delta int32) {
		b := new(Batch)
		Edit(b, &nested, key, func(c *Counts[int]) { c.Add(b, 1, delta) })
	}
	add("emptied", +2)
	add("kept", +1)
	add("never filled", 0)
	before := nested
	add("emptied", -2)
	if nested.Len() != 1 || nested.At("kept").At(1) != 1 || before.At("emptied").At(1) != 2 {
		t.Errorf("%d keys are left, and the fork has the count %d", nested.Len(), before.At("emptied").At(1))
	}
}
