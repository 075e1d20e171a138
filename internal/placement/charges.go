package placement

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// ChargeSelected charges for the other claims that have a selected node but no
// reservation. volumesOf says what each needs. Volumes whose pool is open come
// last, and are placed by the filter's rule in namespace and name order.
func (e *Evaluation) ChargeSelected(volumesOf func(*v1.PersistentVolumeClaim) []Volume) {
	type openUse struct {
		claim types.NamespacedName
		Use
	}
	var open []openUse
	var slots []Slot
	for key, claim := range e.ledger.selected.All() {
		node := SelectedNode(claim)
		for _, v := range volumesOf(claim) {
			if v = v.withKnownPool(); v.Pool == "" {
				open = append(open, openUse{key, Use{node, v}})
			} else if slots = e.candidates(slots, node, newDemand(v, false)); len(slots) > 0 {
				e.charge(Use{node, v}, slots[0].account, time.Time{})
			}
		}
	}
	slices.SortStableFunc(open, func(a, b openUse) int { return object.CompareKeys(a.claim, b.claim) })
	var left []int64
	for _, u := range open {
		d := newDemand(u.Volume, e.request.Spread)
		slots = e.candidates(slots, u.Node, d)
		left = appendFree(left[:0], slots)
		i := choose(slots, left, &d)
		if i == None && !d.Exclusive && len(slots) > 0 {
			i = slices.Index(left, slices.Max(left)) // The driver may yet find room that the report does not show.
		}
		if i != None {
			e.charge(u.Use, slots[i].account, time.Time{})
		}
	}
}

// ChargeUnreported charges, until lapse, for a volume that was created at this
// time. Every pool that might hold it pays, unless its report is newer.
func (e *Evaluation) ChargeUnreported(u Use, created, lapse time.Time) {
	for _, s := range e.candidates(make([]Slot, 0, 8), u.Node, newDemand(u.Volume, false)) {
		if !s.account.Time.After(created) {
			e.charge(u, s.account, lapse)
		}
	}
}

// candidates overwrites slots with the node's pools that d could be in.
func (e *Evaluation) candidates(slots []Slot, node string, d Demand) []Slot {
	rows := e.rows()
	o := rows.at(rows.nodes.Row(node))
	if o == nil {
		return slots[:0]
	}
	return slices.DeleteFunc(e.ledger.appendSlots(slots[:0], o, []Demand{d}), func(s Slot) bool { return !s.Serves(&d) || s.isRuledOutFor(&d) })
}

// charge takes a volume out of one of its candidates, until lapse unless that is
// zero. It writes to the evaluation's rows, at a fraction of the cost of a write to
// the ledger.
func (e *Evaluation) charge(u Use, pool *account, lapse time.Time) {
	a := new(*pool)
	a.apply(promise, u.Volume)
	a.balance()
	if !lapse.IsZero() && (a.lapse.IsZero() || lapse.Before(a.lapse)) {
		a.lapse = lapse
	}
	rows := e.rows()
	row := rows.nodes.Row(u.Node)
	o := *rows.at(row)
	if i := slices.IndexFunc(o.slots, func(s Slot) bool { return s.account == pool }); i >= 0 {
		o.slots = slices.Clone(o.slots)
		o.slots[i] = a.slot()
	} else if i := slices.IndexFunc(o.links, func(l link) bool { return l.slot.account == pool }); i >= 0 {
		o.links = slices.Clone(o.links)
		o.links[i].slot = a.slot()
	} else {
		e.ledger.shared.Set(e.batch, a.Name, a) // Other nodes reach it too.
	}
	rows.set(row, o)
}
