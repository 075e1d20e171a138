package immutable

import "iter"

// Counts is a multiset: a key lasts only while its count is not zero. The zero
// Counts is empty.
type Counts[K comparable] struct {
	counts Map[K, int32]
}

// Len returns the number of distinct keys.
func (c Counts[K]) Len() int { return c.counts.Len() }

// At returns the key's count.
func (c Counts[K]) At(key K) int32 { return c.counts.At(key) }

// All yields every key with its count, in no particular order.
func (c Counts[K]) All() iter.Seq2[K, int32] { return c.counts.All() }

// Add adds delta, which may be negative, to the key's count.
func (c *Counts[K]) Add(b *Batch, key K, delta int32) {
	count := c.counts.Slot(b, key)
	*count += delta
	if *count == 0 {
		c.counts.Delete(b, key)
	}
}

// Edit lets change write to the collection under key, and removes the key if
// that leaves the collection empty. It keeps nested indexes free of leftovers.
func Edit[K comparable, V interface{ Len() int }](b *Batch, m *Map[K, V], key K, change func(*V)) {
	collection := m.Slot(b, key)
	change(collection)
	if (*collection).Len() == 0 {
		m.Delete(b, key)
	}
}
