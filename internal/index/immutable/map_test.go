package immutable

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryVersionEqualsItsGoMap(t *testing.T) {
	type version struct {
		got  Map[int, int]
		want map[int]int
	}
	const keys = 3000
	random := rand.New(rand.NewPCG(1, 1))
	versions := []version{{want: map[int]int{}}}
	for range 150 {
		recent := versions[max(0, len(versions)-1-random.IntN(3))]
		next, b := version{recent.got, maps.Clone(recent.want)}, new(Batch)
		deleteShare := random.Float64()
		for range random.IntN(600) {
			key := random.IntN(keys)
			if random.Float64() < deleteShare {
				next.got.Delete(b, key)
				delete(next.want, key)
			} else {
				next.want[key] = random.Int()
				next.got.Set(b, key, next.want[key])
			}
		}
		versions = append(versions, next)
	}
	for i, v := range versions {
		if !maps.Equal(maps.Collect(v.got.All()), v.want) || v.got.Len() != len(v.want) {
			t.Fatalf("version %d differs from its Go map", i)
		}
		for key := range keys {
			got, gotOK := v.got.Get(key)
			if want, wantOK := v.want[key]; got != want || gotOK != wantOK {
				t.Fatalf("version %d: Get(%d) = %d, %t, want %d, %t", i, key, got, gotOK, want, wantOK)
			}
		}
	}
}

func TestEmptiedGroupsKeepNothing(t *testing.T) {
	var groups Groups[int, int]
	b := new(Batch)
	for i := range 5000 {
		groups.Add(b, i%100, i)
	}
	full := groups
	b = new(Batch)
	for i := range 5001 {
		groups.Remove(b, i%100, i)
	}
	if groups.groups.root != nil || groups.Len() != 0 {
		t.Errorf("emptied groups still hold %d keys", groups.Len())
	}
	if members := slices.Sorted(full.Members(7)); full.Count(7) != 50 || members[0] != 7 || members[49] != 4907 {
		t.Errorf("the fork now has %v under key 7", members)
	}
}
