package cluster

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// Decide filters every node for the pod, in kube-scheduler's order, and scores
// those that pass. The pod's own copy in the snapshot is not counted. A pod whose
// spec.nodeName is set fits that node at most, so clear it to ask where else the
// pod could go. A manifest is first admitted, as by [Snapshot.Admit].
//
// A pod that no node can take, as for a missing claim, gets a decision too. An
// error is the context's or a joined policy's, or wraps [ErrInvalidPod] or
// [ErrInvalidOptions].
func (s *Snapshot) Decide(ctx context.Context, pod *v1.Pod, options Options) (*Decision, error) {
	q, err := s.ask(ctx, pod, options)
	if err != nil {
		return nil, err
	}
	return q.decide()
}

func (q *question) decide() (*Decision, error) {
	d := &Decision{question: q, chain: q.newChain(q.parts())}
	d.chooseCandidates()
	d.filter()
	if err := q.err(); err != nil {
		return nil, err
	}
	d.score()
	if err := q.err(); err != nil {
		return nil, err
	}
	return d, nil
}

func (s *Snapshot) ask(ctx context.Context, pod *v1.Pod, options Options) (*question, error) {
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	profile, _ := options.profileOf(pod)
	if err := profile.validate(); err != nil {
		return nil, asInvalidOptions(err)
	}
	for _, name := range options.Policies {
		if !slices.ContainsFunc(plugins, func(p plugin) bool { return p.policy == name }) && !s.hasJoined(name) {
			return nil, fmt.Errorf("%w: there is no policy %q", ErrInvalidOptions, name)
		}
	}
	q := &question{ctx: ctx, nodes: &s.index.Nodes, options: options, plan: newPlan(profile, options.Policies)}
	pod, q.inadmissible = s.admitPod(pod)
	q.snapshot = s.withEphemeralClaims(pod)
	q.pod, q.gaps = q.snapshot.withoutUnforeseeableVolumes(pod)
	q.gaps = append(q.gaps, s.admissionGaps(pod)...)
	return q, ctx.Err()
}

func (d *Decision) chooseCandidates() {
	q := d.question
	if q.options.Nodes == nil {
		d.candidates = q.nodes.All()
		return
	}
	rows, unknown := q.nodes.Rows(q.options.Nodes), map[string]bool{}
	for i, row := range rows {
		if row == nodeset.None {
			unknown[q.options.Nodes[i]] = true
		}
	}
	d.candidates, d.unknown = q.nodes.SetOf(rows), len(unknown)
}

// filter sweeps one plugin at a time over the rows that are left.
func (d *Decision) filter() {
	q := d.question
	if d.rejecting() != nil {
		d.feasible = q.nodes.NoRows()
		return
	}
	d.feasible = slices.Clone(d.candidates)
	for _, f := range d.chain.filters {
		q.previous.applyFilter(f.Filter, d.feasible)
		if f.Local {
			d.passedLocal = append(d.passedLocal, passed{f.Filter, slices.Clone(d.feasible)})
		}
	}
	// A node must fit both with its nominees and without, since they may never come.
	d.nominees = q.nominees()
	for row := range d.nominees {
		if d.feasible.Has(row) && new(d.withNominees(row)).firstRefusing(row) != nil {
			d.feasible.Remove(row)
		}
	}
}

// rejecting returns the first part to say that no node can take the pod, or nil.
func (d *Decision) rejecting() (first *part) {
	rank := func(p *part) int { return slices.Index(d.question.plan.preFilters, p.rejection().Plugin) }
	for i := range d.chain.parts {
		if p := &d.chain.parts[i]; p.err != nil && (first == nil || rank(p) < rank(first)) {
			first = p
		}
	}
	return first
}

func (d *Decision) withNominees(row int32) chain {
	return d.question.after(d.chain, &move{node: d.question.nodes.Name(row), arriving: d.nominees[row]})
}

// A column is one plugin's scores, by row.
type column struct {
	plugin string
	part   int
	weight int64
	local  bool // see byrow.Scorer
	scores []uint8
}

func (d *Decision) score() {
	if d.feasible.Len() == 0 {
		return
	}
	q := d.question
	for i, p := range d.chain.parts {
		for _, scorer := range p.Scorers {
			if weight := q.plan.weight(scorer.Plugin); weight > 0 {
				scores, rows := q.previous.scoresOf(scorer.Plugin, d.feasible, q.nodes.Size())
				scorer.Score(rows, scores)
				d.columns = append(d.columns, column{scorer.Plugin, i, weight, scorer.Local, scores})
			}
		}
	}
}

func (d *Decision) total(row int32) (total int64) {
	for i := range d.columns {
		total += d.columns[i].weight * int64(d.columns[i].scores[row])
	}
	return total
}

// nominatedRow returns the row of the node that the pod is nominated to, or None.
func (q *question) nominatedRow() int32 {
	if name := q.pod.Status.NominatedNodeName; name != "" {
		return q.nodes.Row(name)
	}
	return nodeset.None
}

// bestRow returns None if no row is feasible.
func (d *Decision) bestRow() int32 {
	nodes := d.question.nodes
	if row := d.question.nominatedRow(); d.feasible.Has(row) {
		return row
	}
	// Summing a column at a time, over a block of rows, is much quicker than row by row.
	const block = 512
	var totals [block]int64
	tied, highest := nodes.NoRows(), int64(-1)
	for first := 0; first < nodes.Size(); first += block {
		sums := totals[:min(block, nodes.Size()-first)]
		d.sumColumns(sums, first)
		for i, total := range sums {
			if row := int32(first + i); total >= highest && d.feasible.Has(row) {
				if total > highest {
					clear(tied)
				}
				tied.Add(row)
				highest = total
			}
		}
	}
	for row := range nodes.ByName() {
		if tied.Has(row) {
			return row
		}
	}
	return nodeset.None
}

// sumColumns writes the totals of the rows from the first on.
func (d *Decision) sumColumns(totals []int64, first int) {
	clear(totals)
	for _, c := range d.columns {
		for i, score := range c.scores[first:][:len(totals)] {
			totals[i] += c.weight * int64(score)
		}
	}
}
