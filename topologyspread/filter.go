package topologyspread

import "github.com/schedpolicy/schedpolicy/internal/index/nodeset"

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts. The last two are in kube-scheduler's words.
const (
	ReasonFits         Reason = ""
	ReasonUnknownNode  Reason = "node(s) were not in the snapshot"
	ReasonMissingLabel Reason = "node(s) didn't match pod topology spread constraints (missing required label)"
	ReasonSkew         Reason = "node(s) didn't match pod topology spread constraints"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether preempting pods could make the node fit.
func (r Reason) Resolvable() bool { return r == ReasonSkew }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// Filter judges one node by the hard constraints, in order; the first to fail
// gives the reason. Taints and node affinity decide which nodes count, but
// refuse none: that is the work of other filters. Filter does not allocate.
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

// keepFeasible judges each domain once, for all its rows.
func (e *Evaluation) keepFeasible(rows nodeset.Rows) {
	for i := range e.hardCount {
		t := &e.tallies[i]
		t.column.Keep(rows, func(domain int32) bool { return t.filter(domain).Fits() })
	}
}

func (e *Evaluation) filterRow(row int32) Reason {
	for i := range e.hardCount {
		t := &e.tallies[i]
		if reason := t.filter(t.column.At(row)); !reason.Fits() {
			return reason
		}
	}
	return ReasonFits
}

func (t *tally) filter(domain int32) Reason {
	switch {
	case domain == nodeset.None:
		return ReasonMissingLabel
	case t.skew(domain) > t.maxSkew:
		return ReasonSkew
	default:
		return ReasonFits
	}
}

// skew is how far the domain would stand above the minimum with the pod
// in it.
func (t *tally) skew(domain int32) int {
	return t.perDomain.at(domain) + t.self - t.minimum()
}

// minimum is the count of the emptiest eligible domain. While minDomains are
// not reached, the domains still to come count as empty.
func (t *tally) minimum() int {
	if t.eligibleDomains < t.minDomains {
		return 0
	}
	return t.lowest
}
