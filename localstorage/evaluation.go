package localstorage

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// An Evaluation is one pod's demand, set against the free space of a snapshot.
type Evaluation struct {
	fit       *placement.Evaluation
	groups    []groupDemand
	spread    bool
	unchecked []string
	// afterGrace returns the fit as it would be without young volumes. It is nil
	// if there are none.
	afterGrace func() *placement.Evaluation
}

// Evaluate works out what the pod needs, and what is promised to others. An error
// means that no node can take the pod, and wraps [ErrInvalidPod],
// [ErrMissingObject] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	d, err := s.demandOf(pod)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{fit: s.ledger.Evaluate(d.Request), spread: s.config.spreads(), unchecked: d.unchecked}
	if len(d.Volumes) == 0 {
		return e, nil
	}
	e.groups = groupDemands(e.fit.Demands)
	live := !options.Now.IsZero()
	if live && s.chargeYoung(e.fit, options) {
		e.afterGrace = func() *placement.Evaluation {
			fit := s.ledger.Evaluate(d.Request)
			s.chargeSelected(fit, live)
			return fit
		}
	}
	s.chargeSelected(e.fit, live)
	return e, nil
}

// HasFilter reports whether the pod needs space or is tied to a node. If not,
// every known node passes.
func (e *Evaluation) HasFilter() bool { return e.fit.HasFilter() }

// HasScore reports whether the pod needs space or is tied to a node. If not, every
// known node scores 50.
func (e *Evaluation) HasScore() bool { return e.fit.HasFilter() }

// Filter judges whether the node holds all of the pod's volumes together. It does
// not allocate, for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) Reason { return e.fit.Filter(node) }

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string { return e.fit.Feasible() }

// Reserve returns the pool and size that the filter found for each volume on the
// node. Nothing is held until the result is given to [Snapshot.With]. It fails,
// with [ErrDoesNotFit], exactly where Filter refuses.
func (e *Evaluation) Reserve(node string) (*Reservation, error) { return e.fit.Reserve(node) }
