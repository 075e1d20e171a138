package selector

import (
	"iter"
	"math"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A Map holds values, each with a name and a selector, and finds those whose
// selectors match given labels without trying the rest. It forks by assignment,
// as an [immutable.Map] does. The zero Map is empty.
//
// It is an inverted index. Of each selector it picks one requirement that asks for a
// label, the anchor, and puts the value in the bucket of that label. The selector
// app=web,env=prod may go under app=web. A pod that it matches must have app=web, so
// it is enough to try the selectors in the buckets of the pod's own labels.
type Map[Name comparable, V any] struct {
	byName     immutable.Map[Name, *entry[V]]
	byKey      immutable.Map[string, keyBuckets[V]]
	unanchored bucket[V] // selectors that are empty, or only exclude
}

type entry[V any] struct {
	value    V
	selector Selector
	anchor   *Requirement // nil if unanchored
}

// keyBuckets hold what is anchored on one label key.
type keyBuckets[V any] struct {
	byValue  immutable.Map[string, bucket[V]]
	anyValue bucket[V]
}

// Len returns the number of values.
func (m Map[Name, V]) Len() int { return m.byName.Len() }

// At returns the value of this name, or the zero value.
func (m Map[Name, V]) At(name Name) (value V) {
	if e := m.byName.At(name); e != nil {
		return e.value
	}
	return value
}

// Values yields every value, in no particular order.
func (m Map[Name, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, e := range m.byName.All() {
			if !yield(e.value) {
				return
			}
		}
	}
}

// Set adds or replaces the value of this name.
func (m *Map[Name, V]) Set(b *immutable.Batch, name Name, s Selector, value V) {
	current := m.byName.Slot(b, name)
	old, e := *current, &entry[V]{value: value, selector: s}
	*current = e
	if old != nil && old.selector.Equal(s) {
		e.anchor = old.anchor
		m.replace(b, e.anchor, old, e)
		return
	}
	if old != nil {
		m.replace(b, old.anchor, old, nil)
	}
	e.anchor = m.leastCrowded(s)
	m.replace(b, e.anchor, nil, e)
}

// Delete removes the value of this name, if there is one.
func (m *Map[Name, V]) Delete(b *immutable.Batch, name Name) {
	if old := m.byName.At(name); old != nil {
		m.byName.Delete(b, name)
		m.replace(b, old.anchor, old, nil)
	}
}

// AppendMatching appends each value whose selector matches the labels, once, in
// no particular order. It allocates only to grow the slice.
func (m *Map[Name, V]) AppendMatching(values []V, labels map[string]string) []V {
	if !m.unanchored.empty() {
		values = m.unanchored.appendMatching(values, labels)
	}
	// Selectors tend to share a key or two, so that is usually the shorter list.
	if m.byKey.Len() <= len(labels) {
		for key, buckets := range m.byKey.All() {
			if value, has := labels[key]; has {
				values = buckets.appendMatching(values, value, labels)
			}
		}
		return values
	}
	for key, value := range labels {
		if buckets := m.byKey.Peek(key); buckets != nil {
			values = buckets.appendMatching(values, value, labels)
		}
	}
	return values
}

func (k *keyBuckets[V]) appendMatching(values []V, value string, labels map[string]string) []V {
	if !k.anyValue.empty() {
		values = k.anyValue.appendMatching(values, labels)
	}
	if exact := k.byValue.Peek(value); exact != nil {
		values = exact.appendMatching(values, labels)
	}
	return values
}

// replace swaps old for e in each of the anchor's buckets, and drops those that
// become empty. With a nil old it adds, and with a nil e it removes.
func (m *Map[Name, V]) replace(b *immutable.Batch, anchor *Requirement, old, e *entry[V]) {
	if anchor == nil {
		m.unanchored.replace(b, old, e)
		return
	}
	k := m.byKey.Slot(b, anchor.Key)
	if anchor.AnyValue {
		k.anyValue.replace(b, old, e)
	}
	for _, value := range anchor.Values {
		s := k.byValue.Slot(b, value)
		s.replace(b, old, e)
		if s.empty() {
			k.byValue.Delete(b, value)
		}
	}
	if k.anyValue.empty() && k.byValue.Len() == 0 {
		m.byKey.Delete(b, anchor.Key)
	}
}

// leastCrowded picks as anchor the requirement with the smallest buckets. Otherwise a
// label that many selectors share, such as env=prod, would gather them all in one.
func (m *Map[Name, V]) leastCrowded(s Selector) *Requirement {
	var best *Requirement
	fewest := math.MaxInt
	for i, r := range s {
		if r.Negated {
			continue
		}
		k, size := m.byKey.At(r.Key), 0
		if r.AnyValue {
			size = k.anyValue.len()
		}
		for _, value := range r.Values {
			size += k.byValue.At(value).len()
		}
		if size < fewest {
			best, fewest = &s[i], size
		}
	}
	return best
}

// A bucket is the set of entries with one anchor. Most hold a single entry, which
// is therefore kept inline.
type bucket[V any] struct {
	one    *entry[V]
	others immutable.Map[*entry[V], struct{}]
}

func (s *bucket[V]) empty() bool { return s.one == nil && s.others.Len() == 0 }

func (s bucket[V]) len() int {
	if s.one == nil {
		return s.others.Len()
	}
	return 1 + s.others.Len()
}

func (s *bucket[V]) replace(b *immutable.Batch, old, e *entry[V]) {
	if s.one == old {
		s.one = e
		return
	}
	s.others.Delete(b, old)
	if e != nil {
		s.others.Set(b, e, struct{}{})
	}
}

func (s *bucket[V]) appendMatching(values []V, labels map[string]string) []V {
	if s.one != nil && s.one.matches(labels) {
		values = append(values, s.one.value)
	}
	if s.others.Len() == 0 {
		return values
	}
	for e := range s.others.Keys() {
		if e.matches(labels) {
			values = append(values, e.value)
		}
	}
	return values
}

// matches is for labels that led to the entry's bucket. They already meet its anchor,
// which is often the selector's only requirement.
func (e *entry[V]) matches(labels map[string]string) bool {
	anchorIsAll := e.anchor != nil && len(e.selector) == 1
	return anchorIsAll || e.selector.Matches(labels)
}
