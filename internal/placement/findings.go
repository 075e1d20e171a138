package placement

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A Pool is the state of one pool as a pod finds it. Sizes are in bytes.
type Pool struct {
	Name  string
	Kind  Kind
	Group string
	// Capacity is what the driver reports. It is negative if that is unreadable.
	Capacity int64
	// MaxVolumeSize, if set, limits each volume.
	MaxVolumeSize *int64
	// Used is taken by volumes that Capacity is not net of.
	Used int64
	// Reserved is promised to volumes that the report may not show yet.
	Reserved int64
	// Free is what those leave, and at least 0.
	Free int64
	// Requested is what the pod puts here, or would have to.
	Requested int64
	// Occupied is set if a volume is known to be here, and Taken if it is an
	// exclusive one.
	Occupied bool
	Taken    bool
}

// Findings are the facts behind the verdict on one node.
type Findings struct {
	Pins    []Pin
	Volumes []Volume
	// Pools are those that some volume could use.
	Pools []Pool
}

// Findings returns the facts of a trial. Its pins must not be changed.
func (e *Evaluation) Findings(t *Trial) Findings {
	f := Findings{Pins: e.Pins, Volumes: e.volumes(t)}
	for i, s := range t.Slots {
		if e.Wants(s) {
			f.Pools = append(f.Pools, e.Pool(t, i))
		}
	}
	return f
}

// Wants reports whether the pool serves any of the pod's volumes.
func (e *Evaluation) Wants(s Slot) bool {
	return slices.ContainsFunc(e.Demands, func(d Demand) bool { return s.Serves(&d) })
}

// Pool describes one of the trial's slots.
func (e *Evaluation) Pool(t *Trial, slot int) Pool {
	s := t.Slots[slot]
	a, unit := s.account, s.account.Kind.unit()
	p := Pool{
		Name: a.Name, Kind: a.Kind, Group: a.Group,
		Capacity: max(amount.Scale(a.Size, unit), amount.Invalid),
		Used:     amount.Scale(a.used.size.Value(), unit),
		Reserved: amount.Scale(a.reserved.size.Value(), unit),
		Free:     amount.Scale(s.Free(), unit),
		Occupied: a.occupied(), Taken: a.taken(),
	}
	if a.Capped {
		p.MaxVolumeSize = new(a.MaxVolume)
	}
	for i := range e.Demands {
		if t.destination(&e.Demands[i], i) == slot {
			p.Requested = amount.Add(p.Requested, e.Demands[i].Size)
		}
	}
	return p
}

// destination returns the slot that the i-th demand took, or else the only one
// that it could take, or None.
func (t *Trial) destination(d *Demand, i int) int {
	if i < len(t.Chosen) {
		return t.Chosen[i]
	}
	serves := func(s Slot) bool { return s.Serves(d) }
	first := slices.IndexFunc(t.Slots, serves)
	if slices.ContainsFunc(t.Slots[first+1:], serves) || d.Exclusive && slices.Contains(t.Chosen, first) {
		return None
	}
	return first
}
