package devicefit

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
)

// An Evaluation is one pod's claims, compared with the devices of a snapshot. It has no
// WithPod or WithoutPod: devices belong to claims, so preempting a pod frees none.
type Evaluation struct {
	rowAccess
	pod      *v1.Pod
	options  Options
	snapshot *Snapshot
	nodes    *nodeset.Table
	finder   *inventory.Finder

	allocated []allocatedClaim
	pending   []*resourcev1.ResourceClaim
	backed    []backedResource
	// unbacked are the pod's other extended resources.
	unbacked []v1.ResourceName
	// leftover is the claim for extended resources that an earlier attempt made, or nil.
	leftover  *resourcev1.ResourceClaim
	unchecked []string

	// fullDemand is for a node that has none of the backed resources itself. It is nil
	// if there is nothing to allocate.
	fullDemand *demand
	mutex      sync.Mutex
	demands    map[string]*demand
	// outcomes has, by row, each outcome that has been asked for.
	outcomes []atomic.Uint32
}

type rowAccess = byrow.Access[Evaluation]

// celImport is the package that lets this one run selectors.
const celImport = "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"

// Evaluate looks up the pod's claims. Nodes are searched later, as they are asked about.
// If the snapshot has the pod on a node, the devices that only it uses count as free.
//
// An error means that no node can take the pod. It wraps [ErrMissingObject],
// [ErrClaimNotUsable], [ErrInvalidPod] or [ErrInvalidOptions], and for the first two
// starts in kube-scheduler's words.
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	index := core.Of(s)
	if s.claims.Len() > 0 {
		if own := index.OwnCopy(pod, podindex.Placed); own.Pod != nil {
			s = s.after(s.unreserve(own.Pod, isForExtendedResources))
		}
	}
	e := &Evaluation{rowAccess: byrow.Through((*Evaluation).plugins), pod: pod, options: options, snapshot: s, nodes: &index.Nodes}
	if len(pod.Spec.ResourceClaims) > 0 && s.devices.Slices()+s.claims.Len()+s.templates.Len() == 0 {
		e.unchecked = []string{"the pod's devices, as there are no ResourceSlices, ResourceClaims or ResourceClaimTemplates"}
		return e, nil
	}
	if err := e.findClaims(); err != nil {
		return nil, err
	}
	if len(e.pending) > 0 && s.lacksDrivers() {
		e.pending, e.allocated, e.unchecked = nil, nil, []string{"the pod's devices, as there are no DeviceClasses or ResourceSlices"}
		return e, nil
	}
	e.findExtendedResources()
	if len(e.pending)+len(e.backed) > 0 {
		e.fullDemand, e.demands = e.newDemand(e.backed), map[string]*demand{}
		e.finder, e.outcomes = s.devices.On(e.nodes), make([]atomic.Uint32, e.nodes.Size())
		if e.lacksCEL(e.fullDemand) {
			e.unchecked = append(e.unchecked, fmt.Sprintf("the pod's devices, as their selectors need the import _ %q", celImport))
		}
	}
	return e, nil
}

func (e *Evaluation) lacksCEL(d *demand) bool { return expression.Compile == nil && d.HasSelectors() }

// HasFilter reports whether the pod has a claim, or an extended resource that a class
// provides. If not, every known node passes.
func (e *Evaluation) HasFilter() bool { return e.fullDemand != nil || len(e.allocated) > 0 }

// HasScore reports whether the pod has a prioritized list, and something to allocate.
// If not, every node scores 0.
func (e *Evaluation) HasScore() bool {
	hasList := func(claim *resourcev1.ResourceClaim) bool {
		return slices.ContainsFunc(claim.Spec.Devices.Requests, func(r resourcev1.DeviceRequest) bool { return len(r.FirstAvailable) > 0 })
	}
	return e.fullDemand != nil && (slices.ContainsFunc(e.pending, hasList) || e.allocatedScore() > 0)
}

// Unallocated names the pod's claims that have no devices yet.
func (e *Evaluation) Unallocated() (names []string) {
	for _, claim := range e.pending {
		names = append(names, claim.Name)
	}
	return names
}

// NotChecked says what could not be checked for this pod, such as selectors in a
// program without package cel. The filter lets a node pass on these points.
func (e *Evaluation) NotChecked() []string { return slices.Clone(e.unchecked) }

// miss takes a node for full if other claims hold devices that the pod could use. Of the
// rest, one with devices of the right class is nearer.
func (e *Evaluation) miss(row int32) byrow.Miss {
	isHeld := func(d Drop) bool { return d.Cause == CauseHeld || d.Cause == CauseCounter }
	miss := byrow.Miss{Kind: byrow.Unsuited, By: 2}
	if e.filterRow(row) != ReasonNoDevices {
		return miss
	}
	for _, s := range e.shortfalls(row) {
		if s.Found > 0 || slices.ContainsFunc(s.Dropped, isHeld) {
			return byrow.Miss{Kind: byrow.Full, By: 1 - float64(s.Found)/float64(max(s.Wanted, s.Found)+1)}
		}
		if slices.ContainsFunc(s.Dropped, func(d Drop) bool { return d.Cause != CauseClass }) {
			miss.By = 1
		}
	}
	return miss
}

func (e *Evaluation) plugins() (p byrow.Plugins) {
	if !e.HasFilter() {
		return p
	}
	p.Filters = []byrow.Filter{{
		Plugin:    byrow.DynamicResources,
		Passes:    func(row int32) bool { return e.filterRow(row).Fits() },
		Refusal:   func(row int32) ([]string, bool) { return []string{e.message(e.filterRow(row), row)}, false },
		Fails:     func(row int32) bool { return e.filterRow(row) == ReasonError },
		Undecided: func(row int32) bool { return e.filterRow(row) == ReasonUndecided },
		Miss:      e.miss,
	}}
	if e.HasScore() {
		p.Scorers = []byrow.Scorer{{Plugin: byrow.DynamicResources, Score: e.scoreRows}}
	}
	return p
}
