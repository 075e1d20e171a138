package priorities

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// An Explanation is the verdict and score of one node, with the numbers behind
// both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Score is relative to the explained nodes that fit, and 0 for the others.
	Score int64 `json:"score"`
	// Pins tie the pod to a node.
	Pins []Pin `json:"pins,omitempty"`
	// Volumes are in the order of placement. On a node that lacks space, the first
	// without a Pool is the one that did not fit.
	Volumes []Volume `json:"volumes,omitempty"`
	// Pools are the node's pools that some volume could use.
	Pools []Pool `json:"pools,omitempty"`
	// Priorities holds each priority's result on its own scale, if the node fits.
	Priorities map[string]int64 `json:"priorities,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	totals := make([]int64, len(nodes))
	view := &View{eval: e}
	for i, node := range nodes {
		view.show(node)
		x := Explanation{Node: node, Fits: view.Fits(), Reason: view.trial.Reason}
		x.setFindings(e.fit.Findings(&view.trial))
		if x.Fits {
			x.Priorities = make(map[string]int64, len(e.priorities))
			for _, p := range e.priorities {
				x.Priorities[p.name] = p.rate(view)
				totals[i] = amount.Add(totals[i], x.Priorities[p.name])
			}
		}
		explanations[i] = x
	}
	for i, score := range normalize(totals) {
		explanations[i].Score = score
	}
	return explanations
}

// String says in one line why the node was refused, or what its score is based on. It
// leaves out the node's name and score.
func (x Explanation) String() string {
	text := x.findings().Text(x.Reason)
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(x.Priorities)) {
		if points := x.Priorities[name]; points > 0 {
			terms = append(terms, fmt.Sprintf("%s %d", printable.Line(name), points))
		}
	}
	if len(terms) == 0 {
		return text
	}
	return text + "; " + strings.Join(terms, " + ")
}
