package placement

import (
	"time"
	"unique"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A sort is a kind and a group, in a form that compares without reading text.
type sort struct{ kind, group unique.Handle[string] }

func sortOf(kind Kind, group string) sort { return sort{unique.Make(string(kind)), unique.Make(group)} }

// A Demand is a volume that is still to be placed.
type Demand struct {
	Volume
	// Units is the size in the unit of the volume's kind.
	Units int64
	// roomiest prefers the pool with the most space left to the tightest one.
	roomiest bool
	sort     sort
	shared   bool
}

// With spread, a volume that is free to choose among groups takes the roomiest.
func newDemand(v Volume, spread bool) Demand {
	return Demand{
		Volume: v, Units: amount.Units(v.Size, v.Kind.unit()),
		roomiest: spread && v.Group == "", sort: sortOf(v.Kind, v.Group), shared: v.Kind.shared(),
	}
}

func (d *Demand) takes(s sort) bool {
	return s.kind == d.sort.kind && (s.group == d.sort.group || d.Group == "")
}

// A Slot is a pool during the trial of one node. It repeats what nearly every trial
// needs of the account, which then stays out of the processor's cache.
type Slot struct {
	sort             sort
	size, free, left int64
	occupied         bool
	account          *account
}

func (a *account) slot() Slot { return Slot{a.sort, a.Size, a.free, a.free, a.occupied(), a} }

// Kind returns the pool's kind.
func (s *Slot) Kind() Kind { return Kind(s.sort.kind.Value()) }

// Size returns the units that the driver reports.
func (s *Slot) Size() int64 { return s.size }

// Free returns the units that were free before the trial.
func (s *Slot) Free() int64 { return max(s.free, 0) }

// Taken reports whether an exclusive volume held the pool before the trial.
func (s *Slot) Taken() bool { return s.free == closed && s.account.taken() }

// Lapse returns when the first charge made by [Evaluation.ChargeUnreported] ends,
// or the zero time.
func (s *Slot) Lapse() time.Time { return s.account.lapse }

// Serves reports whether the pool is of the kind and group that d asks for.
func (s *Slot) Serves(d *Demand) bool { return d.takes(s.sort) }

func (s *Slot) holds(d *Demand) bool {
	a := s.account
	switch {
	case d.Exclusive && (s.occupied || s.left != s.free):
		return false
	case d.shared && a.Capped:
		return d.Units <= a.MaxVolume && (d.Units <= s.left || s.left == s.size)
	default:
		return d.Units <= s.left
	}
}

// None stands for no slot.
const None = -1

// choose returns the tightest slot that holds d, or the roomiest if d prefers.
// Slots are in name order, and the first wins a tie.
func choose(slots []Slot, d *Demand) int {
	best := None
	for i := range slots {
		s := &slots[i]
		if !s.Serves(d) || !s.holds(d) {
			continue
		}
		if best == None || s.left != slots[best].left && (s.left > slots[best].left) == d.roomiest {
			best = i
		}
	}
	return best
}

func (s *Slot) take(d *Demand) {
	if d.Exclusive {
		s.left = closed
	} else {
		s.left -= d.Units
	}
}

// appendSlots adds the site's own pools, and the shared ones that some demand
// could use.
func (inv *Inventory) appendSlots(slots []Slot, s *site, demands []Demand) []Slot {
	slots = append(slots, s.slots...)
	for j := range s.links {
		l := &s.links[j]
		for i := range demands {
			if demands[i].takes(l.sort) {
				slots = append(slots, inv.follow(l))
				break
			}
		}
	}
	return slots
}

// refusal says why no slot holds d.
func (s *site) refusal(slots []Slot, d *Demand) Reason {
	for i := range slots {
		if slots[i].Serves(d) {
			return ReasonTooSmall
		}
	}
	if d.shared && len(s.links) > 0 || !d.shared && s.reported {
		return ReasonNoSuchPool
	}
	return ReasonNoReport
}
