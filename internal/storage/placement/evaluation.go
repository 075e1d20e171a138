package placement

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Request is what one pod needs.
type Request struct {
	Pod types.NamespacedName
	// Demands are in the order in which they are to be placed.
	Demands []Demand
	// Made names the holders of those of the volumes that exist already.
	Made []Holder
	Pins []Pin
	Mode Mode
	// Admit, if set, can refuse a node for reasons other than space.
	Admit func(node string) volume.Reason
}

// A Pin ties a pod to a node.
type Pin struct {
	Claim string
	// Node is empty if the claim is tied to a node that is not known.
	Node string
	// Cause reads on from the claim's name, as in "is bound to a volume on".
	Cause string
}

// An Evaluation tries nodes for one pod. It never changes.
type Evaluation struct {
	// The request has gained the pins of the claims in flight, and the demands
	// whose pool is known have moved to the front.
	Request
	ledger         Ledger
	policy         Policy
	usesTopologies bool
}

// Evaluate forks the ledger for one pod. Nothing that is held for the pod, or for
// the claims that it asks space for, counts against it. Such a claim pins the pod
// instead if its node is already decided, and keeps its pool if that is.
func (l *Ledger) Evaluate(policy Policy, request Request) *Evaluation {
	e, b := &Evaluation{Request: request, ledger: *l, policy: policy}, new(immutable.Batch)
	e.ledger.Update(b, policy, func(u *Update) {
		u.DeletePod(e.Pod)
		u.replaceReservation(e.Pod, nil)
	})
	e.Pins, e.Demands = slices.Clip(e.Pins), nil
	var open []Demand
	for _, d := range request.Demands {
		if !d.Inline {
			d.Pool = e.followClaim(d.Volume)
		}
		// A volume whose pool is known goes first, or another might take that pool.
		if d.Pool != "" {
			e.Demands = append(e.Demands, d)
		} else {
			open = append(open, d)
		}
		e.usesTopologies = e.usesTopologies || d.inTopology()
	}
	e.Demands = append(e.Demands, open...)
	e.ledger.Update(b, policy, func(u *Update) {
		for _, h := range e.Made {
			u.setCharge(h, nil)
		}
		for _, d := range e.Demands {
			u.setCharge(holderOf(e.Pod, d.Volume), nil)
		}
	})
	return e
}

// followClaim pins the pod to the node that a claim is headed for. It returns the
// volume's pool: its own, or else the one that another pod has reserved for it there.
func (e *Evaluation) followClaim(v volume.Volume) (pool string) {
	h := holderOf(e.Pod, v)
	pin := Pin{Claim: v.Name, Node: claims.SelectedNode(e.ledger.Claim(h.Key)), Cause: "is being provisioned on"}
	var r *volume.Reservation
	if e.ledger.Charge(h) != nil {
		r = e.ledger.reservation(h)
	}
	if r != nil && pin.Node == "" {
		pin.Node, pin.Cause = r.Node, "is reserved for another pod on"
	}
	if pin.Node != "" && !slices.Contains(e.Pins, pin) {
		e.Pins = append(e.Pins, pin)
	}
	if r == nil || r.Node != pin.Node || v.Pool != "" {
		return v.Pool
	}
	for _, held := range r.Volumes {
		v.Pool = held.Pool
		if v == held {
			return held.Pool
		}
	}
	return ""
}

// Counts reports whether a claim is taken into account without its volume: as one
// that the pod asks space for, or by its reservation or selected node.
func (e *Evaluation) Counts(claim types.NamespacedName) bool {
	h := Holder{ofClaim, claim}
	return e.ledger.Charge(h) != nil || slices.ContainsFunc(e.Demands, func(d Demand) bool { return holderOf(e.Pod, d.Volume) == h })
}

// WithYoung returns an evaluation in which these young volumes are charged too.
func (e *Evaluation) WithYoung(young []Charge) *Evaluation {
	byScope := map[scope][]*Charge{}
	var scopes []scope
	for i := range young {
		scopes = e.ledger.appendScopes(scopes[:0], e.policy, &young[i])
		for _, s := range scopes {
			byScope[s] = append(byScope[s], &young[i])
		}
	}
	next, b := *e, new(immutable.Batch)
	for s, charges := range byScope {
		next.ledger.inventories.edit(b, s, func(inv *contents) { inv.young = append(charges, inv.young...) })
	}
	return &next
}
