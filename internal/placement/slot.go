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
	// settled names the one pool that will do, if that is already decided.
	settled string
	// roomiest prefers the pool with the most space left to the tightest one.
	roomiest bool
	sort     sort
	shared   bool
}

// With spread, a volume that is free to choose among groups takes the roomiest.
func newDemand(v Volume, spread bool) Demand {
	d := Demand{
		Volume: v, Units: amount.Units(v.Size, v.Kind.unit()), settled: v.Pool,
		roomiest: spread && v.Group == "", sort: sortOf(v.Kind, v.Group), shared: v.Kind.shared(),
	}
	d.Pool = ""
	return d
}

func (d *Demand) takes(s sort) bool {
	return (s.group == d.sort.group || d.Group == "") && s.kind == d.sort.kind
}

// A Slot is a pool as a trial reads it. It repeats what nearly every trial needs of
// the account, which then stays out of the processor's cache.
type Slot struct {
	sort       sort
	size, free int64
	occupied   bool
	account    *account
}

func (a *account) slot() Slot { return Slot{a.sort, a.Size, a.free, a.occupied(), a} }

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

func (s *Slot) isRuledOutFor(d *Demand) bool { return d.settled != "" && d.settled != s.account.Name }

// holds reports whether the pool takes d, once the pod's earlier volumes have left
// it this much.
func (s *Slot) holds(d *Demand, left int64) bool {
	if d.shared && s.account.Capped {
		return d.Units <= s.account.MaxVolume && (d.Units <= left || left == s.size)
	}
	return d.Units <= left && (!d.Exclusive || !s.occupied && left == s.free)
}

// None stands for no slot.
const None = -1

// choose returns the tightest slot that holds d, or the roomiest if d prefers. left
// has what remains of each. Slots are in name order, and the first wins a tie.
func choose(slots []Slot, left []int64, d *Demand) int {
	best := None
	for i := range slots {
		if s := &slots[i]; !s.Serves(d) || !s.holds(d, left[i]) || s.isRuledOutFor(d) {
			continue
		}
		if best == None || left[i] != left[best] && (left[i] > left[best]) == d.roomiest {
			best = i
		}
	}
	return best
}

// appendFree adds what each slot has before any volume is placed.
func appendFree(left []int64, slots []Slot) []int64 {
	for i := range slots {
		left = append(left, slots[i].free)
	}
	return left
}

// An offer is the part of a site that a trial reads.
type offer struct {
	slots    []Slot // of the node's own pools
	links    []link // by pool
	reported bool
}

// appendSlots adds the node's own pools, and the shared ones that some demand
// could use.
func (inv *Inventory) appendSlots(slots []Slot, o *offer, demands []Demand) []Slot {
	slots = append(slots, o.slots...)
	for j := range o.links {
		l := &o.links[j]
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
func (o *offer) refusal(slots []Slot, d *Demand) Reason {
	for i := range slots {
		if slots[i].Serves(d) {
			return ReasonTooSmall
		}
	}
	if d.shared && len(o.links) > 0 || !d.shared && o.reported {
		return ReasonNoSuchPool
	}
	return ReasonNoReport
}
