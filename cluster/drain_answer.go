package cluster

// A DrainOutcome is how a drain ends.
type DrainOutcome string

// The outcomes. If the first two both apply, it is DrainBlocked.
const (
	// DrainBlocked means that some pod is never evicted.
	DrainBlocked DrainOutcome = "blocked"
	// DrainStrands means that some replacement finds no node, or cannot be created.
	DrainStrands DrainOutcome = "strands"
	// DrainCompletes means that every pod goes, and every replacement has a node.
	DrainCompletes DrainOutcome = "drains"
)

// A Move is what becomes of one pod in a drain.
type Move struct {
	Eviction
	Workload Workload `json:"workload"`
	// From is the pod's node.
	From string `json:"from"`
	// Wave is 1 for a pod that goes now, more for one that waits until replacements
	// are ready, and 0 for one that stays.
	Wave int `json:"wave,omitempty"`
	// WaitsFor is set if the pod stays only because another pod's replacement finds no node, so that
	// their budget allows no more evictions. It names that other pod.
	WaitsFor Key `json:"waitsFor,omitzero"`

	// A pod that is evicted has one of the next three fields set.

	// To is the node of the pod's replacement.
	To string `json:"to,omitempty"`
	// WhyPending is the [Placement.Summary] of a replacement that finds no node, or
	// says why none can be created.
	WhyPending string `json:"pending,omitempty"`
	// NotReplaced says why the pod gets no replacement.
	NotReplaced NotReplaced `json:"notReplaced,omitempty"`

	// Replacement names the replacement in the snapshot that results.
	Replacement Key `json:"replacement,omitzero"`
	// LostData names the emptyDir volumes that go with the pod.
	LostData []string `json:"lostData,omitempty"`
}

// A NotReplaced says why an evicted pod gets no replacement.
type NotReplaced string

// The reasons. Only the first two mean that running work is lost.
const (
	NoController    NotReplaced = "NoController"
	JobFails        NotReplaced = "JobFails"
	AlreadyFinished NotReplaced = "AlreadyFinished"
	AlreadyReplaced NotReplaced = "AlreadyReplaced"
	TiedToNode      NotReplaced = "TiedToNode"
	NotNeeded       NotReplaced = "NotNeeded"
)

// String returns the reason as a clause, such as "it has no controller".
func (n NotReplaced) String() string {
	switch n {
	case NoController:
		return "it has no controller"
	case JobFails:
		return "its Job has no retries left, and fails"
	case AlreadyFinished:
		return "it has finished"
	case AlreadyReplaced:
		return "it was terminating, so its controller has replaced it already"
	case TiedToNode:
		return "it belongs to its node"
	case NotNeeded:
		return "its controller wants no more pods"
	default:
		return string(n)
	}
}

// A Skipped is a pod that kubectl drain leaves in place.
type Skipped struct {
	Pod    Key    `json:"pod"`
	Node   string `json:"node"`
	Reason string `json:"reason"`
}
