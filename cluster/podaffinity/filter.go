package podaffinity

import (
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts, in the order of the checks. The last three are in kube-scheduler's words.
const (
	ReasonFits                 Reason = ""
	ReasonUnknownNode          Reason = "node(s) were not in the snapshot"
	ReasonAffinity             Reason = "node(s) didn't match pod affinity rules"
	ReasonAntiAffinity         Reason = "node(s) didn't match pod anti-affinity rules"
	ReasonExistingAntiAffinity Reason = "node(s) didn't satisfy existing pods anti-affinity rules"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether preempting pods could make the node fit.
func (r Reason) Resolvable() bool { return r == ReasonAntiAffinity || r == ReasonExistingAntiAffinity }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// Filter judges one node by the pod's required terms, and by the required
// anti-affinity of the placed pods. It does not allocate.
func (e *Evaluation) Filter(node string) Reason {
	row := e.nodes.Row(node)
	if row == nodeset.None {
		return ReasonUnknownNode
	}
	return e.filterRow(row)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	rows := e.nodes.All()
	e.keepFeasible(rows)
	return e.nodes.Names(rows)
}

// keepFeasible is filterRow for many rows. It starts from the domains that have pods.
func (e *Evaluation) keepFeasible(rows nodeset.Rows) {
	hasPods := func(sum int64) bool { return sum > 0 }
	for _, t := range e.tallies[requiredAffinity] {
		if e.isFirst() {
			rows.Intersect(e.nodes.Labelled(t.column))
		} else {
			rows.Intersect(t.rowsWhere(rows, hasPods))
		}
	}
	for _, repelling := range []effect{requiredAntiAffinity, existingAntiAffinity} {
		for _, t := range e.tallies[repelling] {
			rows.Subtract(t.rowsWhere(rows, hasPods))
		}
	}
}

func (e *Evaluation) filterRow(row int32) Reason {
	switch {
	case len(e.required) > 0 && e.unmetAffinity(row) != nil:
		return ReasonAffinity
	case anyAround(e.tallies[requiredAntiAffinity], row):
		return ReasonAntiAffinity
	case anyAround(e.tallies[existingAntiAffinity], row):
		return ReasonExistingAntiAffinity
	default:
		return ReasonFits
	}
}

// unmetAffinity returns the tally of a key that the node lacks, or in whose domain
// there is no pod to be near to. If there is none, it returns nil.
func (e *Evaluation) unmetAffinity(row int32) *tally {
	for i := range e.tallies[requiredAffinity] {
		t := &e.tallies[requiredAffinity][i]
		lacksKey, lacksPod := t.column.At(row) == nodeset.None, t.at(row) <= 0 && !e.isFirst()
		if lacksKey || lacksPod {
			return t
		}
	}
	return nil
}

// isFirst reports whether the pod is the first of a group that wants to be
// together. It may then go anywhere, or the group could never start.
func (e *Evaluation) isFirst() bool { return e.selectsItself && !anyPods(e.tallies[requiredAffinity]) }

func anyAround(tallies []tally, row int32) bool {
	for i := range tallies {
		if tallies[i].at(row) > 0 {
			return true
		}
	}
	return false
}
