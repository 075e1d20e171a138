package placement

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
)

// offerRows holds each node's offer in an array, which is several times faster to
// sweep than the inventory's trie.
type offerRows struct {
	nodes  *nodeset.Table
	offers []*offer
}

// at returns nil for an unknown node.
func (r offerRows) at(row int32) *offer {
	if row == nodeset.None {
		return nil
	}
	return r.offers[row]
}

// rebase lets forks share one layout of the rows, made on first use, and lay over it
// only the sites that have changed since. It starts a new one once those are many,
// or if the nodes themselves changed. The ledger's batch must be at its end.
func (l *Ledger) rebase(nodesChanged bool) {
	if !nodesChanged && l.changed.Len() <= l.sites.Len()/16 {
		return
	}
	nodes, sites := l.nodes, l.sites
	l.changed, l.base = immutable.Map[string, *site]{}, sync.OnceValue(func() offerRows { return layOut(nodes.Table(), sites) })
}

// layOut copies the offers and their slots side by side, so that a sweep reads
// memory in order.
func layOut(nodes *nodeset.Table, sites immutable.Map[string, *site]) offerRows {
	offers, count := make([]offer, nodes.Len()), 0
	for row, name := range nodes.Names {
		offers[row] = sites.At(name).offer
		count += len(offers[row].slots)
	}
	rows, slots := offerRows{nodes, make([]*offer, len(offers))}, make([]Slot, 0, count)
	for row := range offers {
		o, start := &offers[row], len(slots)
		slots = append(slots, o.slots...)
		o.slots, rows.offers[row] = slices.Clip(slots[start:]), o
	}
	return rows
}

// rows returns an array of the caller's own. The offers in it are still shared.
func (l *Ledger) rows() offerRows {
	if l.base == nil {
		return offerRows{nodes: l.nodes.Table()}
	}
	rows := l.base()
	rows.offers = slices.Clone(rows.offers)
	for name, s := range l.changed.All() {
		if row := rows.nodes.Row(name); row != nodeset.None {
			rows.offers[row] = &s.offer
		}
	}
	return rows
}
