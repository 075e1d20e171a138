// Package immutable holds the copy-on-write collections that snapshots are
// made of. Assigning a collection forks it in constant time; a write then
// copies only the path to the entry that it changes.
package immutable

import (
	"hash/maphash"
	"iter"
	"slices"
)

// A Batch marks the writes that make one new version. Storage that a batch has
// already copied is written in place, so a bulk load costs little more than
// filling a Go map. In return, a collection may be forked or shared only once
// its batch is out of use.
type Batch struct {
	_ byte // distinct batches need distinct addresses
}

// A Map is a hash trie. The zero Map is empty. Like a Go map, it iterates in
// no particular order.
type Map[K comparable, V any] struct {
	root *node[K, V]
	size int
}

const (
	hashBits  = 32
	levelBits = 4
	fanOut    = 1 << levelBits
	leafSize  = 16
)

// A node is a branch if it has children, and otherwise a leaf.
type node[K comparable, V any] struct {
	owner    *Batch
	children *[fanOut]*node[K, V]
	entries  []entry[K, V]
}

type entry[K comparable, V any] struct {
	value V // first, so that an empty V takes no room
	hash  uint32
	key   K
}

// The seed keeps chosen keys from piling up in one leaf. It decides nothing
// but the order of iteration.
var seed = maphash.MakeSeed()

func hashOf[K comparable](key K) uint32 {
	return uint32(maphash.Comparable(seed, key))
}

// Len returns the number of entries.
func (m Map[K, V]) Len() int { return m.size }

// Get returns the value under key, and whether there is one.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if found := m.Peek(key); found != nil {
		return *found, true
	}
	return value, false
}

// At returns the value under key, or the zero value.
func (m Map[K, V]) At(key K) (value V) {
	if found := m.Peek(key); found != nil {
		return *found
	}
	return value
}

// Peek returns a pointer to key's value, or nil. It saves copying a large value,
// and is for reading only: forks share the value.
func (m Map[K, V]) Peek(key K) *V {
	n := m.root
	if n == nil {
		return nil
	}
	hash := hashOf(key)
	for rest := hash; n.children != nil; rest >>= levelBits {
		n = n.children[rest%fanOut]
		if n == nil {
			return nil
		}
	}
	if i := n.find(hash, key); i >= 0 {
		return &n.entries[i].value
	}
	return nil
}

// All yields every entry.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(yield) }
}

// Keys yields every key.
func (m Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) {
		m.root.walk(func(key K, _ V) bool { return yield(key) })
	}
}

// Values yields every value.
func (m Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.root.walk(func(_ K, value V) bool { return yield(value) })
	}
}

// Set adds or replaces an entry. Forks of m do not see the change.
func (m *Map[K, V]) Set(b *Batch, key K, value V) {
	*m.Slot(b, key) = value
}

// Slot returns a pointer through which key's value can be written, after adding a
// zero value if there was none. The pointer is good until the next write to m.
func (m *Map[K, V]) Slot(b *Batch, key K) *V {
	hash := hashOf(key)
	link := &m.root
	for shift := 0; ; shift += levelBits {
		n := (*link).ownedBy(b)
		*link = n
		if n.children == nil {
			if i := n.find(hash, key); i >= 0 {
				return &n.entries[i].value
			}
			if len(n.entries) < leafSize || shift == hashBits {
				m.size++
				n.entries = append(n.entries, entry[K, V]{key: key, hash: hash})
				return &n.entries[len(n.entries)-1].value
			}
			n.split(b, shift)
		}
		link = &n.children[hash>>shift%fanOut]
	}
}

// Delete removes an entry, if present. Forks of m do not see the change.
func (m *Map[K, V]) Delete(b *Batch, key K) {
	if m.Peek(key) != nil {
		m.root = m.root.without(b, hashOf(key), 0, key)
		m.size--
	}
}

func (n *node[K, V]) find(hash uint32, key K) int {
	for i := range n.entries {
		if e := &n.entries[i]; e.hash == hash && e.key == key {
			return i
		}
	}
	return -1
}

// ownedBy returns n, or a copy of it, that b may write to.
func (n *node[K, V]) ownedBy(b *Batch) *node[K, V] {
	switch {
	case n == nil:
		return &node[K, V]{owner: b}
	case n.owner == b:
		return n
	case n.children != nil:
		// One allocation for both is cheaper to make, and to read through.
		branch := &struct {
			node     node[K, V]
			children [fanOut]*node[K, V]
		}{children: *n.children}
		branch.node.owner, branch.node.children = b, &branch.children
		return &branch.node
	default:
		return &node[K, V]{owner: b, entries: slices.Clone(n.entries)}
	}
}

// split turns a full leaf into a branch.
func (n *node[K, V]) split(b *Batch, shift int) {
	n.children = new([fanOut]*node[K, V])
	for _, e := range n.entries {
		link := &n.children[e.hash>>shift%fanOut]
		*link = (*link).ownedBy(b)
		(*link).entries = append((*link).entries, e)
	}
	n.entries = nil
}

// without removes a key that is present, and prunes what that leaves empty.
func (n *node[K, V]) without(b *Batch, hash uint32, shift int, key K) *node[K, V] {
	if len(n.entries) == 1 {
		return nil
	}
	n = n.ownedBy(b)
	if n.children == nil {
		i := n.find(hash, key)
		n.entries = slices.Delete(n.entries, i, i+1)
		return n
	}
	link := &n.children[hash>>shift%fanOut]
	*link = (*link).without(b, hash, shift+levelBits, key)
	if *n.children == [fanOut]*node[K, V]{} {
		return nil
	}
	return n
}

func (n *node[K, V]) walk(yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	for i := range n.entries {
		if !yield(n.entries[i].key, n.entries[i].value) {
			return false
		}
	}
	if n.children != nil {
		for _, child := range n.children {
			if !child.walk(yield) {
				return false
			}
		}
	}
	return true
}
