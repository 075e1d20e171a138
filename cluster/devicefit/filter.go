package devicefit

import (
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts, in the order of the checks. All but the first two and the last two
// are in kube-scheduler's words.
const (
	ReasonFits        Reason = ""
	ReasonUnknownNode Reason = byrow.UnknownNode

	// ReasonLeftoverClaim: an earlier attempt left a claim for the pod's extended resources.
	ReasonLeftoverClaim Reason = "cannot schedule extended resource claim"
	// ReasonNoResource: neither a class nor the node has one of the pod's extended resources.
	ReasonNoResource Reason = "cannot fit resource"
	// ReasonNoDevices: the claims cannot be allocated together.
	ReasonNoDevices Reason = "cannot allocate all claims"
	// ReasonInvalidPool is the same on a node that sees an invalid pool.
	ReasonInvalidPool Reason = "invalid resource pools were encountered"
	// ReasonClaimUnavailable: a claim has devices that the node cannot use, or that did not become ready.
	ReasonClaimUnavailable Reason = "resourceclaim not available on the node"

	// ReasonError: the search met an error, such as a selector that fails. If the node has
	// passed the earlier filters, kube-scheduler ends the attempt, and the pod gets no node
	// at all. [Explanation.Message] has the error.
	ReasonError Reason = "node(s) failed with an error while allocating devices"
	// ReasonUndecided: the search passed [MaxWork], so it is not known whether the node fits.
	ReasonUndecided Reason = "node(s) had too many combinations of devices to try"
)

// MaxWork is how many times the search on one node may check a device.
const MaxWork = allocator.MaxWork

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable is always false: kube-scheduler never preempts a pod for its devices.
func (r Reason) Resolvable() bool { return false }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// Filter judges one node; the first check to fail gives the reason. It allocates only
// when it sees a pool or a selector for the first time, or when the search is hard.
func (e *Evaluation) Filter(node string) Reason {
	row := e.nodes.Row(node)
	if row == nodeset.None {
		return ReasonUnknownNode
	}
	return e.filterRow(row)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	return e.nodes.NamesWhere(func(row int32) bool { return e.filterRow(row).Fits() })
}

func (e *Evaluation) filterRow(row int32) Reason {
	switch {
	case e.leftover != nil:
		return ReasonLeftoverClaim
	case e.missingResource(row) != "":
		return ReasonNoResource
	}
	switch status, _ := e.search(row); status {
	case allocator.NoSolution:
		return ReasonNoDevices
	case allocator.InvalidPool:
		return ReasonInvalidPool
	case allocator.Failed:
		return ReasonError
	case allocator.GaveUp:
		return ReasonUndecided
	default:
	}
	for i := range e.allocated {
		if !e.allocated[i].availableOn(row) {
			return ReasonClaimUnavailable
		}
	}
	return ReasonFits
}

// search runs the allocator on a row once. An outcome is packed as score, 1 and status,
// with the last two in a byte each, so it is never 0.
func (e *Evaluation) search(row int32) (allocator.Status, int64) {
	if e.fullDemand == nil {
		return allocator.Solved, 0
	}
	if outcome := e.outcomes[row].Load(); outcome != 0 {
		return allocator.Status(outcome), int64(outcome >> 16)
	}
	status, score := allocator.Solved, int64(0)
	if d := e.demandOn(row); len(d.claims) > 0 && !e.lacksCEL(d) {
		status, score = d.Judge(e.finder, row)
	}
	e.outcomes[row].Store(uint32(score)<<16 | 1<<8 | uint32(status))
	return status, score
}

// message returns kube-scheduler's words for a verdict.
func (e *Evaluation) message(reason Reason, row int32) string {
	if reason == ReasonError {
		return e.demandOn(row).Err(e.finder, row).Error()
	}
	return string(reason)
}
