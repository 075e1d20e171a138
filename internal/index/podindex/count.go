package podindex

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A Spot is all that a count needs to know of a pod. Spots lie together in memory, so
// counting reads no pod and looks up no node.
type Spot struct {
	// Row is that of the pod's node in a table.
	Row         int32
	Terminating bool
}

// Nowhere returns the spot of a pod that takes no room on a known node.
func Nowhere() Spot { return Spot{Row: nodeset.None} }

// Which says whether a count of placed pods includes the terminating ones.
type Which bool

// Spreading leaves terminating pods out. Affinity counts them until they are gone.
const (
	Running Which = false
	Placed  Which = true
)

// Includes reports whether a pod in this spot is one of those to count.
func (w Which) Includes(s Spot) bool { return s.Row != nodeset.None && (w == Placed || !s.Terminating) }

func (ns Namespace) spotOf(e *Entry) Spot { return ns.cohorts.At(e.cohort).pods.At(e) }

func (ns *Namespace) move(b *immutable.Batch, e *Entry, to Spot) {
	spot := ns.cohorts.Slot(b, e.cohort).pods.Slot(b, e)
	ns.countSpot(b, *spot, -1)
	ns.countSpot(b, to, +1)
	*spot = to
}

func (ns *Namespace) countSpot(b *immutable.Batch, spot Spot, delta int32) {
	if spot != Nowhere() {
		ns.spots.Add(b, spot, delta)
	}
}

// CountByRow counts the matching pods in each row. It may call add several times
// for a row, also with a negative number, and the row's count is their sum.
func (ns Namespace) CountByRow(sel selector.Selector, which Which, add func(row, n int32)) {
	cohorts, areTheRest := ns.fewerOf(sel)
	sign := int32(+1)
	if areTheRest {
		sign = -1
		for spot, n := range ns.spots.All() {
			if which.Includes(spot) {
				add(spot.Row, n)
			}
		}
	}
	for _, c := range cohorts {
		for _, spot := range c.pods.All() {
			if which.Includes(spot) {
				add(spot.Row, sign)
			}
		}
	}
}

// fewerOf returns the cohorts that match, or the rest if those are likely to be less work.
func (ns Namespace) fewerOf(sel selector.Selector) (cohorts []*cohort, areTheRest bool) {
	// A requirement that every pod meets, as Exists often is, narrows nothing.
	narrows := func(r selector.Requirement) bool { return !r.Negated && ns.byLabel.Count(r) < ns.cohorts.Len() }
	if !slices.ContainsFunc(sel, narrows) {
		return ns.excluded(sel), true
	}
	matching, pods := ns.matching(sel), 0
	for _, c := range matching {
		pods += c.pods.Len()
	}
	if pods <= ns.Len()/2 {
		return matching, false
	}
	for id, c := range ns.cohorts.All() {
		if !sel.Matches(c.labels) {
			cohorts = append(cohorts, ns.cohorts.Peek(id))
		}
	}
	return cohorts, true
}

// excluded returns the cohorts that a negated requirement rules out, each under the
// first that does.
func (ns Namespace) excluded(sel selector.Selector) (found []*cohort) {
	for i, r := range sel {
		if !r.Negated {
			continue
		}
		for id := range ns.byLabel.Having(r) {
			if c := ns.cohorts.Peek(id); sel[:i].Matches(c.labels) {
				found = append(found, c)
			}
		}
	}
	return found
}
