package priorities

import "github.com/schedpolicy/schedpolicy/internal/amount"

// Score adds up the priorities of each node, and returns floor(100 × total /
// highest total) over the nodes given. It is meant for nodes that pass the filter:
// as in open-local, a refused node still earns the priorities that need no
// placement. An unknown node scores 0.
func (e *Evaluation) Score(nodes []string) []int64 {
	totals := make([]int64, len(nodes))
	view := &View{eval: e}
	for i, node := range nodes {
		if !view.show(node) {
			continue
		}
		for _, p := range e.priorities {
			totals[i] = amount.Add(totals[i], p.rate(view))
		}
	}
	return normalize(totals)
}

func (p priority) rate(v *View) int64 { return max(p.score(v), 0) }

// normalize scales the totals in place.
func normalize(totals []int64) []int64 {
	var highest int64
	for _, total := range totals {
		highest = max(highest, total)
	}
	for i, total := range totals {
		totals[i] = amount.Percent(total, highest)
	}
	return totals
}
