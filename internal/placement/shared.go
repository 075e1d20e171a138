package placement

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// A link leads from a node to a shared pool.
type link struct {
	sort sort
	// slot mirrors a pool that no other node reaches, as is usual for local storage.
	// Pools of several nodes are few, and cheap to look up.
	slot Slot
	pool string
}

func (inv *Inventory) follow(l *link) Slot {
	if l.slot.account != nil {
		return l.slot
	}
	return inv.shared.At(l.pool).slot()
}

// PutShared adds or replaces a pool that nodes reach through [Inventory.Link].
func (inv *Inventory) PutShared(b *immutable.Batch, r Report) {
	inv.editShared(b, r.Name, func(a *account) { a.report(r) })
}

// DeleteShared removes a shared pool, to which no node may be linked any more.
func (inv *Inventory) DeleteShared(b *immutable.Batch, pool string) {
	inv.editShared(b, pool, func(a *account) { a.reported = false })
}

// Link lets the node reach a shared pool of this group.
func (inv *Inventory) Link(b *immutable.Batch, node, group, pool string) {
	inv.editSite(b, node, func(s *site) {
		i, _ := slices.BinarySearchFunc(s.links, pool, func(l link, pool string) int { return cmp.Compare(l.pool, pool) })
		s.links = slices.Insert(slices.Clip(s.links), i, link{sort: sortOf(KindCSICapacity, group), pool: pool})
	})
	inv.linked.Add(b, pool, node)
	if inv.linked.Count(pool) <= 2 {
		inv.mirror(b, pool)
	}
}

// Unlink undoes [Inventory.Link].
func (inv *Inventory) Unlink(b *immutable.Batch, node, pool string) {
	inv.editSite(b, node, func(s *site) {
		s.links = slices.DeleteFunc(slices.Clone(s.links), func(l link) bool { return l.pool == pool })
	})
	inv.linked.Remove(b, pool, node)
	if inv.linked.Count(pool) == 1 {
		inv.mirror(b, pool)
	}
}

func (inv *Inventory) editShared(b *immutable.Batch, pool string, edit func(*account)) {
	a := new(account)
	if old := inv.shared.At(pool); old != nil {
		*a = *old
	}
	edit(a)
	if a.balance(); a.void() {
		inv.shared.Delete(b, pool)
	} else {
		inv.shared.Set(b, pool, a)
	}
	if inv.linked.Count(pool) == 1 {
		inv.mirror(b, pool)
	}
}

// mirror brings the slots of the links to a pool up to date.
func (inv *Inventory) mirror(b *immutable.Batch, pool string) {
	var slot Slot
	if a := inv.shared.At(pool); a != nil && inv.linked.Count(pool) == 1 {
		slot = a.slot()
	}
	for node := range inv.linked.Members(pool) {
		inv.editSite(b, node, func(s *site) {
			s.links = slices.Clone(s.links)
			s.links[slices.IndexFunc(s.links, func(l link) bool { return l.pool == pool })].slot = slot
		})
	}
}
