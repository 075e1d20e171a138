package pdb

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// An oracle asks the caller's function about sets of candidates, once each.
// After an error it asks nothing more, and no set fits.
type oracle struct {
	ctx     context.Context
	ask     FitsFunc
	pods    []*v1.Pod // most important first
	answers map[string]bool
	calls   int
	err     error
	// shortages, if any, rule out sets unasked.
	shortages shortages
}

func (o *oracle) knows(victims podSet) bool {
	_, known := o.answers[string(victims)]
	return known
}

func (o *oracle) fits(victims podSet) bool {
	if o.err == nil {
		o.err = o.ctx.Err()
	}
	if o.err == nil && !o.knows(victims) && o.shortages.coveredBy(victims) {
		o.calls++
		o.answers[string(victims)], o.err = o.ask(o.ctx, o.podsIn(victims))
	}
	return o.err == nil && o.answers[string(victims)]
}

// spare puts back, in this order, each of the victims that leaves room. Where the
// shortages are all that stands in the way, one call confirms the outcome.
func (o *oracle) spare(victims podSet, order []int) podSet {
	if o.shortages != nil {
		if few := spareWhile(o.shortages.coveredBy, victims, order); o.fits(few) {
			return few
		}
	}
	return spareWhile(o.fits, victims, order)
}

func spareWhile(fits func(podSet) bool, victims podSet, order []int) podSet {
	for _, i := range order {
		if fewer := victims.without(i); fits(fewer) {
			victims = fewer
		}
	}
	return victims
}

func (o *oracle) podsIn(set podSet) []*v1.Pod {
	pods := slices.Grow([]*v1.Pod(nil), set.len())
	for i := range set.members() {
		pods = append(pods, o.pods[i])
	}
	return pods
}

// A podSet has one bit for each of an oracle's pods. Its methods do not change it.
type podSet []byte

func everyPod(n int) podSet {
	set := make(podSet, (n+7)/8)
	for i := range n {
		set[i/8] |= 1 << (i % 8)
	}
	return set
}

func (set podSet) has(i int) bool { return set[i/8]&(1<<(i%8)) != 0 }

func (set podSet) without(i int) podSet {
	fewer := slices.Clone(set)
	fewer[i/8] &^= 1 << (i % 8)
	return fewer
}

func (set podSet) within(other podSet) bool {
	for i := range set {
		if set[i]&^other[i] != 0 {
			return false
		}
	}
	return true
}

// members yields the pods' positions, the most important first.
func (set podSet) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range 8 * len(set) {
			if set.has(i) && !yield(i) {
				return
			}
		}
	}
}

func (set podSet) len() int {
	n := 0
	for _, eight := range set {
		n += bits.OnesCount8(eight)
	}
	return n
}
