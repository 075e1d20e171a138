package pdb

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// A memoizedFits is the caller's FitsFunc over the candidates of one node, called at
// most once for each set of them. After an error it is not called again, and no set fits.
type memoizedFits struct {
	ctx     context.Context
	call    FitsFunc
	pods    []*v1.Pod // most important first
	answers map[string]bool
	calls   int
	err     error
	// shortages come from the hints. A set that does not cover them needs no call.
	shortages shortages
}

func (m *memoizedFits) knows(victims podSet) bool {
	_, known := m.answers[string(victims)]
	return known
}

func (m *memoizedFits) fits(victims podSet) bool {
	if m.ended() {
		return false
	}
	if !m.knows(victims) && m.shortages.coveredBy(victims) {
		m.calls++
		m.answers[string(victims)], m.err = m.call(m.ctx, m.podsIn(victims))
	}
	return m.err == nil && m.answers[string(victims)]
}

// ended reports whether there has been an error, and records that of the context.
func (m *memoizedFits) ended() bool {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	return m.err != nil
}

// spare puts back, in this order, each victim without whose removal the preemptor
// still fits. With hints it first does that by their arithmetic alone. If the result
// fits, that one call has replaced a call for each victim.
func (m *memoizedFits) spare(victims podSet, order []int) podSet {
	if m.shortages != nil {
		if few := spareWhile(m.shortages.coveredBy, victims, order); m.fits(few) {
			return few
		}
	}
	return spareWhile(m.fits, victims, order)
}

func spareWhile(fits func(podSet) bool, victims podSet, order []int) podSet {
	for _, i := range order {
		if fewer := victims.without(i); fits(fewer) {
			victims = fewer
		}
	}
	return victims
}

func (m *memoizedFits) podsIn(set podSet) []*v1.Pod {
	pods := slices.Grow([]*v1.Pod(nil), set.len())
	for i := range set.members() {
		pods = append(pods, m.pods[i])
	}
	return pods
}
