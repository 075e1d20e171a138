package topologyspread

import (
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

func (e *Evaluation) scoreRows(candidates nodeset.Rows, scores []uint8) {
	w := takeWorkspace()
	defer workspaces.Put(w)
	rows, sums := e.scored(candidates), zeroed(&w.sums, len(scores))
	for i, weight := range e.weights(rows) {
		e.soft()[i].addTerms(sums, rows, weight, &w.counts)
	}
	lowest, highest := int64(math.MaxInt64), int64(0)
	for row := range rows.All() {
		sums[row] = math.Round(sums[row])
		lowest, highest = min(lowest, int64(sums[row])), max(highest, int64(sums[row]))
	}
	for row := range rows.All() {
		scores[row] = uint8(normalize(int64(sums[row]), lowest, highest))
	}
}

// addTerms adds the constraint's term to the sum of each row that has its key.
func (t *tally) addTerms(sums []float64, rows nodeset.Rows, weight float64, buffer *[]int32) {
	counts, length := &t.perDomain, t.domainCount()
	if t.byNode {
		counts, length = &t.perNode, len(sums)
	}
	pods, column, byNode := counts.flattened(length, buffer), t.column, t.byNode
	for row := range rows.All() {
		switch domain := column.At(row); {
		case domain == nodeset.None:
		case byNode:
			sums[row] += t.termOf(int(pods[row]), weight)
		default:
			sums[row] += t.termOf(int(pods[domain]), weight)
		}
	}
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
func (t *tally) term(row int32, weight float64) float64 { return t.termOf(t.podsInDomain(row), weight) }

func (t *tally) termOf(pods int, weight float64) float64 {
	// The conversion forbids a fused multiply-add, so that all CPUs agree.
	return float64(float64(pods)*weight) + float64(t.maxSkew-1)
}

// podsInDomain is the count that the constraint holds against a node.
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
		weights[i] = math.Log(float64(soft[i].distinctDomains(rows) + 2))
	}
	return weights
}

func (t *tally) distinctDomains(rows nodeset.Rows) int {
	if t.byNode {
		return rows.Len()
	}
	seen, distinct := make([]bool, t.domainCount()), 0
	for row := range rows.All() {
		if domain := t.domainOf(row); !seen[domain] {
			seen[domain] = true
			distinct++
		}
		if distinct == t.column.Size() && t.column.Len() == len(t.obstacles) {
			break // Every node has the key, and each of its values has been seen.
		}
	}
	return distinct
}

// scored returns the candidates that have the key of every soft constraint.
func (e *Evaluation) scored(candidates nodeset.Rows) nodeset.Rows {
	mayLackKey := func(t tally) bool { return !t.keyOptional && t.column.Len() < e.nodes.Len() }
	if !slices.ContainsFunc(e.soft(), mayLackKey) {
		return candidates
	}
	rows, obstacles := slices.Clone(candidates), e.soft()[0].obstacles
	for row := range rows.All() {
		if obstacles[row]&lacksSoftKey != 0 {
			rows.Remove(row)
		}
	}
	return rows
}
