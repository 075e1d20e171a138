package localstorage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/printable"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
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
	// Unchecked names the claims for which no space is asked although their class has
	// pools, and UncheckedBecause gives the cause for each.
	Unchecked        []string          `json:"unchecked,omitempty"`
	UncheckedBecause map[string]string `json:"uncheckedBecause,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	shares := make([]amount.Share, len(e.usual.groups))
	var trial placement.Trial
	for i, node := range nodes {
		v := e.on(node)
		v.fit.Place(&trial, node)
		explanations[i] = Explanation{
			Node: node, Fits: trial.Reason.Fits(), Reason: trial.Reason, Score: e.score(v, &trial, shares),
			Unchecked: slices.Sorted(maps.Keys(v.unchecked)), UncheckedBecause: maps.Clone(v.unchecked),
		}
		explanations[i].setFindings(v.fit.Findings(&trial))
	}
	return explanations
}

// String says in one line why the node was refused, or what its score is based on. It
// leaves out the node's name and score.
func (x Explanation) String() string {
	var clauses []string
	onlyUnchecked := x.Reason.Fits() && len(x.Volumes)+len(x.Pins) == 0 && len(x.Unchecked) > 0
	if !onlyUnchecked {
		clauses = append(clauses, x.findings().Text(x.Reason))
	}
	for _, claim := range x.Unchecked {
		why := cmp.Or(x.UncheckedBecause[claim], servedByAvailableVolume)
		clauses = append(clauses, printable.Line(fmt.Sprintf("claim %s is not checked, because %s", claim, why)))
	}
	return strings.Join(clauses, "; ")
}
