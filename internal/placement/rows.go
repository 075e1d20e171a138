package placement

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
)

// A layout holds each node's offer in an array, which is several times faster to
// sweep than the inventory's trie. Forks share it.
type layout struct {
	nodes  *nodeset.Directory
	offers []offer
}

// rows are a layout, and over it the offers that differ for one evaluation.
type rows struct {
	layout
	// overlaid holds each row's place in overlay, counted from 1, or else 0.
	overlaid []int32
	overlay  []offer
}

// at returns nil for an unknown node.
func (r *rows) at(row int32) *offer {
	if row == nodeset.None {
		return nil
	}
	if i := r.overlaid[row]; i > 0 {
		return &r.overlay[i-1]
	}
	return &r.offers[row]
}

func (r *rows) set(row int32, o offer) {
	if i := r.overlaid[row]; i > 0 {
		r.overlay[i-1] = o
		return
	}
	r.overlay = append(r.overlay, o)
	r.overlaid[row] = int32(len(r.overlay))
}

// rebase lets forks share one layout, made on first use, and lay over it
// only the sites that have changed since. It starts a new one once those are many,
// or if the nodes themselves changed. The ledger's batch must be at its end.
func (l *Ledger) rebase(nodesChanged bool) {
	if !nodesChanged && l.changed.Len() <= l.sites.Len()/16 {
		return
	}
	nodes, sites := l.nodes, l.sites
	l.changed, l.base = immutable.Map[string, *site]{}, sync.OnceValue(func() layout { return layOut(&nodes, sites) })
}

// layOut copies the slots side by side, so that a sweep reads memory in order.
func layOut(nodes *nodeset.Directory, sites immutable.Map[string, *site]) layout {
	offers, count := make([]offer, nodes.Size()), 0
	for row := range nodes.ByName() {
		offers[row] = sites.At(nodes.Name(row)).offer
		count += len(offers[row].slots)
	}
	slots := make([]Slot, 0, count)
	for row := range offers {
		start := len(slots)
		slots = append(slots, offers[row].slots...)
		offers[row].slots = slices.Clip(slots[start:])
	}
	return layout{nodes, offers}
}

func (l *Ledger) newRows() *rows {
	if l.base == nil {
		return &rows{layout: layout{nodes: new(l.nodes)}}
	}
	r := &rows{layout: l.base(), overlay: make([]offer, 0, l.changed.Len()+l.selected.Len())}
	r.overlaid = make([]int32, len(r.offers))
	for name, s := range l.changed.All() {
		if row := r.nodes.Row(name); row != nodeset.None {
			r.set(row, s.offer)
		}
	}
	return r
}

// rows lays them out on first use, which a pod without volumes may never make.
func (e *Evaluation) rows() *rows {
	if e.laidOut.Load() == nil {
		e.laidOut.CompareAndSwap(nil, e.ledger.newRows())
	}
	return e.laidOut.Load()
}
