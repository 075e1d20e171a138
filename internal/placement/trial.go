package placement

import "fmt"

// A Trial is the outcome of placing a pod's volumes on one node. Using one for
// many nodes saves allocating.
type Trial struct {
	Reason Reason
	// Slots are the node's pools, less the shared ones that the pod has no use for.
	Slots []Slot
	// Chosen holds the slot of each demand, as far as placement got.
	Chosen []int

	nextRow int32
}

// Try overwrites t with the trial of a node. Nodes are quickest to find in name order.
func (e *Evaluation) Try(t *Trial, node string) {
	rows := e.rows()
	row := t.nextRow
	if int(row) >= rows.nodes.Len() || rows.nodes.Names[row] != node {
		row = rows.nodes.Row(node)
	}
	t.nextRow, t.Slots, t.Chosen = row+1, t.Slots[:0], t.Chosen[:0]
	s := rows.at(row)
	if s == nil {
		t.Reason = ReasonUnknownNode
		return
	}
	t.Slots = e.ledger.appendSlots(t.Slots, s, e.Demands)
	t.Reason = e.place(node, s, t.Slots, &t.Chosen)
}

// place takes each demand out of the slots in turn, and notes which in chosen, unless
// that is nil.
func (e *Evaluation) place(node string, s *site, slots []Slot, chosen *[]int) Reason {
	if reason := e.admit(node); !reason.Fits() {
		return reason
	}
	for i := range e.Demands {
		d := &e.Demands[i]
		slot := choose(slots, d)
		if slot == None {
			return s.refusal(slots, d)
		}
		if slots[slot].take(d); chosen != nil {
			*chosen = append(*chosen, slot)
		}
	}
	return ReasonFits
}

func (e *Evaluation) admit(node string) Reason {
	for i := range e.Pins {
		if e.Pins[i].Node != node {
			return ReasonPinnedElsewhere
		}
	}
	if e.request.Admit != nil {
		return e.request.Admit(node)
	}
	return ReasonFits
}

// HasFilter reports whether any known node could be refused.
func (e *Evaluation) HasFilter() bool { return len(e.Demands)+len(e.Pins) > 0 }

// Filter judges one node. It allocates nothing for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) Reason {
	rows := e.rows()
	s := rows.at(rows.nodes.Row(node))
	if s == nil {
		return ReasonUnknownNode
	}
	// Clearing the large buffer would cost more than the whole of a usual trial.
	if len(s.slots)+len(s.links) > 8 {
		var slots [128]Slot
		return e.place(node, s, e.ledger.appendSlots(slots[:0], s, e.Demands), nil)
	}
	var slots [8]Slot
	return e.place(node, s, e.ledger.appendSlots(slots[:0], s, e.Demands), nil)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	var t Trial
	nodes := e.rows().nodes
	return nodes.NamesWhere(func(row int32) bool {
		e.Try(&t, nodes.Names[row])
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
