package localstorage

import (
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/placement"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// An Explanation is the verdict and score of one node, with the numbers behind
// both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	Score  int64  `json:"score"`
	// Pins tie the pod to a node.
	Pins []Pin `json:"pins,omitempty"`
	// Volumes are in the order of placement. On a node that lacks space, the first
	// without a Pool is the one that did not fit.
	Volumes []Volume `json:"volumes,omitempty"`
	// Pools are the node's pools that some volume could use.
	Pools []Pool `json:"pools,omitempty"`
	// Unchecked names the claims whose class has Available volumes. Whether one
	// of those will do is for kube-scheduler to say, so no space is asked for.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	shares := make([]amount.Share, len(e.groups))
	var trial placement.Trial
	for i, node := range nodes {
		e.fit.Try(&trial, node)
		explanations[i] = Explanation{
			Node: node, Fits: trial.Reason.Fits(), Reason: trial.Reason, Score: e.score(&trial, shares), Unchecked: slices.Clone(e.unchecked),
		}
		explanations[i].setFindings(e.fit.Findings(&trial))
	}
	return explanations
}

// String says in one line why the node was refused, or what its score rests on.
// It leaves out the node's name and score.
func (x Explanation) String() string {
	text := x.findings().Text(x.Reason)
	for _, claim := range x.Unchecked {
		text += fmt.Sprintf("; claim %s is not checked, because its class has Available volumes", printable.Line(claim))
	}
	return text
}
