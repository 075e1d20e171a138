package immutable

import "iter"

// Groups files members under keys, as a secondary index does. A key lasts only
// while it has members. The zero Groups is empty.
type Groups[K, M comparable] struct {
	groups Map[K, Map[M, struct{}]]
}

// Len returns the number of keys.
func (g Groups[K, M]) Len() int { return g.groups.Len() }

// Keys yields every key that has members.
func (g Groups[K, M]) Keys() iter.Seq[K] { return g.groups.Keys() }

// Count returns the number of members under key.
func (g Groups[K, M]) Count(key K) int { return g.groups.At(key).Len() }

// Members yields the members under key, in no particular order.
func (g Groups[K, M]) Members(key K) iter.Seq[M] { return g.groups.At(key).Keys() }

// Add files member under key.
func (g *Groups[K, M]) Add(b *Batch, key K, member M) {
	g.groups.Slot(b, key).Set(b, member, struct{}{})
}

// Remove takes member from under key, if it is there.
func (g *Groups[K, M]) Remove(b *Batch, key K, member M) {
	Edit(b, &g.groups, key, func(members *Map[M, struct{}]) { members.Delete(b, member) })
}
