package topologyspread

import (
	"cmp"
	"math"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

const maxScore = 100

// Score rates the nodes by the soft constraints, in the order given, from 0 to
// 100; the emptier a node's domains, the higher. A node that is unknown, or
// lacks the key of a soft constraint, scores 0. Score does not filter, and its scores
// are relative to the list. So pass the nodes that passed every filter, all at once.
func (e *Evaluation) Score(nodes []string) []int64 {
	if !e.HasScore() {
		return make([]int64, len(nodes))
	}
	return byrow.ScoreNames(e.nodes, nodes, e.scoreRows)
}

// scoreRows works out the penalty of one row for all that are sure to have the same.
func (e *Evaluation) scoreRows(candidates nodeset.Rows, scores []uint8) {
	rows := e.scored(candidates)
	weights := e.weights(rows)
	alike, column := e.alikeWithinDomains(rows)
	samples := e.nodes.OnePerDomain(alike, column)
	judged := slices.Clone(rows)
	judged.Subtract(alike)
	judged.Unite(samples)

	w := takeWorkspace(len(scores))
	defer workspaces.Put(w)
	lowest, highest := int64(math.MaxInt64), int64(0)
	for row := range judged.All() {
		w.penalties[row] = e.penalty(row, weights)
		lowest, highest = min(lowest, w.penalties[row]), max(highest, w.penalties[row])
	}
	score := func(rows nodeset.Rows) {
		for row := range rows.All() {
			scores[row] = uint8(normalize(w.penalties[row], lowest, highest))
		}
	}
	score(samples)
	column.Broadcast(scores, samples)
	score(judged)

	if rows.Len() < candidates.Len() {
		for row := range candidates.All() {
			if !rows.Has(row) {
				scores[row] = 0
			}
		}
	}
}

// alikeWithinDomains returns those of the rows whose penalty depends only on their domain
// in one column. Under the default constraints, these are the nodes without a pod of the
// workload, and the column is the zone.
func (e *Evaluation) alikeWithinDomains(rows nodeset.Rows) (alike nodeset.Rows, column *nodeset.Column) {
	alike = slices.Clone(rows)
	for _, t := range e.soft() {
		switch {
		case t.byNode:
			alike.Intersect(e.nodes.Labelled(t.column))
			for row := range t.perNode.All() {
				alike.Remove(row)
			}
		case column == nil:
			column = t.column
		default:
			clear(alike)
		}
	}
	return alike, cmp.Or(column, new(nodeset.Column))
}

// normalize gives the lowest penalty 100, and the rest less in proportion.
func normalize(penalty, lowest, highest int64) int64 {
	if penalty == lowest {
		return maxScore
	}
	return maxScore * (highest + lowest - penalty) / highest
}

// penalty is kube-scheduler's raw score: the sum of the constraints' terms.
func (e *Evaluation) penalty(row int32, weights []float64) int64 {
	soft, sum := e.soft(), 0.0
	for i := range soft {
		if t := &soft[i]; t.hasKey(row) {
			sum += t.term(row, weights[i])
		}
	}
	return int64(math.Round(sum))
}

// term is the constraint's part of a node's penalty: pods × weight + maxSkew − 1. A
// larger maxSkew raises all nodes alike, so their differences shrink once normalized.
func (t *tally) term(row int32, weight float64) float64 {
	// The conversion forbids a fused multiply-add, so that all CPUs agree.
	return float64(float64(t.podsInDomain(row))*weight) + float64(t.maxSkew-1)
}

// podsInDomain is the count that goes into a node's penalty for the constraint.
func (t *tally) podsInDomain(row int32) int {
	if t.byNode {
		return t.perNode.at(row)
	}
	return t.perDomain.at(t.domainOf(row))
}

// weights gives each soft constraint ln(2 + the domains among the candidates):
// the finer the topology, the more one pod weighs.
func (e *Evaluation) weights(rows nodeset.Rows) []float64 {
	soft := e.soft()
	weights := make([]float64, len(soft))
	for i := range soft {
		weights[i] = math.Log(float64(e.distinctDomains(&soft[i], rows) + 2))
	}
	return weights
}

func (e *Evaluation) distinctDomains(t *tally, rows nodeset.Rows) int {
	if t.byNode {
		return rows.Len()
	}
	labelled, unlabelled := 0, 0
	for row := range e.nodes.OnePerDomain(rows, t.column).All() {
		if t.domainOf(row) == t.unlabelled {
			unlabelled = 1 // A missing label and an empty one are one domain.
		} else {
			labelled++
		}
	}
	return labelled + unlabelled
}

// scored returns the candidates that have the key of every soft constraint.
func (e *Evaluation) scored(candidates nodeset.Rows) nodeset.Rows {
	return candidates.Common(e.withSoftKeys)
}
