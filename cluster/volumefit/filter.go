package volumefit

import (
	"fmt"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts, in the order of the checks. They are in kube-scheduler's words,
// except where it names a driver or a claim: see [Explanation.Messages].
const (
	ReasonFits        Reason = ""
	ReasonUnknownNode Reason = byrow.UnknownNode

	ReasonDiskInUse  Reason = "node(s) had no available disk"
	ReasonClaimInUse Reason = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"

	// ReasonClaimMissing is given only with VolumeBinding off. Otherwise a missing
	// claim is an error.
	ReasonClaimMissing   Reason = "node(s) could not count the volume of a missing claim"
	ReasonNoDriver       Reason = "node(s) did not have the volumes' CSI driver"
	ReasonTooManyVolumes Reason = "node(s) exceed max volume count"

	ReasonVolumeAffinity Reason = "node(s) didn't match PersistentVolume's node affinity"
	ReasonVolumeMissing  Reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
	ReasonNoVolume       Reason = "node(s) didn't find available persistent volumes to bind"
	ReasonNoSpace        Reason = "node(s) did not have enough free storage"

	ReasonVolumeZone Reason = "node(s) had no available volume zone"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether kube-scheduler would try preempting pods to make the node
// fit.
//
// That is so for [ReasonDiskInUse], [ReasonClaimInUse], [ReasonNoDriver] and
// [ReasonTooManyVolumes].
func (r Reason) Resolvable() bool {
	return r == ReasonDiskInUse || r == ReasonClaimInUse || r == ReasonNoDriver || r == ReasonTooManyVolumes
}

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// Filter judges one node; the first check to fail gives the reason. It allocates
// only for a node that is near a limit on attached volumes, or for a pod with
// more than eight unbound claims.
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
	for _, filter := range [...]func(*Evaluation, int32) Reason{
		(*Evaluation).filterRestrictions, (*Evaluation).filterLimits, (*Evaluation).filterBinding, (*Evaluation).filterZones,
	} {
		if reason := filter(e, row); !reason.Fits() {
			return reason
		}
	}
	return ReasonFits
}

// messages returns kube-scheduler's words for a verdict.
func (e *Evaluation) messages(reason Reason, row int32) []string {
	switch reason {
	case ReasonFits:
		return nil
	case ReasonClaimMissing:
		return []string{fmt.Sprintf("looking up PVC %s/%s: persistentvolumeclaim %q not found", e.pod.Namespace, e.missingClaim, e.missingClaim)}
	case ReasonNoDriver:
		return []string{e.missingDriver(row).name + " CSI driver is not installed on the node"}
	case ReasonVolumeAffinity, ReasonVolumeMissing:
		// VolumeBinding reports on the unbound claims as well.
		if other, _ := e.checkUnbound(row); !other.Fits() {
			return []string{string(reason), string(other)}
		}
	}
	return []string{string(reason)}
}
