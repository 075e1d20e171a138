package selector

import (
	"iter"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// An Index is a [Map] of nothing but the selectors, under IDs. The zero Index
// is empty.
type Index[ID comparable] struct {
	selectors Map[ID, identified[ID]]
}

type identified[ID comparable] struct {
	id       ID
	selector Selector
}

// Len returns the number of selectors.
func (x Index[ID]) Len() int { return x.selectors.Len() }

// Set adds or replaces the selector under id.
func (x *Index[ID]) Set(b *immutable.Batch, id ID, s Selector) {
	x.selectors.Set(b, id, s, identified[ID]{id, s})
}

// Delete removes the selector under id, if there is one.
func (x *Index[ID]) Delete(b *immutable.Batch, id ID) { x.selectors.Delete(b, id) }

// Matching yields each selector that matches the labels, once, in no
// particular order.
func (x Index[ID]) Matching(labels map[string]string) iter.Seq2[ID, Selector] {
	return func(yield func(ID, Selector) bool) {
		var usual [4]identified[ID]
		for _, match := range x.selectors.AppendMatching(usual[:0], labels) {
			if !yield(match.id, match.selector) {
				return
			}
		}
	}
}
