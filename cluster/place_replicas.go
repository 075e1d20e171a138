package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A lastDecision is the previous pod's. Replicas come in runs, and what was worked
// out for one holds for the next, except on the node that the first went to.
type lastDecision struct {
	*Decision
	// pod is the pod as it was queued.
	pod *v1.Pod
	// placed is the pod on its node. If it found none, summary and onNewNode say why.
	placed    *v1.Pod
	summary   string
	onNewNode map[string]string
}

// failedAlike reports whether the last pod found no node, and this one cannot either.
func (l *lastDecision) failedAlike(s *Snapshot, pod *v1.Pod) bool {
	return l.summary != "" && s.Alike(l.pod, pod)
}

// decide gives the same decision as [Snapshot.Decide], with less work for a replica.
func (p *placer) decide(pod *v1.Pod) (*Decision, error) {
	q, err := p.snapshot.ask(p.ctx, pod, p.options)
	if err != nil {
		return nil, err
	}
	similarity := p.last.similarityTo(pod)
	if similarity != unlike {
		q.previous = p.last.carriedOver(similarity)
	}
	d, err := q.decide()
	if err != nil {
		return nil, err
	}
	if similarity != interchangeable {
		p.notChecked = appendNew(p.notChecked, d.NotChecked()...)
	}
	p.last = lastDecision{Decision: d, pod: pod}
	return d, nil
}

func (l *lastDecision) similarityTo(pod *v1.Pod) similarity {
	if l.placed == nil {
		return unlike
	}
	// The last pod has a node by now, and is compared as it was before.
	return l.question.snapshot.compare(l.pod, pod)
}

// A carryOver is what a decision may take from the one before it.
type carryOver struct {
	// parts, by policy, have counted in the previous pod.
	parts map[string]part
	// columns are the previous scores. The local ones still hold for the rows in
	// scored, and the others only lend their arrays.
	columns []column
	scored  nodeset.Rows
	// passed is the same for filters.
	passed []passed
}

// A passed is the rows that were left after a filter.
type passed struct {
	filter *byrow.Filter
	rows   nodeset.Rows
}

// carriedOver uses up the decision, which no caller has seen.
func (l *lastDecision) carriedOver(similarity similarity) carryOver {
	node := l.placed.Spec.NodeName
	c := carryOver{parts: map[string]part{}, columns: l.columns, scored: l.feasible, passed: l.passedLocal}
	c.scored.Remove(l.question.nodes.Row(node))
	for _, p := range c.passed {
		p.rows.Remove(l.question.nodes.Row(node))
	}
	for _, p := range l.chain.parts {
		// The last pod's claims have been bound, which its own evaluation cannot follow.
		if similarity == interchangeable && p.withReplica != nil && p.policy != PolicyVolumeFit {
			c.parts[p.policy] = p.withReplica(l.placed, node)
		}
	}
	return c
}

// applyFilter removes the rows that do not pass the filter.
func (c *carryOver) applyFilter(f *byrow.Filter, rows nodeset.Rows) {
	i := slices.IndexFunc(c.passed, func(p passed) bool { return p.filter.Plugin == f.Plugin && p.filter.Early == f.Early })
	if i < 0 || !f.Local {
		rows.Keep(f.Passes)
		return
	}
	known := slices.Clone(rows)
	known.Intersect(c.passed[i].rows)
	rows.Subtract(known)
	rows.Keep(f.Passes)
	rows.Unite(known)
}

// scoresOf returns a plugin's scores by row, and the rows that are yet to be scored.
func (c *carryOver) scoresOf(plugin string, feasible nodeset.Rows, size int) (scores []uint8, unscored nodeset.Rows) {
	for _, column := range c.columns {
		switch {
		case column.plugin != plugin:
		case column.local:
			unscored = slices.Clone(feasible)
			unscored.Subtract(c.scored)
			return column.scores, unscored
		default:
			clear(column.scores)
			return column.scores, feasible
		}
	}
	return make([]uint8, size), feasible
}
