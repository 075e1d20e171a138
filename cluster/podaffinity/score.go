package podaffinity

import (
	"math"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// Score rates the nodes in the order given: 0 for the lowest sum of weights
// around a node, 100 for the highest, and 0 for all if they are equal. An unknown
// node scores 0. Scores are relative to the list, so pass the nodes that fit, all
// at once.
func (e *Evaluation) Score(nodes []string) []int64 {
	return byrow.ScoreNames(e.nodes, nodes, e.scoreRows)
}

func (e *Evaluation) scoreRows(rows nodeset.Rows, scores []uint8) {
	// Most rows are far from every pod that counts, and their sum is 0.
	near := e.nodes.NoRows()
	for _, t := range e.tallies[scoring] {
		near.Unite(t.rowsWhere(rows, func(sum int64) bool { return sum != 0 }))
	}
	someAreFar := near.Len() < rows.Len()
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	if someAreFar {
		lowest, highest = 0, 0
	}
	for row := range near.All() {
		sum := e.sum(row)
		lowest, highest = min(lowest, sum), max(highest, sum)
	}
	if lowest >= highest {
		return
	}
	if someAreFar {
		byrow.Fill(scores, normalize(0, lowest, highest))
	}
	for row := range near.All() {
		scores[row] = normalize(e.sum(row), lowest, highest)
	}
}

func normalize(sum, lowest, highest int64) uint8 {
	// Whole numbers would round differently from kube-scheduler: 29 of 100 is 28.
	return uint8(byrow.MaxScore * (float64(sum-lowest) / float64(highest-lowest)))
}

// Sum returns kube-scheduler's raw score for a node: the sum of the weights in its
// domains, which [Evaluation.Score] scales. It is 0 for an unknown node.
func (e *Evaluation) Sum(node string) int64 { return e.sum(e.nodes.Row(node)) }

func (e *Evaluation) sum(row int32) (sum int64) {
	for i := range e.tallies[scoring] {
		sum += e.tallies[scoring][i].at(row)
	}
	return sum
}
