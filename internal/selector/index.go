package selector

import (
	"iter"
	"math"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// An Index holds selectors under IDs and finds those that match given labels,
// without trying the rest. It forks by assignment, as an [immutable.Map] does.
// The zero Index is empty.
//
// Each selector is filed under one of its requirements: labels that match the
// selector meet that requirement, so one of their own pairs leads to it.
type Index[ID comparable] struct {
	byID     immutable.Map[ID, *filed[ID]]
	byAnchor immutable.Groups[anchor, *filed[ID]]
}

type filed[ID comparable] struct {
	id       ID
	selector Selector
	anchors  []anchor
}

// An anchor is something that labels can have: a pair, a key with any value,
// or, for selectors that only exclude, nothing at all.
type anchor struct {
	key, value string
	kind       anchorKind
}

type anchorKind uint8

const (
	anyLabels anchorKind = iota
	labelKey
	labelPair
)

// Len returns the number of selectors.
func (x Index[ID]) Len() int { return x.byID.Len() }

// Set adds or replaces the selector under id.
func (x *Index[ID]) Set(b *immutable.Batch, id ID, s Selector) {
	if old := x.byID.At(id); old != nil && old.selector.Equal(s) {
		return
	}
	x.Delete(b, id)
	f := &filed[ID]{id: id, selector: s, anchors: x.leastCrowdedAnchors(s)}
	x.byID.Set(b, id, f)
	for _, a := range f.anchors {
		x.byAnchor.Add(b, a, f)
	}
}

// Delete removes the selector under id, if there is one.
func (x *Index[ID]) Delete(b *immutable.Batch, id ID) {
	if f := x.byID.At(id); f != nil {
		x.byID.Delete(b, id)
		for _, a := range f.anchors {
			x.byAnchor.Remove(b, a, f)
		}
	}
}

// Matching yields each selector that matches the labels, once, in no
// particular order.
func (x Index[ID]) Matching(labels map[string]string) iter.Seq2[ID, Selector] {
	return func(yield func(ID, Selector) bool) {
		visit := func(a anchor) bool {
			for f := range x.byAnchor.Members(a) {
				if f.selector.Matches(labels) && !yield(f.id, f.selector) {
					return false
				}
			}
			return true
		}
		if x.Len() == 0 || !visit(anchor{kind: anyLabels}) {
			return
		}
		for key, value := range labels {
			if !visit(anchor{key, value, labelPair}) || !visit(anchor{key: key, kind: labelKey}) {
				return
			}
		}
	}
}

// leastCrowdedAnchors keeps a label that many selectors share, such as
// env=prod, from gathering them all.
func (x Index[ID]) leastCrowdedAnchors(s Selector) []anchor {
	best, fewest := []anchor{{kind: anyLabels}}, math.MaxInt
	for _, r := range s {
		if r.Negated {
			continue
		}
		var anchors []anchor
		if r.AnyValue {
			anchors = append(anchors, anchor{key: r.Key, kind: labelKey})
		}
		for _, value := range r.Values {
			anchors = append(anchors, anchor{r.Key, value, labelPair})
		}
		crowd := 0
		for _, a := range anchors {
			crowd += x.byAnchor.Count(a)
		}
		if crowd < fewest {
			best, fewest = anchors, crowd
		}
	}
	return best
}
