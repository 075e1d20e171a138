package volume

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts.
const (
	ReasonFits        Reason = ""
	ReasonUnknownNode Reason = "node(s) were not in the snapshot"
	// ReasonPinnedElsewhere means that one of the pod's claims ties it to another node.
	ReasonPinnedElsewhere Reason = "node(s) were not the node that the pod's volumes are tied to"
	// ReasonNoReport means that the driver reports nothing for the node.
	ReasonNoReport Reason = "node(s) had no storage report"
	// ReasonNoSuchPool means that the node reports, but not the group asked for.
	ReasonNoSuchPool Reason = "node(s) did not have the requested storage pool"
	// ReasonTooSmall means that the pools are there, but do not hold the volumes.
	ReasonTooSmall Reason = "node(s) did not have enough free storage"
	// ReasonHeldByInlineVolumes means that the pools would hold the volumes, if it
	// were not for other pods' inline volumes.
	ReasonHeldByInlineVolumes Reason = "node(s) had their storage taken by other pods' inline volumes"
	// ReasonSPDKMismatch means that a volume asks for SPDK and the node has none, or
	// the other way round.
	ReasonSPDKMismatch Reason = "node(s) didn't match the volumes' SPDK setting"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether preemption could make the node fit. An inline volume goes
// with its pod, but a claim's volume outlives it.
func (r Reason) Resolvable() bool { return r == ReasonHeldByInlineVolumes }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }
