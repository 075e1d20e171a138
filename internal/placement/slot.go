package placement

import (
	"time"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A Demand is a volume that is still to be placed.
type Demand struct {
	Volume
	// Units is the size in the unit of the volume's kind.
	Units int64
	// roomiest prefers the pool with the most space left to the tightest one.
	roomiest bool
}

// With spread, a volume that is free to choose among groups takes the roomiest.
func newDemand(v Volume, spread bool) Demand {
	return Demand{Volume: v, Units: amount.Units(v.Size, v.Kind.unit()), roomiest: spread && v.Group == ""}
}

// A Slot is a pool during the trial of one node.
type Slot struct {
	account *account
	left    int64
}

// Report returns what the driver says of the pool, which must not be changed.
func (s Slot) Report() *Report { return &s.account.Report }

// Free returns the units that were free before the trial.
func (s Slot) Free() int64 { return max(s.account.free, 0) }

// Taken reports whether an exclusive volume held the pool before the trial.
func (s Slot) Taken() bool { return s.account.taken() }

// Lapse returns when the first charge made by [Evaluation.ChargeUnreported] ends,
// or the zero time.
func (s Slot) Lapse() time.Time { return s.account.lapse }

// Serves reports whether the pool is of the kind and group that d asks for.
func (s Slot) Serves(d *Demand) bool { return d.accepts(s.account.Kind, s.account.Group) }

func (s Slot) holds(d *Demand) bool {
	a := s.account
	switch {
	case d.Exclusive && (a.occupied() || s.left != a.free):
		return false
	case a.Capped:
		return d.Units <= a.MaxVolume && (d.Units <= s.left || s.left == a.Size)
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
	for i, s := range slots {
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
	for i := range s.accounts {
		if a := &s.accounts[i]; a.reported {
			slots = append(slots, Slot{a, a.free})
		}
	}
	for _, l := range s.links {
		for i := range demands {
			if demands[i].accepts(KindCSICapacity, l.group) {
				a := inv.shared.At(l.pool)
				slots = append(slots, Slot{a, a.free})
				break
			}
		}
	}
	return slots
}

// refusal says why no slot holds d.
func (s *site) refusal(slots []Slot, d *Demand) Reason {
	for _, slot := range slots {
		if slot.Serves(d) {
			return ReasonTooSmall
		}
	}
	if d.Kind.shared() && len(s.links) > 0 || !d.Kind.shared() && s.reported {
		return ReasonNoSuchPool
	}
	return ReasonNoReport
}
