package immutable

import "iter"

// Groups files members under keys, as a secondary index does. A key lasts only
// while it has members. The zero Groups is empty.
type Groups[K, M comparable] struct {
	groups Map[K, group[M]]
}

// A group is never empty. Many have one member, such as the pods with a label that holds
// their own name. That one is kept inline, since a set would take three times the room.
type group[M comparable] struct {
	only    M // if several is empty
	several Map[M, struct{}]
}

// Len returns the number of keys.
func (g Groups[K, M]) Len() int { return g.groups.Len() }

// Keys yields every key that has members.
func (g Groups[K, M]) Keys() iter.Seq[K] { return g.groups.Keys() }

// Count returns the number of members under key.
func (g Groups[K, M]) Count(key K) int {
	if members := g.groups.Peek(key); members != nil {
		return max(1, members.several.Len())
	}
	return 0
}

// Members yields the members under key, in no particular order.
func (g Groups[K, M]) Members(key K) iter.Seq[M] {
	members, found := g.groups.Get(key)
	return func(yield func(M) bool) {
		if members.several.Len() > 0 {
			members.several.Keys()(yield)
		} else if found {
			yield(members.only)
		}
	}
}

// Add files member under key.
func (g *Groups[K, M]) Add(b *Batch, key K, member M) {
	keys := g.groups.Len()
	switch members := g.groups.Slot(b, key); {
	case g.groups.Len() > keys:
		members.only = member
	case members.several.Len() > 0:
		members.several.Set(b, member, struct{}{})
	case members.only != member:
		var several Map[M, struct{}]
		several.Set(b, members.only, struct{}{})
		several.Set(b, member, struct{}{})
		*members = group[M]{several: several}
	}
}

// Remove takes member from under key, if it is there.
func (g *Groups[K, M]) Remove(b *Batch, key K, member M) {
	switch members := g.groups.Peek(key); {
	case members == nil:
	case members.several.Len() > 1:
		g.groups.Slot(b, key).several.Delete(b, member)
	case members.has(member):
		g.groups.Delete(b, key)
	}
}

func (g *group[M]) has(member M) bool {
	if g.several.Len() == 0 {
		return g.only == member
	}
	return g.several.Peek(member) != nil
}
