package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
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
	table, explanations := d.question.nodes, make([]Explanation, len(nodes))
	asked, refused := table.NoRows(), false
	for _, row := range table.Rows(nodes) {
		if d.candidates.Has(row) {
			asked.Add(row)
			refused = refused || !d.feasible.Has(row)
		}
	}
	details := make([][]detail, len(d.chain.parts))
	for i := range details {
		details[i] = d.details(&d.chain.parts[i], asked, refused)
	}
	for i, node := range nodes {
		row, refusal := table.Row(node), d.Refusal(node)
		x := Explanation{Node: node, Fits: refusal == nil, Refusal: refusal}
		if asked.Has(row) {
			d.addVerdicts(&x, row, details)
		}
		explanations[i] = x
	}
	return explanations
}

// details returns a part's own explanations, by row.
func (d *Decision) details(p *part, asked nodeset.Rows, anyRefused bool) []detail {
	table := d.question.nodes
	byRow := make([]detail, table.Size())
	fill := func(rows nodeset.Rows) {
		names := table.Names(rows)
		for i, detail := range p.explain(names) {
			byRow[table.Row(names[i])] = detail
		}
	}
	if p.explain == nil {
		return byRow
	}
	// A joined scorer may be costly, and has nothing to say about a refused node.
	if anyRefused && (!p.joined || len(p.Filters) > 0) {
		fill(asked)
	}
	fitting := slices.Clone(asked)
	fitting.Intersect(d.feasible)
	if fitting.Len() > 0 {
		fill(d.feasible) // Scores are relative to all of these.
	}
	return byRow
}

func (d *Decision) addVerdicts(x *Explanation, row int32, details [][]detail) {
	deciding, withNominees := d.chainFor(row)
	if withNominees {
		x.Nominees = keysOf(d.nominees[row])
	}
	for i := range deciding.parts {
		detail := details[i][row]
		if p := &deciding.parts[i]; withNominees && d.chain.parts[i].after != nil && p.explain != nil {
			detail = p.explain([]string{x.Node})[0]
		}
		v := d.verdict(&deciding, i, row)
		if detail.score != nil {
			if !x.Fits {
				*detail.score = 0
			}
			v.Score = *detail.score
		}
		v.Details = detail.text
		x.Verdicts = append(x.Verdicts, v)
	}
	if !x.Fits {
		return
	}
	x.Total, x.Scores = d.total(row), make(map[string]int64, len(d.columns))
	for _, c := range d.columns {
		score, v := int64(c.scores[row]), &x.Verdicts[c.part]
		x.Scores[c.plugin], v.Points = score, v.Points+c.weight*score
		if d.chain.parts[c.part].joined {
			v.Score = score
		}
	}
}

// verdict returns what the filters of a chain's i-th part say about a row.
func (d *Decision) verdict(deciding *chain, i int, row int32) Verdict {
	p := &deciding.parts[i]
	if p.err != nil {
		return Verdict{Policy: p.policy, Error: p.err.Error(), Messages: p.rejection().Messages}
	}
	v := Verdict{Policy: p.policy, Skipped: !slices.ContainsFunc(p.Scorers, func(s byrow.Scorer) bool { return d.question.plan.weight(s.Plugin) > 0 })}
	for _, f := range deciding.filters {
		if f.part != i {
			continue
		}
		v.Skipped = false
		if !f.Passes(row) {
			v.Messages, _ = f.Refusal(row)
			break
		}
	}
	return v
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
