package selector

import (
	"iter"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// Labelled is the converse of an [Index]: it files members under their labels, to
// shortlist those that a selector may match. It forks by assignment, and the
// zero Labelled is empty.
type Labelled[M comparable] struct {
	byKey immutable.Map[string, keyMembers[M]]
}

// keyMembers are the members that have one label key.
type keyMembers[M comparable] struct {
	byValue immutable.Groups[string, M]
	total   int
}

func (k keyMembers[M]) Len() int { return k.total }

// Add files a member under a label that it does not have yet, and reports whether
// it is the first there.
func (l *Labelled[M]) Add(b *immutable.Batch, member M, key, value string) (first bool) {
	k := l.byKey.Slot(b, key)
	values := k.byValue.Len()
	k.byValue.Add(b, value, member)
	k.total++
	return k.byValue.Len() > values
}

// Remove takes a member from under a label that it has, and reports whether it was
// the last there.
func (l *Labelled[M]) Remove(b *immutable.Batch, member M, key, value string) (last bool) {
	immutable.Edit(b, &l.byKey, key, func(k *keyMembers[M]) {
		values := k.byValue.Len()
		k.byValue.Remove(b, value, member)
		k.total--
		last = k.byValue.Len() < values
	})
	return last
}

// Relabel moves a member from one set of labels to another. Either may be nil.
func (l *Labelled[M]) Relabel(b *immutable.Batch, member M, from, to map[string]string) {
	for key, value := range from {
		l.Remove(b, member, key, value)
	}
	for key, value := range to {
		l.Add(b, member, key, value)
	}
}

// Rarest finds the requirement, among those not negated, that the fewest members meet.
// It returns its index and their number. The index is -1 if the selector only excludes.
func (l Labelled[M]) Rarest(s Selector) (index, fewest int) {
	index = -1
	for i, r := range s {
		if r.Negated {
			continue
		}
		if members := l.Count(r); index < 0 || members < fewest {
			index, fewest = i, members
		}
	}
	return index, fewest
}

// Count returns how many members [Labelled.Having] yields.
func (l Labelled[M]) Count(r Requirement) (members int) {
	k := l.byKey.At(r.Key)
	if r.AnyValue {
		return k.total
	}
	for _, value := range r.Values {
		members += k.byValue.Count(value)
	}
	return members
}

// Having yields the members that have the label which r asks for or rules out. A member
// that is filed under several values of the key may come once for each.
func (l Labelled[M]) Having(r Requirement) iter.Seq[M] {
	byValue := l.byKey.At(r.Key).byValue
	values := slices.Values(r.Values)
	if r.AnyValue {
		values = byValue.Keys()
	}
	return func(yield func(M) bool) {
		for value := range values {
			for member := range byValue.Members(value) {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// Shortlist yields the members that meet the selector's rarest requirement. If the
// selector only excludes, the shortlist is all.
func (l Labelled[M]) Shortlist(s Selector, all iter.Seq[M]) iter.Seq[M] {
	if i, _ := l.Rarest(s); i >= 0 {
		return l.Having(s[i])
	}
	return all
}
