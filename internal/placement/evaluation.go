package placement

import (
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Request is what one pod needs.
type Request struct {
	Pod types.NamespacedName
	// Volumes are in the order in which they are to be placed.
	Volumes []Volume
	Pins    []Pin
	// Spread sends a volume that names no group to the roomiest pool instead of
	// the tightest.
	Spread bool
	// Admit, if set, can refuse a node for reasons other than space.
	Admit func(node string) Reason
}

// An Evaluation tries nodes for one pod. Once its Charge methods have been
// called, it never changes.
type Evaluation struct {
	Demands []Demand
	Pins    []Pin

	request Request
	ledger  Ledger
	batch   *immutable.Batch
	// rows is laid out on the first trial, when all charges are in.
	rows func() siteRows
}

// Evaluate forks the ledger for one pod. Nothing that is held for the pod, or for
// the claims that it asks space for, counts against it. Such a claim pins the pod
// instead, if its node is already decided.
func (l *Ledger) Evaluate(request Request) *Evaluation {
	e := &Evaluation{Pins: slices.Clip(request.Pins), request: request, ledger: *l, batch: new(immutable.Batch)}
	e.rows = sync.OnceValue(e.ledger.rows)
	e.ledger.DeletePod(e.batch, request.Pod)
	e.ledger.replaceReservation(e.batch, request.Pod, nil)
	e.Demands = make([]Demand, len(request.Volumes))
	for i, v := range request.Volumes {
		e.Demands[i] = newDemand(v, request.Spread)
		if !v.Inline {
			e.claimAsOwn(types.NamespacedName{Namespace: request.Pod.Namespace, Name: v.Name})
		}
	}
	return e
}

func (e *Evaluation) claimAsOwn(key types.NamespacedName) {
	h := holder{NamespacedName: key}
	pin := Pin{Claim: key.Name, Node: SelectedNode(e.ledger.Claim(key)), Cause: "is being provisioned on"}
	if r := e.ledger.reserved.At(h); r != nil && pin.Node == "" {
		pin.Node, pin.Cause = r.Node, "is reserved for another pod on"
	}
	if pin.Node != "" && !slices.Contains(e.Pins, pin) {
		e.Pins = append(e.Pins, pin)
	}
	e.ledger.waive(e.batch, h)
}

// ChargeSelected charges for the other claims that have a selected node but no
// reservation. volumesOf says what each needs. Volumes whose pool is open come
// last, and are placed by the filter's rule in namespace and name order.
func (e *Evaluation) ChargeSelected(volumesOf func(*v1.PersistentVolumeClaim) []Volume) {
	type openUse struct {
		claim types.NamespacedName
		Use
	}
	var open []openUse
	for key, claim := range e.ledger.selected.All() {
		for _, v := range volumesOf(claim) {
			if v = v.withKnownPool(); v.Pool != "" {
				e.ledger.charge(e.batch, promise, SelectedNode(claim), v)
			} else {
				open = append(open, openUse{key, Use{SelectedNode(claim), v}})
			}
		}
	}
	slices.SortStableFunc(open, func(a, b openUse) int { return object.CompareKeys(a.claim, b.claim) })
	for _, u := range open {
		d := newDemand(u.Volume, e.request.Spread)
		slots := e.candidates(u.Node, d)
		i := choose(slots, &d)
		if i == None && !d.Exclusive {
			i = roomiest(slots) // The driver may yet find room that the report does not show.
		}
		if i != None {
			u.Pool = slots[i].account.Name
			e.ledger.charge(e.batch, promise, u.Node, u.Volume)
		}
	}
}

func roomiest(slots []Slot) int {
	best := None
	for i, s := range slots {
		if best == None || s.left > slots[best].left {
			best = i
		}
	}
	return best
}

// ChargeUnreported charges, until lapse, for a volume that was created at this
// time. Every pool that might hold it pays, unless its report is newer.
func (e *Evaluation) ChargeUnreported(u Use, created, lapse time.Time) {
	for _, s := range e.candidates(u.Node, newDemand(u.Volume, false)) {
		if s.account.Time.After(created) || u.Pool != "" && u.Pool != s.account.Name {
			continue
		}
		e.ledger.editAccount(e.batch, u.Node, u.Kind, s.account.Name, func(a *account) {
			a.apply(promise, u.Volume)
			if a.lapse.IsZero() || lapse.Before(a.lapse) {
				a.lapse = lapse
			}
		})
	}
}

// candidates returns the node's pools that serve d.
func (e *Evaluation) candidates(node string, d Demand) []Slot {
	s := e.ledger.sites.At(node)
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(e.ledger.appendSlots(nil, s, []Demand{d}), func(s Slot) bool { return !s.Serves(&d) })
}
