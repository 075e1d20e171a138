package placement

import (
	"sync/atomic"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// A scope names an inventory.
type scope struct {
	kind scopeKind
	name string
}

type scopeKind uint8

const (
	// A node has its own pools, and lists every charge that is made on it.
	nodeScope scopeKind = iota
	// A topology has the pools that a set of nodes reach.
	topologyScope
	// A pool's scope only lists the charges that name it, to move them if it moves.
	poolScope
)

// An inventory is the pools and the charges of one scope. Forks share it until one of
// them changes it, and so share the work of balancing it.
type inventory struct {
	// balanced holds the result of balance for each mode that has been asked for.
	balanced [4]atomic.Pointer[[]Pool]
	contents
	owner *immutable.Batch
}

type contents struct {
	// topologies has the IDs of those that a node reaches.
	topologies []int32
	reports    []Pool // by name
	reported   bool
	// users is 1 while a node exists, or the number of nodes that reach a topology.
	users   int32
	charges immutable.Map[Holder, *Charge]
	// young holds the charges that depend on the time. Only an evaluation has any.
	young []*Charge
	scope scope
	id    int32
}

// pools returns the pools with their charges subtracted. They must not be changed.
func (inv *inventory) pools(mode Mode) []Pool {
	i := 0
	if mode.Spread {
		i++
	}
	if mode.Live {
		i += 2
	}
	pools := inv.balanced[i].Load()
	if pools == nil {
		pools = new(inv.balance(mode))
		inv.balanced[i].Store(pools) // Whoever races with this stores an equal result.
	}
	return *pools
}

// inventories holds each inventory under a small ID, because a sweep over the nodes
// reads an array several times faster than a map. No inventory has the ID 0.
type inventories struct {
	ids    immutable.Map[scope, int32]
	byID   immutable.Vector[*inventory]
	unused *idList
}

type idList struct {
	id   int32
	rest *idList
}

// at returns the inventory of a scope, or nil.
func (x *inventories) at(s scope) *inventory { return x.byID.At(x.ids.At(s)) }

// edit changes the batch's own copy of an inventory, and returns its ID. An inventory
// lasts while it holds anything, so pools, charges and nodes may come in any order.
func (x *inventories) edit(b *immutable.Batch, s scope, change func(*contents)) int32 {
	inv := x.at(s)
	switch {
	case inv == nil:
		inv = &inventory{contents: contents{scope: s, id: x.newID()}, owner: b}
		x.ids.Set(b, s, inv.id)
	case inv.owner != b:
		inv = &inventory{contents: inv.contents, owner: b}
	}
	change(&inv.contents)
	if inv.reported || inv.users > 0 || inv.charges.Len()+len(inv.young)+len(inv.topologies) > 0 {
		x.byID.Set(b, inv.id, inv)
	} else {
		x.byID.Set(b, inv.id, nil)
		x.ids.Delete(b, s)
		x.unused = &idList{inv.id, x.unused}
	}
	return inv.id
}

func (x *inventories) newID() (id int32) {
	if x.unused == nil {
		return int32(x.ids.Len()) + 1
	}
	id, x.unused = x.unused.id, x.unused.rest
	return id
}
