package placement

import (
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// A Request is what one pod needs.
type Request struct {
	Pod types.NamespacedName
	// Volumes are in the order in which they are to be placed. One that has a Pool
	// can go nowhere else.
	Volumes []Volume
	// Made holds the charges for those of the volumes that exist already.
	Made []Use
	Pins []Pin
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

	request    Request
	usesShared bool
	ledger     Ledger
	batch      *immutable.Batch
	laidOut    atomic.Pointer[rows]
}

// Evaluate forks the ledger for one pod. Nothing that is held for the pod, or for
// the claims that it asks space for, counts against it. Such a claim pins the pod
// instead if its node is already decided, and keeps its pool if that is.
func (l *Ledger) Evaluate(request Request) *Evaluation {
	e := &Evaluation{Pins: slices.Clip(request.Pins), request: request, ledger: *l, batch: new(immutable.Batch)}
	e.ledger.DeletePod(e.batch, request.Pod)
	e.ledger.replaceReservation(e.batch, request.Pod, nil)
	for _, u := range request.Made {
		e.ledger.Unuse(e.batch, u.Node, u.Volume)
	}
	// Settled volumes go first, or another might take the one pool that they can.
	var open []Demand
	for _, v := range request.Volumes {
		if !v.Inline {
			v = e.settle(v)
		}
		if d := newDemand(v, request.Spread); d.settled != "" {
			e.Demands = append(e.Demands, d)
		} else {
			open = append(open, d)
		}
		e.usesShared = e.usesShared || v.Kind.shared()
	}
	e.Demands = append(e.Demands, open...)
	for _, v := range request.Volumes {
		if !v.Inline {
			e.ledger.waive(e.batch, e.holderOf(v))
		}
	}
	return e
}

func (e *Evaluation) holderOf(v Volume) holder { return holderOf(e.request.Pod, v) }

// settle pins the pod to the node that a claim is headed for. If another pod has
// reserved for the claim there, it returns the volume with that reservation's pool.
func (e *Evaluation) settle(v Volume) Volume {
	h := e.holderOf(v)
	pin := Pin{Claim: v.Name, Node: SelectedNode(e.ledger.Claim(h.NamespacedName)), Cause: "is being provisioned on"}
	r := e.ledger.reserved.At(h)
	if r != nil && pin.Node == "" {
		pin.Node, pin.Cause = r.Node, "is reserved for another pod on"
	}
	if pin.Node != "" && !slices.Contains(e.Pins, pin) {
		e.Pins = append(e.Pins, pin)
	}
	if r != nil && r.Node == pin.Node && v.Pool == "" {
		for _, held := range r.Volumes {
			if placed := v.in(held.Pool); placed == held {
				return placed
			}
		}
	}
	return v
}

// Counts reports whether a claim is taken into account without its volume: as one
// that the pod asks space for, or by its reservation or selected node.
func (e *Evaluation) Counts(claim types.NamespacedName) bool {
	h := holder{NamespacedName: claim}
	return e.ledger.reserved.At(h) != nil || e.ledger.selected.At(claim) != nil ||
		slices.ContainsFunc(e.request.Volumes, func(v Volume) bool { return e.holderOf(v) == h })
}
