package placement

import "fmt"

// A Trial is the outcome of placing a pod's volumes on one node. Using one for
// many nodes saves allocating.
type Trial struct {
	Reason Reason
	// Slots are the node's pools, less the shared ones that the pod has no use for.
	// They must not be changed.
	Slots []Slot
	// Chosen holds the slot of each demand, as far as placement got.
	Chosen []int

	nextRow int32
	// These are scratch space.
	gathered []Slot
	left     []int64
}

// Try overwrites t with the trial of a node. Nodes are quickest to find in name order.
func (e *Evaluation) Try(t *Trial, node string) {
	rows := e.rows()
	row := t.nextRow
	if !rows.nodes.Holds(row, node) {
		row = rows.nodes.Row(node)
	}
	t.nextRow, t.Chosen = row+1, t.Chosen[:0]
	o := rows.at(row)
	if o == nil {
		t.Reason, t.Slots = ReasonUnknownNode, nil
		return
	}
	if t.Slots = o.slots; e.usesShared {
		t.gathered = e.ledger.appendSlots(t.gathered[:0], o, e.Demands)
		t.Slots = t.gathered
	}
	t.left = appendFree(t.left[:0], t.Slots)
	t.Reason = e.place(node, o, t.Slots, t.left, &t.Chosen)
}

// place takes each demand in turn out of what is left of a slot, and notes which in
// chosen, unless that is nil.
func (e *Evaluation) place(node string, o *offer, slots []Slot, left []int64, chosen *[]int) Reason {
	for i := range e.Pins {
		if e.Pins[i].Node != node {
			return ReasonPinnedElsewhere
		}
	}
	if admit := e.request.Admit; admit != nil {
		if reason := admit(node); !reason.Fits() {
			return reason
		}
	}
	for i := range e.Demands {
		d := &e.Demands[i]
		slot := choose(slots, left, d)
		if slot == None {
			return o.refusal(slots, d)
		}
		if left[slot] -= d.Units; d.Exclusive {
			left[slot] = closed
		}
		if chosen != nil {
			*chosen = append(*chosen, slot)
		}
	}
	return ReasonFits
}

// HasFilter reports whether any known node could be refused.
func (e *Evaluation) HasFilter() bool { return len(e.Demands)+len(e.Pins) > 0 }

// Filter judges one node. It allocates nothing for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) Reason {
	rows := e.rows()
	o := rows.at(rows.nodes.Row(node))
	if o == nil {
		return ReasonUnknownNode
	}
	// Clearing the large buffers would cost more than the whole of a usual trial.
	const few, many = 8, 128
	if len(o.slots)+len(o.links) > few {
		slots := e.ledger.appendSlots(make([]Slot, 0, many), o, e.Demands)
		return e.place(node, o, slots, appendFree(make([]int64, 0, many), slots), nil)
	}
	slots := o.slots
	if e.usesShared {
		slots = e.ledger.appendSlots(make([]Slot, 0, few), o, e.Demands)
	}
	return e.place(node, o, slots, appendFree(make([]int64, 0, few), slots), nil)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	var t Trial
	nodes := e.rows().nodes
	return nodes.NamesWhere(func(row int32) bool {
		e.Try(&t, nodes.Name(row))
		return t.Reason.Fits()
	})
}

// Reserve returns the placement that the filter found on the node.
func (e *Evaluation) Reserve(node string) (*Reservation, error) {
	var t Trial
	if e.Try(&t, node); !t.Reason.Fits() {
		return nil, fmt.Errorf("%w on node %q: %s", ErrDoesNotFit, node, e.Findings(&t).Text(t.Reason))
	}
	return &Reservation{Pod: e.request.Pod, Node: node, Volumes: e.volumes(&t)}, nil
}

// Volume returns the i-th demand, with its pool if the trial found one.
func (e *Evaluation) Volume(t *Trial, i int) Volume {
	v := e.Demands[i].Volume
	if i < len(t.Chosen) {
		v.Pool = t.Slots[t.Chosen[i]].account.Name
	}
	return v
}

func (e *Evaluation) volumes(t *Trial) []Volume {
	var volumes []Volume
	for i := range e.Demands {
		volumes = append(volumes, e.Volume(t, i))
	}
	return volumes
}
