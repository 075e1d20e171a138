package immutable

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryVersionOfGroupsEqualsASetOfPairs(t *testing.T) {
	type pair struct{ key, member int }
	type version struct {
		got  Groups[int, int]
		want map[pair]bool
	}
	// With so few members, groups often pass between none, one and several.
	const keys, members = 20, 3
	random := rand.New(rand.NewPCG(1, 1))
	versions := []version{{want: map[pair]bool{}}}
	for range 200 {
		recent := versions[max(0, len(versions)-1-random.IntN(3))]
		next, b := version{recent.got, maps.Clone(recent.want)}, new(Batch)
		for range random.IntN(30) {
			p, add := pair{random.IntN(keys), random.IntN(members)}, random.IntN(2) == 0
			next.want[p] = add
			if add {
				next.got.Add(b, p.key, p.member)
			} else {
				next.got.Remove(b, p.key, p.member)
			}
		}
		versions = append(versions, next)
	}
	for i, v := range versions {
		filled := slices.Collect(v.got.Keys())
		for key := range keys {
			var want []int
			for member := range members {
				if v.want[pair{key, member}] {
					want = append(want, member)
				}
			}
			got := slices.Sorted(v.got.Members(key))
			if !slices.Equal(got, want) || v.got.Count(key) != len(want) || slices.Contains(filled, key) != (want != nil) {
				t.Fatalf("version %d has %v under %d, counted as %d; want %v", i, got, key, v.got.Count(key), want)
			}
		}
	}
}
