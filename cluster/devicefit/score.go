package devicefit

import (
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// Score prefers the nodes on which prioritized lists get their earlier alternatives. A
// list counts 8 for its first, 7 for its second and so on, and the best node given
// scores 100. A node that is unknown, or does not pass, scores 0.
func (e *Evaluation) Score(nodes []string) []int64 {
	if !e.HasScore() {
		return make([]int64, len(nodes))
	}
	return byrow.ScoreNames(e.nodes, nodes, e.scoreRows)
}

func (e *Evaluation) scoreRows(rows nodeset.Rows, scores []uint8) {
	allocated := e.allocatedScore()
	points := func(row int32) int64 {
		if !e.filterRow(row).Fits() {
			return 0
		}
		_, score := e.search(row)
		return allocated + score
	}
	best := int64(1)
	for row := range rows.All() {
		best = max(best, points(row))
	}
	for row := range rows.All() {
		scores[row] = uint8(byrow.MaxScore * points(row) / best)
	}
}

func (e *Evaluation) allocatedScore() (score int64) {
	for i := range e.allocated {
		score += e.allocated[i].score()
	}
	return score
}
