package topologyspread

import (
	"math"

	"github.com/schedpolicy/schedpolicy/internal/nodeset"
)

const maxScore = 100

// Score rates the nodes by the soft constraints, in the order given, from 0 to
// 100; the emptier a node's domains, the higher. A node that is unknown, or
// lacks the key of a soft constraint, scores 0. Scores are relative to the
// list, so pass all the candidates at once.
func (e *Evaluation) Score(nodes []string) []int64 {
	scores := make([]int64, len(nodes))
	if !e.HasScore() {
		return scores
	}
	rows := e.scoredRows(nodes)
	weights := e.weights(rows)
	lowest, highest := int64(math.MaxInt64), int64(0)
	for i, row := range rows {
		if row != nodeset.None {
			scores[i] = e.penalty(row, weights)
			lowest, highest = min(lowest, scores[i]), max(highest, scores[i])
		}
	}
	for i, row := range rows {
		if row != nodeset.None {
			scores[i] = normalize(scores[i], lowest, highest)
		}
	}
	return scores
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

// term grows with the pods in the node's domain. Adding maxSkew to every node
// alike makes the differences between them matter less.
func (t *tally) term(row int32, weight float64) float64 {
	// The conversion forbids a fused multiply-add, so that all CPUs agree.
	return float64(float64(t.podsAround(row))*weight) + float64(t.maxSkew-1)
}

// podsAround is the count that the constraint holds against a node.
func (t *tally) podsAround(row int32) int {
	if t.byNode {
		return t.perNode.at(row)
	}
	return t.perDomain.at(t.domainOf(row))
}

// weights gives each soft constraint ln(2 + the domains among the candidates):
// the finer the topology, the more one pod weighs.
func (e *Evaluation) weights(rows []int32) []float64 {
	soft := e.soft()
	weights := make([]float64, len(soft))
	for i := range soft {
		weights[i] = math.Log(float64(soft[i].distinctDomains(rows) + 2))
	}
	return weights
}

func (t *tally) distinctDomains(rows []int32) int {
	seen, distinct := make([]bool, len(t.obstacles)+1), 0
	for _, row := range rows {
		if row == nodeset.None {
			continue
		}
		domain := row
		if !t.byNode {
			domain = t.domainOf(row)
		}
		if !seen[domain] {
			seen[domain] = true
			distinct++
		}
	}
	return distinct
}

// scoredRows returns each node's row, or None if the node is not scored.
func (e *Evaluation) scoredRows(nodes []string) []int32 {
	rows, obstacles := e.nodes.Rows(nodes), e.soft()[0].obstacles
	for i, row := range rows {
		if row != nodeset.None && obstacles[row]&lacksSoftKey != 0 {
			rows[i] = nodeset.None
		}
	}
	return rows
}
