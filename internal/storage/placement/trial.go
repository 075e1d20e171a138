package placement

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Trial is the outcome of placing a pod's volumes on one node. Using one for
// many nodes saves allocating.
type Trial struct {
	Reason volume.Reason
	// Pools are the node's own, and those of its topologies that the pod could use.
	// They must not be changed.
	Pools []*Pool
	// Chosen holds the index of each demand's pool, as far as placement got.
	Chosen []int

	nextRow int32
	rooms   []int64
}

// Try overwrites t with the trial of a node. Nodes are quickest to find in name order.
func (e *Evaluation) Try(t *Trial, node string) {
	row := t.nextRow
	if !e.ledger.nodes.Holds(row, node) {
		row = e.ledger.nodes.Row(node)
	}
	t.nextRow = row + 1
	e.try(t, node, e.inventoryAt(row))
}

func (e *Evaluation) try(t *Trial, node string, inv *inventory) {
	t.Reason, t.Pools, t.Chosen = volume.ReasonUnknownNode, t.Pools[:0], t.Chosen[:0]
	if inv != nil {
		t.Pools = e.appendPools(t.Pools, inv)
		t.rooms = appendRooms(t.rooms[:0], t.Pools)
		t.Reason = e.judge(node, inv, t.Pools, t.rooms, &t.Chosen)
	}
}

// Place is like Try, but if the node fits, the volumes are then put where their drivers
// will put them. That changes no verdict: if it fails, the filter's placement stays.
func (e *Evaluation) Place(t *Trial, node string) {
	e.Try(t, node)
	if t.Reason.Fits() && slices.ContainsFunc(e.Demands, func(d Demand) bool { return d.Roomiest }) {
		var chosen []int
		if e.place(t.Pools, appendRooms(nil, t.Pools), &chosen, true) == nil {
			t.Chosen = chosen
		}
	}
}

// HasFilter reports whether any known node could be refused.
func (e *Evaluation) HasFilter() bool { return len(e.Demands)+len(e.Pins) > 0 }

// Filter judges one node. It allocates nothing for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) volume.Reason {
	inv := e.inventoryAt(e.ledger.nodes.Row(node))
	if inv == nil {
		return volume.ReasonUnknownNode
	}
	count := len(inv.reports)
	for _, id := range inv.topologies {
		count += len(e.ledger.inventories.byID.At(id).reports)
	}
	// Clearing the large buffers would cost more than the whole of a usual trial.
	const few, many = 8, 128
	if count > few {
		pools := e.appendPools(make([]*Pool, 0, many), inv)
		return e.judge(node, inv, pools, appendRooms(make([]int64, 0, many), pools), nil)
	}
	pools := e.appendPools(make([]*Pool, 0, few), inv)
	return e.judge(node, inv, pools, appendRooms(make([]int64, 0, few), pools), nil)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	var t Trial
	return e.ledger.nodes.NamesWhere(func(row int32) bool {
		e.try(&t, e.ledger.nodes.Name(row), e.inventoryAt(row))
		return t.Reason.Fits()
	})
}

// Reserve returns the placement of the pod's volumes on the node.
func (e *Evaluation) Reserve(node string) (*volume.Reservation, error) {
	var t Trial
	e.Place(&t, node)
	findings := e.Findings(&t)
	if !t.Reason.Fits() {
		return nil, fmt.Errorf("%w on node %q: %s", volume.ErrDoesNotFit, node, findings.Text(t.Reason))
	}
	return &volume.Reservation{Pod: e.Pod, Node: node, Volumes: findings.Volumes}, nil
}

// inventoryAt returns nil for the row of an unknown node.
func (e *Evaluation) inventoryAt(row int32) *inventory {
	return e.ledger.inventories.byID.At(e.ledger.inventoryByRow.At(row))
}

// appendPools adds the node's own pools and then its topologies', each in name order.
func (e *Evaluation) appendPools(pools []*Pool, node *inventory) []*Pool {
	if len(node.reports) > 0 {
		pools = appendPointers(pools, node.pools(e.Mode))
	}
	if !e.usesTopologies {
		return pools
	}
	own := len(pools)
	for _, id := range node.topologies {
		reached := e.ledger.inventories.byID.At(id).pools(e.Mode)
		for i := range reached {
			if e.Wants(&reached[i]) {
				pools = append(pools, &reached[i])
			}
		}
	}
	if len(node.topologies) > 1 {
		slices.SortFunc(pools[own:], func(a, b *Pool) int { return cmp.Compare(a.Name, b.Name) })
	}
	return pools
}

// Wants reports whether the pool serves any of the pod's volumes.
func (e *Evaluation) Wants(p *Pool) bool {
	for i := range e.Demands {
		if p.Serves(&e.Demands[i]) {
			return true
		}
	}
	return false
}

// judge gives the verdict on a node. It uses up rooms, and fills chosen unless that is nil.
func (e *Evaluation) judge(node string, inv *inventory, pools []*Pool, rooms []int64, chosen *[]int) volume.Reason {
	for i := range e.Pins {
		if e.Pins[i].Node != node {
			return volume.ReasonPinnedElsewhere
		}
	}
	if e.Admit != nil {
		if reason := e.Admit(node); !reason.Fits() {
			return reason
		}
	}
	d := e.place(pools, rooms, chosen, false)
	switch {
	case d == nil:
		return volume.ReasonFits
	case e.fitsWithoutInlineVolumes(pools, rooms):
		return volume.ReasonHeldByInlineVolumes
	case slices.ContainsFunc(pools, func(p *Pool) bool { return p.Serves(d) }):
		return volume.ReasonTooSmall
	case d.inTopology() && len(inv.topologies) > 0, !d.inTopology() && inv.reported:
		return volume.ReasonNoSuchPool
	default:
		return volume.ReasonNoReport
	}
}

// place takes each demand in turn out of the room of a pool. It returns the first
// that finds none, or nil.
func (e *Evaluation) place(pools []*Pool, rooms []int64, chosen *[]int, asDriver bool) *Demand {
	for i := range e.Demands {
		d := &e.Demands[i]
		at := choose(pools, rooms, d, e.Mode.spreads(d) || asDriver && d.Roomiest)
		if at == none {
			return d
		}
		take(pools, rooms, d, at)
		if chosen != nil {
			*chosen = append(*chosen, at)
		}
	}
	return nil
}

// fitsWithoutInlineVolumes overwrites rooms.
func (e *Evaluation) fitsWithoutInlineVolumes(pools []*Pool, rooms []int64) bool {
	freed := false
	for i, p := range pools {
		rooms[i] = p.room
		if p.Inline > 0 && !p.Taken {
			rooms[i], freed = p.Capacity-(amount.Add(p.Used, p.Reserved)-p.Inline), true
		}
	}
	return freed && e.place(pools, rooms, nil, false) == nil
}
