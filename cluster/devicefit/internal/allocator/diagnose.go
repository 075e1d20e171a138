package allocator

import (
	"slices"
	"sort"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Shortfall is how close one option of a request comes to being served.
type Shortfall struct {
	Claim          *resourcev1.ResourceClaim
	Request, Class string
	All            bool
	// Found is the most that the option can have beside the earlier requests.
	Wanted, Found int
	// Dropped has an entry for each other device.
	Dropped []Drop
}

// A Drop is why an option cannot have a device.
type Drop struct {
	Cause Cause
	// Subject names the selector, taint, counter and so on.
	Subject string
	// Holders are the claims that have the device, or a share of it.
	Holders []string
}

// A Cause is a kind of [Drop].
type Cause uint8

// The causes, in the order in which they are looked for.
const (
	ByClassSelector Cause = iota
	BySelector
	Elsewhere
	Held
	Taken
	ByCapacity
	ByTaint
	ByCounter
	ByConstraint
	ByLimit
)

// Diagnose takes a node without a solution. It finds the first request that cannot be
// served together with those before it, and returns a shortfall for each of its options.
func (d *Demand) Diagnose(finder *inventory.Finder, row int32) []Shortfall {
	s := d.start(finder, row, true)
	defer s.release()
	r := sort.Search(len(d.requests)-1, func(r int) bool { return !s.solves(r+1, nil, 0) })
	var shortfalls []Shortfall
	for _, o := range d.requests[r].options {
		shortfalls = append(shortfalls, s.shortfallOf(o))
	}
	return shortfalls
}

// solves searches for the first n requests, and then for this many devices of an option of the next.
func (s *search) solves(n int, o *option, count int) bool {
	s.undoAll()
	s.goal, s.partial = slices.Clip(s.requests[:n]), true
	if count > 0 {
		fewer := *o
		fewer.all, fewer.count = false, count
		s.goal = append(s.goal, request{claim: o.claim, options: []*option{&fewer}})
	}
	return s.run() == Solved
}

func (s *search) shortfallOf(o *option) Shortfall {
	s.solves(o.request, nil, 0) // This lists the members too.
	f := Shortfall{Claim: s.claims[o.claim], Request: o.name, Class: o.class, All: o.all, Wanted: s.countOf(o)}
	f.Found = sort.Search(min(f.Wanted-1, maxDevices), func(found int) bool { return !s.solves(o.request, o, found+1) })
	s.solves(o.request, o, f.Found)
	for d := range s.devices {
		if last := s.devices[d].last; last == 0 || s.picks[last-1].option.index != o.index {
			f.Dropped = append(f.Dropped, s.dropOf(o, d))
		}
	}
	return f
}

func (s *search) dropOf(o *option, d int) Drop {
	dev := &s.devices[d]
	verdict, i := dev.Judge(o.selectors)
	// A selector that fails on a device in use is no error: the search does not reach it.
	switch refused := verdict == expression.False || verdict == expression.Fails && !s.inUse(o, d); {
	case refused && i < o.classSelectors:
		return Drop{Cause: ByClassSelector, Subject: o.selectors[i].String()}
	case refused:
		return Drop{Cause: BySelector, Subject: o.selectors[i].String()}
	case dev.Elsewhere:
		return Drop{Cause: Elsewhere}
	case dev.Held && !o.admin:
		return Drop{Cause: Held, Holders: holdersOf(dev.Offer)}
	case s.inUse(o, d):
		return Drop{Cause: Taken, Subject: s.picks[dev.last-1].option.name}
	}
	if _, lacking, _ := dev.Needs(nil, o.capacity); lacking != "" {
		return Drop{Cause: ByCapacity, Subject: string(lacking)}
	}
	if c := s.shortCapacity(o, d); c != nil {
		return Drop{Cause: ByCapacity, Subject: string(c.Name), Holders: holdersOf(dev.Offer)}
	}
	if t := o.untolerated(dev.Taints); t != nil {
		return Drop{Cause: ByTaint, Subject: asNodeTaint(t).ToString()}
	}
	if c := s.shortCounter(d); c != nil {
		return Drop{Cause: ByCounter, Subject: c.Name}
	}
	if c := s.brokenConstraint(o, d); c != nil {
		return Drop{Cause: ByConstraint, Subject: c.String()}
	}
	return Drop{Cause: ByLimit}
}

func holdersOf(offer *inventory.Offer) (claims []string) {
	for _, hold := range offer.Holds() {
		claims = append(claims, object.Key(hold.Claim).String())
	}
	return claims
}

func (c *constraint) String() string {
	if c.distinct {
		return "distinctAttribute " + c.attribute
	}
	return "matchAttribute " + c.attribute
}
