package allocator

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
)

// A search is the state of one attempt on one node. Its arrays are used again.
type search struct {
	*Demand
	// goal is the requests to serve: the demand's, or if partial is set the first few.
	goal    []request
	partial bool
	views   []*inventory.View
	devices []device
	// cells has an entry for each option and device, which is filled in on first use.
	cells []cell
	needs []inventory.Amount
	// members has, for each option that asks for all devices, which those are.
	members [][]int
	// values has an entry for each constraint and device: 0 until it is looked up,
	// then absent or a number that stands for the attribute's value.
	values  []int32
	numbers map[inventory.Value]int32

	picks []pick
	// used is what the picks take from each counter and capacity. It is all zero without picks.
	used []inventory.Amount
	// chosen has, for each constraint, the values of the picks that it covers.
	chosen [][]int32

	// work counts looks at a device, and the search gives up once it passes limit.
	work, limit int
	// pruner is nil while the search is a plain one.
	pruner *pruner
	fault  fault
}

type device struct {
	*inventory.Offer
	view *inventory.View
	// counters and capacities are where those of the view and of the device start in search.used.
	counters, capacities int32
	// picked counts the picks of the device, and last is one more than the index of the latest.
	picked, last int32
}

type pick struct {
	option *option
	device int32
	// earlier is the device's last before this pick.
	earlier int32
	// inClaim counts the picks of the claim, with this one.
	inClaim int32
	// drew is set if the pick drew on the device's counters.
	drew bool
}

// A match is how a device suits an option, whatever else is allocated.
type match uint8

const (
	notLookedAt match = iota
	unsuitable
	// broken means that judging the device is an error.
	broken
	tainted
	suitable
)

type cell struct {
	match match
	// needs is one more than where the option's needs of the device start in
	// search.needs, or 0 if its capacities need no check.
	needs int32
}

const absent = -1

var searches = sync.Pool{New: func() any { return new(search) }}

// zeroed returns n zero items, in the same array if that is long enough.
func zeroed[T any](items []T, n int) []T {
	items = slices.Grow(items[:0], n)[:n]
	clear(items)
	return items
}

// start sets up a search, which [search.release] must end. Unless told to keep
// them, it may leave out devices that no request selects.
func (d *Demand) start(finder *inventory.Finder, row int32, keepAll bool) *search {
	s := searches.Get().(*search)
	s.Demand, s.goal, s.partial, s.views = d, d.requests, false, finder.Views(s.views, row)
	s.devices, s.needs = s.devices[:0], s.needs[:0]
	resources := 0
	for _, v := range s.views {
		if v.Common && !keepAll && !d.isConcerned(v) {
			continue
		}
		counters := resources
		resources += len(v.Counters)
		for i := range v.Offers {
			offer := &v.Offers[i]
			s.devices = append(s.devices, device{Offer: offer, view: v, counters: int32(counters), capacities: int32(resources)})
			resources += len(offer.Left)
		}
	}
	if len(s.used) < resources {
		s.used = make([]inventory.Amount, resources)
	}
	s.cells = zeroed(s.cells, len(d.options)*len(s.devices))
	if len(d.constraints) > 0 {
		s.values = zeroed(s.values, len(d.constraints)*len(s.devices))
		s.chosen = slices.Grow(s.chosen[:0], len(d.constraints))[:len(d.constraints)]
		clear(s.numbers)
	}
	return s
}

func (s *search) release() {
	s.undoAll()
	s.Demand, s.goal, s.pruner, s.fault = nil, nil, nil, fault{}
	searches.Put(s)
}

func (s *search) cell(o *option, d int) cell {
	c := &s.cells[o.index*len(s.devices)+d]
	if c.match == notLookedAt {
		*c = s.judge(o, s.devices[d].Offer)
	}
	return *c
}

func (s *search) judge(o *option, offer *inventory.Offer) (c cell) {
	switch verdict, _ := offer.Judge(o.selectors); {
	case verdict == expression.Fails:
		return cell{match: broken}
	case verdict == expression.False || offer.Elsewhere:
		return cell{match: unsuitable}
	}
	if offer.Left != nil || len(o.capacity) > 0 {
		needs, lacking, err := offer.Needs(s.needs, o.capacity)
		switch {
		case err != nil:
			return cell{match: broken}
		case lacking != "":
			return cell{match: unsuitable}
		case offer.Left != nil:
			c.needs, s.needs = int32(len(s.needs))+1, needs
		}
	}
	c.match = suitable
	if o.untolerated(offer.Taints) != nil {
		c.match = tainted
	}
	return c
}

// needsOf returns what the option takes of each capacity, or nil if that needs no check.
func (s *search) needsOf(o *option, d int) []inventory.Amount {
	if at := s.cell(o, d).needs; at > 0 {
		return s.needs[at-1:][:len(s.devices[d].Left)]
	}
	return nil
}

func (s *search) value(constraint, d int) int32 {
	number := &s.values[constraint*len(s.devices)+d]
	if *number != 0 {
		return *number
	}
	value, has := s.devices[d].Attribute(s.constraints[constraint].attribute)
	if !has {
		*number = absent
	} else if *number = s.numbers[value]; *number == 0 {
		if s.numbers == nil {
			s.numbers = map[inventory.Value]int32{}
		}
		*number = int32(len(s.numbers)) + 1
		s.numbers[value] = *number
	}
	return *number
}

// inUse reports whether the device is held or picked in a way that keeps the option
// from it. Admin access overlooks all but the picks of its own claim.
func (s *search) inUse(o *option, d int) bool {
	dev := &s.devices[d]
	if dev.Held && !o.admin {
		return true
	}
	return dev.picked > 0 && !dev.Shared && (!o.admin || s.picks[dev.last-1].option.claim == o.claim)
}

// draws reports whether one more pick would draw on counters. A shared device does so once.
func (d *device) draws() bool {
	return len(d.ConsumesCounters) > 0 && (!d.Shared || !d.HasShares && d.picked == 0)
}

// shortCounter returns a counter that has too little left for the device, or nil.
func (s *search) shortCounter(d int) *inventory.Counter {
	dev := &s.devices[d]
	if !dev.draws() {
		return nil
	}
	if dev.view.Overdrawn != nil {
		return dev.view.Overdrawn
	}
	for _, draw := range dev.Draws {
		i := dev.Counter(draw)
		if c := &dev.view.Counters[i]; c.Left.Minus(s.used[dev.counters+i]).Compare(draw.Amount) < 0 {
			return c
		}
	}
	return nil
}

// shortCapacity returns a capacity that has too little left for the option, or nil.
func (s *search) shortCapacity(o *option, d int) *inventory.Capacity {
	dev := &s.devices[d]
	for i, need := range s.needsOf(o, d) {
		if dev.Left[i].Minus(s.used[int(dev.capacities)+i]).Compare(need) < 0 {
			return &dev.Capacities[i]
		}
	}
	return nil
}

// brokenConstraint returns a constraint that picking the device would break, or nil.
func (s *search) brokenConstraint(o *option, d int) *constraint {
	for _, c := range o.constraints {
		value, chosen := s.value(c, d), s.chosen[c]
		switch distinct := s.constraints[c].distinct; {
		case value == absent, distinct && slices.Contains(chosen, value), !distinct && len(chosen) > 0 && chosen[0] != value:
			return &s.constraints[c]
		}
	}
	return nil
}

// fits takes a suitable device that is not in use.
func (s *search) fits(o *option, d int) bool {
	return s.brokenConstraint(o, d) == nil && s.shortCapacity(o, d) == nil && s.shortCounter(d) == nil
}

// available reports whether the device could be picked now. More picks never make it so.
func (s *search) available(o *option, d int) bool {
	return !s.inUse(o, d) && s.cell(o, d).match == suitable && s.fits(o, d)
}

// inClaim returns how many devices the claim has so far.
func (s *search) inClaim(claim int) int {
	if n := len(s.picks); n > 0 && s.picks[n-1].option.claim == claim {
		return int(s.picks[n-1].inClaim)
	}
	return 0
}

func (s *search) take(o *option, d int) {
	dev := &s.devices[d]
	p := pick{option: o, device: int32(d), earlier: dev.last, inClaim: int32(s.inClaim(o.claim)) + 1, drew: dev.draws()}
	s.picks = append(s.picks, p)
	dev.picked, dev.last = dev.picked+1, int32(len(s.picks))
	s.book(p, inventory.Amount.Plus)
	for _, c := range o.constraints {
		s.chosen[c] = append(s.chosen[c], s.value(c, d))
	}
}

func (s *search) undo() {
	p := s.picks[len(s.picks)-1]
	s.picks = s.picks[:len(s.picks)-1]
	dev := &s.devices[p.device]
	dev.picked, dev.last = dev.picked-1, p.earlier
	s.book(p, inventory.Amount.Minus)
	for _, c := range p.option.constraints {
		s.chosen[c] = s.chosen[c][:len(s.chosen[c])-1]
	}
}

func (s *search) undoAll() {
	for len(s.picks) > 0 {
		s.undo()
	}
}

// book adds what a pick takes to used, or takes it off.
func (s *search) book(p pick, apply func(a, b inventory.Amount) inventory.Amount) {
	dev := &s.devices[p.device]
	if p.drew {
		for _, draw := range dev.Draws {
			used := &s.used[dev.counters+dev.Counter(draw)]
			*used = apply(*used, draw.Amount)
		}
	}
	if dev.Shared {
		for i, need := range s.needsOf(p.option, int(p.device)) {
			used := &s.used[int(dev.capacities)+i]
			*used = apply(*used, need)
		}
	}
}
