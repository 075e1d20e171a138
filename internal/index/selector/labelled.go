package selector

import (
	"iter"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// Labelled is the converse of an [Index]: it files names under their labels, to
// shortlist those that a selector may match. It forks by assignment, and the
// zero Labelled is empty.
type Labelled struct {
	byPair immutable.Groups[labelValue, string]
}

type labelValue struct{ key, value string }

// Relabel moves a name from one set of labels to another. Either may be nil.
func (l *Labelled) Relabel(b *immutable.Batch, name string, from, to map[string]string) {
	for key, value := range from {
		l.byPair.Remove(b, labelValue{key, value}, name)
	}
	for key, value := range to {
		l.byPair.Add(b, labelValue{key, value}, name)
	}
}

// Shortlist yields, once each, the names that meet the selector's rarest demand
// for a value. If it makes no such demand, the shortlist is all.
func (l Labelled) Shortlist(s Selector, all iter.Seq[string]) iter.Seq[string] {
	var rarest *Requirement
	fewest := 0
	for i, r := range s {
		if r.Negated || r.AnyValue {
			continue
		}
		count := 0
		for _, value := range r.Values {
			count += l.byPair.Count(labelValue{r.Key, value})
		}
		if rarest == nil || count < fewest {
			rarest, fewest = &s[i], count
		}
	}
	if rarest == nil {
		return all
	}
	return func(yield func(string) bool) {
		for _, value := range rarest.Values {
			for name := range l.byPair.Members(labelValue{rarest.Key, value}) {
				if !yield(name) {
					return
				}
			}
		}
	}
}
