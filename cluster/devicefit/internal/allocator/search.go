package allocator

import (
	"fmt"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Status is how a search ends.
type Status uint8

// The ways to end.
const (
	// NoSolution means that the claims cannot be allocated together.
	NoSolution Status = iota
	// InvalidPool is the same on a node that sees an invalid pool.
	InvalidPool
	// Solved means that they can.
	Solved
	// Failed means an error, which fails kube-scheduler's whole attempt.
	Failed
	// GaveUp means that the search passed [MaxWork].
	GaveUp

	// overLimit ends a branch that needs too many devices for one claim. Only another
	// alternative of an earlier request in that claim can help.
	overLimit
)

// MaxWork bounds the search on one node. Its unit is one look at one device.
const MaxWork = 30_000_000

// plainWork says how far a search goes before it starts again with pruning. Most end
// sooner, and save its set-up. Tests replace it, to prune small problems too.
var plainWork = func(cells int) int { return 500 + 8*cells }

// A fault is an error that the search met, or the option and device to make it from.
type fault struct {
	err    error
	option *option
	device int
}

// run searches for the first solution, and leaves it in picks.
func (s *search) run() Status {
	s.undoAll()
	if s.varies {
		if s.fault = s.check(); s.fault != (fault{}) {
			return Failed
		}
	}
	s.work, s.limit, s.pruner = 0, plainWork(len(s.cells)), nil
	if status := s.serve(0); status != GaveUp {
		return status
	}
	s.work, s.limit = 0, MaxWork
	return s.runPruned()
}

// check makes kube-scheduler's checks before a search, in its order, and lists the
// devices of each request for all.
func (s *search) check() fault {
	s.members = zeroed(s.members, len(s.options))
	r := 0
	for claim := range s.claims {
		total := 0
		for ; r < len(s.requests) && s.requests[r].claim == claim; r++ {
			least := 1<<31 - 1
			for _, o := range s.requests[r].options {
				if f := s.checkOption(o); f != (fault{}) {
					return f
				}
				least = min(least, s.countOf(o))
			}
			if least > maxDevices-total {
				named := &option{claim: claim, ownName: s.requests[r].name}
				return fault{err: s.errorOf(named, "adding %d devices exceeds the claim limit of %d, with %d already accounted for", least, maxDevices, total)}
			}
			total += least
		}
		if err := s.badConstraints[claim]; err != nil {
			return fault{err: err}
		}
	}
	return fault{}
}

func (s *search) checkOption(o *option) fault {
	if o.invalid != nil || !o.all {
		return fault{err: o.invalid}
	}
	const unsettled = "asks for all devices, but resource pool %s is currently %s"
	d := 0
	for _, v := range s.views {
		switch {
		case v.Incomplete != "":
			return fault{err: s.errorOf(o, unsettled, v.Pool, "being updated")}
		case v.Invalid != "":
			return fault{err: s.errorOf(o, unsettled, v.Pool, "invalid")}
		}
		for ; d < len(s.devices) && s.devices[d].view == v; d++ {
			switch s.cell(o, d).match {
			case broken:
				return fault{option: o, device: d}
			case suitable, tainted:
				s.members[o.index] = append(s.members[o.index], d)
			default:
			}
		}
	}
	return fault{}
}

func (s *search) countOf(o *option) int {
	if o.all {
		return len(s.members[o.index])
	}
	return o.count
}

// serve serves the requests from this one on. Unless they are solved, it leaves the picks as they were.
func (s *search) serve(r int) Status {
	if r == len(s.goal) {
		return Solved
	}
	request, result := &s.goal[r], overLimit
	for _, o := range request.options {
		switch status := s.try(o); status {
		case NoSolution:
			result = NoSolution
		case overLimit:
		default:
			return status
		}
	}
	if r == 0 || s.goal[r-1].claim != request.claim {
		return NoSolution
	}
	return result
}

func (s *search) try(o *option) Status {
	count := s.countOf(o)
	switch {
	case s.work > s.limit:
		return GaveUp
	case count == 0:
		return NoSolution
	case count > maxDevices-s.inClaim(o.claim):
		return overLimit
	case o.all:
		return s.takeAll(o)
	case count > 1 && s.tooFew(o):
		return NoSolution
	default:
		return s.extend(o, count, 0)
	}
}

// tooFew is the cheapest bound, and settles most nodes that are too full.
func (s *search) tooFew(o *option) bool {
	found := 0
	for d := range s.devices {
		if s.work++; s.inUse(o, d) {
			continue
		}
		switch s.cell(o, d).match {
		case broken:
			return false
		case suitable:
			if found++; found == o.count {
				return false
			}
		default:
		}
	}
	return true
}

// extend picks the devices that an option still misses, from this device on, and then serves the later requests.
func (s *search) extend(o *option, missing, from int) Status {
	switch {
	case s.pruner != nil && s.pruner.skips(o, missing, from):
		return NoSolution
	case missing == 0:
		return s.serve(o.request + 1)
	}
	for d := from; d < len(s.devices); d++ {
		if s.work++; s.work > s.limit {
			return GaveUp
		}
		if s.inUse(o, d) {
			continue
		}
		match := s.cell(o, d).match
		if match == broken {
			s.fault = fault{option: o, device: d}
			return Failed
		}
		if match != suitable || !s.fits(o, d) {
			continue
		}
		s.take(o, d)
		status := s.extend(o, missing-1, d+1)
		if status == Solved {
			return Solved
		}
		s.undo()
		if status != NoSolution {
			return status
		}
	}
	return NoSolution
}

// takeAll is extend for an option that asks for all devices. The order of the checks
// matters, since a broken constraint is an error here.
func (s *search) takeAll(o *option) (status Status) {
	before := len(s.picks)
	defer func() {
		for status != Solved && len(s.picks) > before {
			s.undo()
		}
	}()
	for _, d := range s.members[o.index] {
		s.work++
		switch {
		case s.inUse(o, d) || s.shortCounter(d) != nil || s.cell(o, d).match == tainted:
			return NoSolution
		case s.brokenConstraint(o, d) != nil:
			s.fault = fault{option: o, device: d}
			return Failed
		case s.shortCapacity(o, d) != nil:
			return NoSolution
		}
		s.take(o, d)
	}
	return s.extend(o, 0, 0)
}

// err returns the error of a search that failed, in kube-scheduler's words.
func (s *search) err() error {
	if s.fault.err != nil {
		return s.fault.err
	}
	o, offer := s.fault.option, s.devices[s.fault.device].Offer
	if verdict, i := offer.Judge(o.selectors); verdict == expression.Fails {
		return s.selectorError(o, i, offer)
	}
	if _, _, err := offer.Needs(nil, o.capacity); err != nil {
		return s.errorOf(o, "checking capacity for device %s: %v", offer, err)
	}
	return s.errorOf(o, "cannot add device %s because a claim constraint would not be satisfied", offer)
}

func (s *search) selectorError(o *option, index int, offer *inventory.Offer) error {
	_, err := o.selectors[index].Run(offer.Slice.Spec.Driver, offer.Device.Device)
	owner := "class " + o.class
	if index >= o.classSelectors {
		owner, index = "claim "+object.Key(s.claims[o.claim]).String(), index-o.classSelectors
	}
	if expression.DoesNotCompile(err) {
		return fmt.Errorf("%s: selector #%d: CEL compile error: %w", owner, index, err)
	}
	return fmt.Errorf("%s: selector #%d on device %s: CEL runtime error: %w", owner, index, offer, err)
}
