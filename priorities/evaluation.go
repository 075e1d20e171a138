package priorities

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// An Evaluation is one pod's demand, compared with the free space of a snapshot.
type Evaluation struct {
	fit *placement.Evaluation

	spread, byFreeSpace bool
	// antiAffinity holds the weight of each of diskKinds.
	antiAffinity [len(diskKinds)]int64
	// indifferent is open-local's shortcut: its priorities say nothing about a pod
	// without volumes, unless anti-affinity is on.
	indifferent bool
	custom      bool
	priorities  []priority // by name
}

type priority struct {
	name  string
	score PrioritizeFunc
}

// Evaluate works out what the pod needs, and what is promised to others. The pod's
// own copy in the snapshot is not counted. An error means that no node can take the
// pod, and wraps [ErrInvalidPod], [ErrMissingObject] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	d, err := s.demandOf(pod)
	if err != nil {
		return nil, err
	}
	d.Mode = placement.Mode{Spread: options.Strategy.spreads(), Live: true}
	if d.needsSPDK || d.needsPlain && s.spdkNodes.Len() > 0 {
		d.Admit = func(node string) Reason { return s.matchSPDK(&d, node) }
	}
	e := &Evaluation{
		fit:         s.ledger.Evaluate(s.policy(), d.Request),
		spread:      d.Mode.Spread,
		byFreeSpace: options.ScoreByFreeSpace,
		indifferent: len(options.AntiAffinityWeights) == 0 && !slices.ContainsFunc(pod.Spec.Volumes, isStorage),
		custom:      options.PrioritizeFuncs != nil,
	}
	for i, kind := range diskKinds {
		e.antiAffinity[i] = options.AntiAffinityWeights[kind]
	}
	funcs := options.PrioritizeFuncs
	if funcs == nil {
		funcs = DefaultPrioritizeFuncs()
	}
	for _, name := range slices.Sorted(maps.Keys(funcs)) {
		e.priorities = append(e.priorities, priority{name, funcs[name]})
	}
	return e, nil
}

func isStorage(v v1.Volume) bool {
	return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.CSI != nil
}

// takenByClaim returns what a claim takes on its selected node. One that cannot be provisioned
// takes nothing. A bound one stands in for a volume that has not arrived, provided
// its status says that there is one of some capacity.
func (s *Snapshot) takenByClaim(claim *v1.PersistentVolumeClaim) []placement.Demand {
	var d demand
	boundToNothing := claims.Bound(claim) && claim.Status.Capacity.Storage().Sign() <= 0
	if boundToNothing || s.addClaim(&d, claim) != nil {
		return nil
	}
	return d.Demands
}

func (s *Snapshot) matchSPDK(d *demand, node string) Reason {
	switch spdk := s.spdkNodes.At(node); {
	case spdk && !d.needsPlain, !spdk && !d.needsSPDK:
		return ReasonFits
	case len(d.Demands) > 0 && !s.ledger.Reported(node):
		return ReasonNoReport
	default:
		return ReasonSPDKMismatch
	}
}

// HasFilter reports whether the pod has any volume for open-local to make. If not,
// every known node passes.
func (e *Evaluation) HasFilter() bool { return e.fit.HasFilter() }

// HasScore is false if the priorities are the default ones, anti-affinity is off,
// and the pod has no claim or CSI volume of any driver. Every node then scores 0.
func (e *Evaluation) HasScore() bool { return e.custom || !e.indifferent }

// Filter judges whether the node holds all of the pod's volumes together. It does
// not allocate, for a node of up to 128 pools.
func (e *Evaluation) Filter(node string) Reason { return e.fit.Filter(node) }

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string { return e.fit.Feasible() }

// Reserve returns the pool and size that the filter found for each volume on the
// node. Nothing is held until the result is given to [Snapshot.With]. It fails,
// with [ErrDoesNotFit], exactly where Filter refuses.
func (e *Evaluation) Reserve(node string) (*Reservation, error) { return e.fit.Reserve(node) }
