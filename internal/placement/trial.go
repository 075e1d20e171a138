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
}

// Try overwrites t with the trial of a node.
func (e *Evaluation) Try(t *Trial, node string) {
	t.Reason, t.Slots, t.Chosen = e.try(node, t.Slots[:0], t.Chosen[:0])
}

// try keeps its results apart, so that a caller's buffers can stay on the stack.
func (e *Evaluation) try(node string, slots []Slot, chosen []int) (Reason, []Slot, []int) {
	s := e.ledger.sites.At(node)
	if s == nil || !s.exists {
		return ReasonUnknownNode, slots, chosen
	}
	slots = e.ledger.appendSlots(slots, s, e.Demands)
	if reason := e.admit(node); !reason.Fits() {
		return reason, slots, chosen
	}
	for i := range e.Demands {
		d := &e.Demands[i]
		slot := choose(slots, d)
		if slot == None {
			return s.refusal(slots, d), slots, chosen
		}
		slots[slot].take(d)
		chosen = append(chosen, slot)
	}
	return ReasonFits, slots, chosen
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

// Filter judges one node. It allocates nothing for up to 64 pools and 32 volumes.
func (e *Evaluation) Filter(node string) Reason {
	var slots [64]Slot
	var chosen [32]int
	reason, _, _ := e.try(node, slots[:0], chosen[:0])
	return reason
}

// Nodes returns the names of the nodes for which keep is true, sorted.
func (e *Evaluation) Nodes(keep func(node string) bool) []string {
	table := e.ledger.nodes.Table()
	return table.NamesWhere(func(row int32) bool { return keep(table.Names[row]) })
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	var t Trial
	return e.Nodes(func(node string) bool {
		e.Try(&t, node)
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
