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
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for row := range rows.All() {
		sum := e.sum(row)
		lowest, highest = min(lowest, sum), max(highest, sum)
	}
	if lowest >= highest {
		return
	}
	for row := range rows.All() {
		// Whole numbers would round differently from kube-scheduler: 29 of 100 is 28.
		scores[row] = uint8(byrow.MaxScore * (float64(e.sum(row)-lowest) / float64(highest-lowest)))
	}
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
