package placement

import (
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Charge is the space that one holder takes on one node, beyond what the reports
// show. It must not be changed once a ledger has it.
type Charge struct {
	Node    string
	Volumes []Demand
	Stage   Stage
	// A young volume is charged to the pools whose report is no later than
	// ShownAfter, and will be until Expiry.
	ShownAfter, Expiry time.Time
}

// A Stage says how far the volumes of a charge have come.
type Stage uint8

const (
	// Promised volumes have a reservation or a selected node.
	Promised Stage = iota
	// Awaited volumes are bound to their claim, but are not in the ledger.
	Awaited
	// Young volumes exist, and a later report will have subtracted them.
	Young
	// Existing volumes are charged for as long as they last.
	Existing
)

// A Mode holds the options that change what the charges leave.
type Mode struct {
	// Spread sends a volume that names no group to the roomiest pool.
	Spread bool
	// Live charges for awaited volumes. Leave it off for a snapshot from which
	// all volumes were left out.
	Live bool
}

func (m Mode) spreads(d *Demand) bool { return m.Spread && d.Group == "" }

// A balance is a copy of an inventory's pools, from which its charges are taken.
type balance struct {
	pools []*Pool
	mode  Mode
	// open holds the volumes that have several pools to choose from.
	open []openVolume
}

type openVolume struct {
	holder Holder
	charge *Charge
	*Demand
}

// balance returns the inventory's pools with its charges subtracted. Volumes whose pool
// is open come last, in the order of their holders' names, so that the result depends
// on what is charged and not on when.
func (inv *inventory) balance(mode Mode) []Pool {
	pools := slices.Clone(inv.reports)
	if len(pools) == 0 || inv.charges.Len()+len(inv.young) == 0 {
		return pools
	}
	b := balance{pools: appendPointers(nil, pools), mode: mode}
	for holder, c := range inv.charges.All() {
		b.add(holder, c)
	}
	for _, c := range inv.young {
		b.add(Holder{}, c)
	}
	slices.SortStableFunc(b.open, func(x, y openVolume) int { return object.CompareKeys(x.holder.Key, y.holder.Key) })
	for _, v := range b.open {
		b.guess(v.charge, v.Demand)
	}
	return pools
}

func (b *balance) add(holder Holder, c *Charge) {
	if c.Stage == Awaited && !b.mode.Live {
		return
	}
	for i := range c.Volumes {
		d := &c.Volumes[i]
		candidates := b.candidates(make([]*Pool, 0, 8), d)
		if len(candidates) == 0 && d.Backing != "" {
			// Its own class has no pool here, but others may be on its volume group.
			b.take(c, d, slices.DeleteFunc(slices.Clone(b.pools), func(p *Pool) bool { return p.Backing != d.Backing })...)
			continue
		}
		hasChoice := d.Pool == "" && (len(candidates) > 1 || d.Exclusive)
		if hasChoice && c.Stage != Young {
			b.open = append(b.open, openVolume{holder, c, d})
		} else {
			// The driver has chosen for a young volume, so any candidate may hold it.
			b.take(c, d, candidates...)
		}
	}
}

// guess charges the pool that the driver is expected to choose.
func (b *balance) guess(c *Charge, d *Demand) {
	candidates := b.candidates(make([]*Pool, 0, 8), d)
	rooms := appendRooms(make([]int64, 0, 8), candidates)
	i := choose(candidates, rooms, d, d.Roomiest || b.mode.spreads(d))
	if i == none && !d.Exclusive {
		i = slices.Index(rooms, slices.Max(rooms)) // The driver may yet find room that the report does not show.
	}
	if i != none {
		b.take(c, d, candidates[i])
	}
}

func (b *balance) candidates(found []*Pool, d *Demand) []*Pool {
	for _, p := range b.pools {
		if p.isCandidate(d) {
			found = append(found, p)
		}
	}
	return found
}

// take charges these pools, and those that share their space, once each.
func (b *balance) take(c *Charge, d *Demand, from ...*Pool) {
	for _, p := range b.pools {
		shown := c.Stage == Young && p.ReportTime.After(c.ShownAfter)
		if !shown && slices.ContainsFunc(from, p.paysFor) {
			p.charge(c, d)
		}
	}
}

func appendPointers(pointers []*Pool, pools []Pool) []*Pool {
	for i := range pools {
		pointers = append(pointers, &pools[i])
	}
	return pointers
}
