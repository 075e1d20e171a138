package selector

import (
	"iter"
	"math"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// A Map holds values, each with a name and a selector, and finds those whose
// selectors match given labels without trying the rest. It forks by assignment,
// as an [immutable.Map] does. The zero Map is empty.
//
// Each value is filed under an anchor, one requirement of its selector that
// asks for a label. Labels that match the selector have that label, so one of
// their own pairs leads to the value.
type Map[Name comparable, V any] struct {
	byName     immutable.Map[Name, *filed[V]]
	byKey      immutable.Map[string, keyShelves[V]]
	unanchored shelf[V] // selectors that are empty, or only exclude
}

type filed[V any] struct {
	value    V
	selector Selector
	anchor   *Requirement // nil if unanchored
}

// keyShelves hold what is anchored on one label key.
type keyShelves[V any] struct {
	byValue  immutable.Map[string, shelf[V]]
	anyValue shelf[V]
}

// Len returns the number of values.
func (m Map[Name, V]) Len() int { return m.byName.Len() }

// At returns the value of this name, or the zero value.
func (m Map[Name, V]) At(name Name) (value V) {
	if f := m.byName.At(name); f != nil {
		return f.value
	}
	return value
}

// Values yields every value, in no particular order.
func (m Map[Name, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, f := range m.byName.All() {
			if !yield(f.value) {
				return
			}
		}
	}
}

// Set adds or replaces the value of this name.
func (m *Map[Name, V]) Set(b *immutable.Batch, name Name, s Selector, value V) {
	slot := m.byName.Slot(b, name)
	old, f := *slot, &filed[V]{value: value, selector: s}
	*slot = f
	if old != nil && old.selector.Equal(s) {
		f.anchor = old.anchor
		m.reshelve(b, f.anchor, old, f)
		return
	}
	if old != nil {
		m.reshelve(b, old.anchor, old, nil)
	}
	f.anchor = m.leastCrowded(s)
	m.reshelve(b, f.anchor, nil, f)
}

// Delete removes the value of this name, if there is one.
func (m *Map[Name, V]) Delete(b *immutable.Batch, name Name) {
	if old := m.byName.At(name); old != nil {
		m.byName.Delete(b, name)
		m.reshelve(b, old.anchor, old, nil)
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
		for key, shelves := range m.byKey.All() {
			if value, has := labels[key]; has {
				values = shelves.appendMatching(values, value, labels)
			}
		}
		return values
	}
	for key, value := range labels {
		if shelves := m.byKey.Peek(key); shelves != nil {
			values = shelves.appendMatching(values, value, labels)
		}
	}
	return values
}

func (k *keyShelves[V]) appendMatching(values []V, value string, labels map[string]string) []V {
	if !k.anyValue.empty() {
		values = k.anyValue.appendMatching(values, labels)
	}
	if exact := k.byValue.Peek(value); exact != nil {
		values = exact.appendMatching(values, labels)
	}
	return values
}

// reshelve puts f in the place of old on each of the anchor's shelves, and
// leaves no empty one. Either may be nil.
func (m *Map[Name, V]) reshelve(b *immutable.Batch, anchor *Requirement, old, f *filed[V]) {
	if anchor == nil {
		m.unanchored.replace(b, old, f)
		return
	}
	k := m.byKey.Slot(b, anchor.Key)
	if anchor.AnyValue {
		k.anyValue.replace(b, old, f)
	}
	for _, value := range anchor.Values {
		s := k.byValue.Slot(b, value)
		if s.replace(b, old, f); s.empty() {
			k.byValue.Delete(b, value)
		}
	}
	if k.anyValue.empty() && k.byValue.Len() == 0 {
		m.byKey.Delete(b, anchor.Key)
	}
}

// leastCrowded keeps a label that many selectors share, such as env=prod, from
// gathering them all.
func (m *Map[Name, V]) leastCrowded(s Selector) *Requirement {
	var best *Requirement
	fewest := math.MaxInt
	for i, r := range s {
		if r.Negated {
			continue
		}
		k, crowd := m.byKey.At(r.Key), 0
		if r.AnyValue {
			crowd = k.anyValue.len()
		}
		for _, value := range r.Values {
			crowd += k.byValue.At(value).len()
		}
		if crowd < fewest {
			best, fewest = &s[i], crowd
		}
	}
	return best
}

// A shelf is the set filed under one anchor. Most hold one member, which is
// therefore kept in place.
type shelf[V any] struct {
	one    *filed[V]
	others immutable.Map[*filed[V], struct{}]
}

func (s *shelf[V]) empty() bool { return s.one == nil && s.others.Len() == 0 }

func (s shelf[V]) len() int {
	if s.one == nil {
		return s.others.Len()
	}
	return 1 + s.others.Len()
}

func (s *shelf[V]) replace(b *immutable.Batch, old, f *filed[V]) {
	if s.one == old {
		s.one = f
		return
	}
	s.others.Delete(b, old)
	if f != nil {
		s.others.Set(b, f, struct{}{})
	}
}

func (s *shelf[V]) appendMatching(values []V, labels map[string]string) []V {
	if s.one != nil && s.one.matches(labels) {
		values = append(values, s.one.value)
	}
	if s.others.Len() == 0 {
		return values
	}
	for f := range s.others.Keys() {
		if f.matches(labels) {
			values = append(values, f.value)
		}
	}
	return values
}

// matches takes labels that meet the anchor, which is often all there is.
func (f *filed[V]) matches(labels map[string]string) bool {
	return f.anchor != nil && len(f.selector) == 1 || f.selector.Matches(labels)
}
