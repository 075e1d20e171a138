package placement

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// A Report is what a driver says of one pool. Sizes are in the kind's unit.
type Report struct {
	Kind  Kind
	Group string
	// Size is the room before any charge, or amount.Invalid.
	Size int64
	// In a shared pool that is Capped, no volume may exceed MaxVolume, and one that
	// is alone there may reach it whatever Size says.
	MaxVolume int64
	Capped    bool
	Name      string
	// Time is when the figures were taken, if that is known.
	Time time.Time
}

// closed is the free space of a pool that an exclusive volume holds.
const closed = math.MinInt64

// An account is a pool with its charges. Either may come first, and the account
// lasts while there is either.
type account struct {
	free     int64
	reported bool
	Report
	sort           sort
	used, reserved load
	// lapse is when the first charge that only waits for a report ends.
	lapse time.Time
}

type load struct {
	size               amount.Total
	volumes, exclusive int32
}

// A charge adds volumes to a pool, or takes them off.
type charge struct {
	sign     int32
	existing bool // as opposed to promised
}

var (
	use     = charge{+1, true}
	unuse   = charge{-1, true}
	promise = charge{+1, false}
	refund  = charge{-1, false}
)

func (a *account) report(r Report) { a.Report, a.reported, a.sort = r, true, sortOf(r.Kind, r.Group) }

func (a *account) apply(c charge, v Volume) {
	l := &a.reserved
	if c.existing {
		l = &a.used
	}
	l.size.Add(int64(c.sign) * amount.Units(v.Size, v.Kind.unit()))
	l.volumes += c.sign
	if v.Exclusive {
		l.exclusive += c.sign
	}
}

func (a *account) balance() {
	a.free = max(a.Size, amount.Invalid) - amount.Add(a.used.size.Value(), a.reserved.size.Value())
	if a.taken() {
		a.free = closed
	}
}

func (a *account) taken() bool    { return a.used.exclusive+a.reserved.exclusive > 0 }
func (a *account) occupied() bool { return a.used.volumes+a.reserved.volumes > 0 }
func (a *account) void() bool     { return !a.reported && !a.occupied() }

// A site is all that is known under one node's name.
type site struct {
	offer
	exists   bool      // as a Node
	accounts []account // by name, then kind
}

// An Inventory holds the pools of every node, net of their charges. It forks by
// assignment, as an [immutable.Map] does. The zero Inventory is empty.
type Inventory struct {
	sites  immutable.Map[string, *site]
	shared immutable.Map[string, *account]
	// linked lists the nodes that reach each shared pool.
	linked immutable.Groups[string, string]
	// changed holds the sites written since the last [Ledger.rebase].
	changed immutable.Map[string, *site]
}

// Reported reports whether the node has a report of its own pools.
func (inv *Inventory) Reported(node string) bool {
	s := inv.sites.At(node)
	return s != nil && s.reported
}

// PutReport replaces the node's own pools. Of two with one kind and name, the
// last wins.
func (inv *Inventory) PutReport(b *immutable.Batch, node string, reports []Report) {
	inv.replaceReports(b, node, reports, true)
}

// DeleteReport leaves the node without pools of its own.
func (inv *Inventory) DeleteReport(b *immutable.Batch, node string) {
	inv.replaceReports(b, node, nil, false)
}

func (inv *Inventory) replaceReports(b *immutable.Batch, node string, reports []Report, reported bool) {
	inv.editSite(b, node, func(s *site) {
		old := s.accounts
		s.reported, s.accounts = reported, make([]account, 0, len(reports))
		for _, a := range old {
			if a.occupied() {
				s.accounts = append(s.accounts, account{Report: Report{Kind: a.Kind, Name: a.Name}, used: a.used, reserved: a.reserved})
			}
		}
		for _, r := range reports {
			a := s.open(r.Kind, r.Name)
			a.report(r)
			a.balance()
		}
		s.layOutSlots()
	})
}

// Use charges the volume's pool for a volume that exists.
func (inv *Inventory) Use(b *immutable.Batch, node string, v Volume) { inv.charge(b, use, node, v) }

// Unuse undoes [Inventory.Use].
func (inv *Inventory) Unuse(b *immutable.Batch, node string, v Volume) { inv.charge(b, unuse, node, v) }

func (inv *Inventory) charge(b *immutable.Batch, c charge, node string, v Volume) {
	inv.editAccount(b, node, v.Kind, v.Pool, func(a *account) { a.apply(c, v) })
}

// editAccount changes a copy of an account. A shared one needs no node.
func (inv *Inventory) editAccount(b *immutable.Batch, node string, kind Kind, pool string, edit func(*account)) {
	if kind.shared() {
		inv.editShared(b, pool, edit)
		return
	}
	inv.editSite(b, node, func(s *site) {
		s.accounts = slices.Clone(s.accounts)
		a := s.open(kind, pool)
		edit(a)
		if a.balance(); a.void() {
			s.accounts = slices.DeleteFunc(s.accounts, func(a account) bool { return a.void() })
		}
		s.layOutSlots()
	})
}

// editSite changes a copy of a site, whose slices are still shared.
func (inv *Inventory) editSite(b *immutable.Batch, node string, edit func(*site)) {
	s := new(site)
	if old := inv.sites.At(node); old != nil {
		*s = *old
	}
	edit(s)
	inv.changed.Set(b, node, s)
	if s.exists || s.reported || len(s.accounts)+len(s.links) > 0 {
		inv.sites.Set(b, node, s)
	} else {
		inv.sites.Delete(b, node)
	}
}

func (s *site) layOutSlots() {
	s.slots = make([]Slot, 0, len(s.accounts))
	for i := range s.accounts {
		if a := &s.accounts[i]; a.reported {
			s.slots = append(s.slots, a.slot())
		}
	}
}

// open returns the pool's account, after adding one if there was none.
func (s *site) open(kind Kind, pool string) *account {
	i, found := slices.BinarySearchFunc(s.accounts, pool, func(a account, pool string) int {
		return cmp.Or(cmp.Compare(a.Name, pool), cmp.Compare(a.Kind, kind))
	})
	if !found {
		s.accounts = slices.Insert(s.accounts, i, account{Report: Report{Kind: kind, Name: pool}})
	}
	return &s.accounts[i]
}
