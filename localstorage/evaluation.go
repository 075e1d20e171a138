package localstorage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// An Evaluation is one pod's demand, compared with the free space of a snapshot.
type Evaluation struct {
	// usual holds on every node but those in exceptions, where Available volumes
	// serve some of the claims.
	usual      *variant
	exceptions map[string]*variant
	bindings   map[string][]binding
	spread     bool
}

// A variant is the evaluation of those of the pod's claims that need space on a node.
type variant struct {
	fit *placement.Evaluation
	// afterGrace is the fit without young volumes. It is nil if there are none.
	afterGrace *placement.Evaluation
	groups     []groupDemand
	// unchecked says, by claim, why no space is asked for.
	unchecked map[string]string
}

// Evaluate works out what the pod needs, and what is promised to others. An error
// means that no node can take the pod, and wraps [ErrInvalidPod],
// [ErrMissingObject] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	n, err := s.needsOf(pod)
	if err != nil {
		return nil, err
	}
	// A dump may leave volumes out. Its bound claims are then not all in flight.
	n.Mode.Live = !options.Now.IsZero() || s.ledger.HasVolumes()
	if options.Now.IsZero() && len(n.Demands) > 0 {
		// The real time is no earlier, so every volume that is young by a clock is young by this.
		options.Now = s.ages.newest()
	}
	bindings := s.bindingsByNode(n.bindable)
	return &Evaluation{
		bindings:   bindings,
		usual:      s.newVariant(n, options),
		exceptions: s.exceptions(n, bindings, options),
		spread:     cmp.Or(options.Strategy, s.config.Strategy).spreads(),
	}, nil
}

func (s *Snapshot) newVariant(n needs, options Options) *variant {
	v := &variant{fit: s.ledger.Evaluate(s.policy(), n.Request), unchecked: n.unchecked}
	v.groups = groupDemands(v.fit.Demands)
	if len(n.Demands) == 0 {
		return v
	}
	if young := s.youngCharges(v.fit, options); len(young) > 0 {
		v.afterGrace, v.fit = v.fit, v.fit.WithYoung(young)
	}
	return v
}

// exceptions makes one variant for each set of claims that is served on some node.
func (s *Snapshot) exceptions(n needs, bindings map[string][]binding, options Options) map[string]*variant {
	if len(bindings) == 0 {
		return nil
	}
	byNode, byClaims := make(map[string]*variant, len(bindings)), map[string]*variant{}
	for node, bound := range bindings {
		var served []string
		for _, b := range bound {
			served = append(served, b.claim)
		}
		key := strings.Join(served, "\x00")
		if byClaims[key] == nil {
			byClaims[key] = s.newVariant(n.without(served), options)
		}
		byNode[node] = byClaims[key]
	}
	return byNode
}

func (e *Evaluation) on(node string) *variant { return cmp.Or(e.exceptions[node], e.usual) }

// HasFilter reports whether the pod needs space or is tied to a node. If not,
// every known node passes.
func (e *Evaluation) HasFilter() bool { return e.usual.fit.HasFilter() }

// HasScore reports whether the pod needs space or is tied to a node. If not, every
// known node scores 50.
func (e *Evaluation) HasScore() bool { return e.HasFilter() }

// Filter judges whether the node holds all of the pod's volumes together. It does
// not allocate, for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) Reason { return e.on(node).fit.Filter(node) }

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	nodes := e.usual.fit.Feasible()
	if len(e.exceptions) == 0 {
		return nodes
	}
	nodes = slices.AppendSeq(nodes, maps.Keys(e.exceptions))
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(node string) bool { return !e.Filter(node).Fits() })
}

// Reserve returns the pool and size that each volume is expected to take on the
// node. Nothing is held until the result is given to [Snapshot.With]. It fails,
// with [ErrDoesNotFit], exactly where Filter refuses.
func (e *Evaluation) Reserve(node string) (*Reservation, error) {
	r, err := e.on(node).fit.Reserve(node)
	if err != nil {
		return nil, err
	}
	for _, b := range e.bindings[node] {
		r.Volumes = append(r.Volumes, Volume{Name: b.claim, Kind: KindAvailableVolume, Size: sizeOf(b.volume), Pool: b.volume.Name})
	}
	return r, nil
}
