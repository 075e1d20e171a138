package cluster

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// An Explanation is all that a decision found about one node.
type Explanation struct {
	Node string `json:"node"`
	Fits bool   `json:"fits"`
	// Refusal is nil if the node fits.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Nominees are the pods for which room is held on the node. They are listed if
	// the refusal counts them.
	Nominees []Key `json:"nominees,omitempty"`

	// Total is the weighted sum of Scores, which are by plugin and from 0 to 100.
	// A plugin with nothing to say about the pod has no score.
	Total  int64            `json:"total"`
	Scores map[string]int64 `json:"scores,omitempty"`

	// Verdicts has one for each policy that ran, even after an earlier one refused.
	// A node that is no candidate has none.
	Verdicts []Verdict `json:"verdicts,omitempty"`
}

// A Verdict is one policy's view of one node.
type Verdict struct {
	Policy string `json:"policy"`
	// Error is set if the policy admits no node at all, as for a missing claim.
	Error string `json:"error,omitempty"`
	// Messages are the policy's first refusal. There are none if it accepts the node.
	Messages []string `json:"messages,omitempty"`
	// Skipped is set if the policy neither filters nor scores this pod.
	Skipped bool `json:"skipped,omitempty"`
	// Score is the policy's own, from 0 to 100, and Points is its share of the
	// total. Both are 0 on a node that any policy refuses.
	Score  int64 `json:"score"`
	Points int64 `json:"points"`
	// Details points to the Explanation of the policy's package, such as a
	// *nodefit.Explanation. It may be nil.
	Details fmt.Stringer `json:"details,omitempty"`
}

// Explain returns an explanation for each node, in the order given. Scores are
// those of the decision, whichever nodes are asked about. Its cost is that of all
// feasible nodes, so ask for many at once.
func (d *Decision) Explain(nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	for i, report := range d.cycle.Explain(nodes) {
		x := Explanation{
			Node: nodes[i], Fits: report.Refusal == nil, Refusal: (*Refusal)(report.Refusal), Nominees: keysOf(report.Nominees),
			Total: report.Total, Scores: report.Scores,
		}
		for _, policy := range report.Policies {
			x.Verdicts = append(x.Verdicts, Verdict(policy))
		}
		explanations[i] = x
	}
	return explanations
}

// String gives the cause of a refusal, or else the total and what it is made of.
func (x Explanation) String() string {
	if x.Refusal != nil {
		return printable.Line(x.cause())
	}
	clauses := []string{fmt.Sprintf("fits with a total of %d", x.Total)}
	for _, v := range x.Verdicts {
		if !v.Skipped {
			clause := fmt.Sprintf("%s %d", v.Policy, v.Points)
			if v.Details != nil {
				clause += fmt.Sprintf(" (%s)", v.Details)
			}
			clauses = append(clauses, clause)
		}
	}
	return printable.Line(strings.Join(clauses, "; "))
}

func (x Explanation) cause() string {
	cause := strings.Join(x.Refusal.Messages, ", ")
	for _, v := range x.Verdicts {
		switch {
		case v.Policy != x.Refusal.Policy:
		case v.Error != "":
			cause = v.Error
		case v.Details != nil:
			cause = v.Details.String()
		}
	}
	if len(x.Nominees) > 0 {
		cause += ", counting the nominated " + joinKeys(x.Nominees)
	}
	return cause
}
