package framework

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A NodeReport is all that a decision found about one node.
type NodeReport struct {
	// Refusal is nil if the node fits.
	Refusal *Refusal
	// Nominees are listed if the refusal counts them.
	Nominees []*v1.Pod
	Total    int64
	Scores   map[string]int64
	Policies []PolicyReport
}

// A PolicyReport is one policy's view of one node. Package cluster has the same
// fields in Verdict, and describes them.
type PolicyReport struct {
	Policy   string
	Error    string
	Messages []string
	Skipped  bool
	Score    int64
	Points   int64
	Details  fmt.Stringer
}

// Explain returns a report on each node, in the order given.
func (d *Decision) Explain(nodes []string) []NodeReport {
	rows, asked := d.nodes().Rows(nodes), d.nodes().NoRows()
	for _, row := range rows {
		if d.candidates.Has(row) {
			asked.Add(row)
		}
	}
	details := make([][]Detail, len(d.chain.results))
	for i := range details {
		details[i] = d.details(&d.chain.results[i], asked)
	}
	reports := make([]NodeReport, len(nodes))
	for i, row := range rows {
		reports[i].Refusal = d.Refusal(nodes[i])
		if asked.Has(row) {
			d.addPolicies(&reports[i], row, details)
		}
	}
	return reports
}

// details returns a policy's own explanations, by row.
func (d *Decision) details(r *result, asked nodeset.Rows) []Detail {
	byRow := make([]Detail, d.nodes().Size())
	if r.Explain == nil {
		return byRow
	}
	fill := func(rows nodeset.Rows, scored bool) {
		names := d.nodes().Names(rows)
		for i, detail := range r.Explain(names, scored) {
			byRow[d.nodes().Row(names[i])] = detail
		}
	}
	refused := slices.Clone(asked)
	refused.Subtract(d.feasible)
	// A caller's scorer may be costly, and has nothing to say about a refused node.
	if refused.Len() > 0 && (!r.policy.Custom || len(r.Filters) > 0) {
		fill(refused, false)
	}
	if refused.Len() < asked.Len() {
		fill(d.feasible, true) // Scores are relative to all of these.
	}
	return byRow
}

func (d *Decision) addPolicies(report *NodeReport, row int32, details [][]Detail) {
	deciding, withNominees := d.chainFor(row)
	if withNominees {
		report.Nominees = d.nominees(row)
	}
	for i := range deciding.results {
		detail := details[i][row]
		if r := &deciding.results[i]; withNominees && d.chain.results[i].After != nil && r.Explain != nil {
			detail = r.Explain([]string{d.nodes().Name(row)}, false)[0]
		}
		p := d.policyReport(&deciding, i, row)
		p.Score, p.Details = detail.Score, detail.Text
		report.Policies = append(report.Policies, p)
	}
	if report.Refusal != nil {
		return
	}
	columns := d.columns()
	report.Total, report.Scores = total(columns, row), make(map[string]int64, len(columns))
	for _, c := range columns {
		score, p := int64(c.scores[row]), &report.Policies[c.result]
		report.Scores[c.Plugin], p.Points = score, p.Points+c.weight*score
		if d.chain.results[c.result].policy.Custom {
			p.Score = score
		}
	}
}

// policyReport returns what the filters of a chain's i-th policy say about a row.
func (d *Decision) policyReport(deciding *chain, i int, row int32) PolicyReport {
	r := &deciding.results[i]
	if d.failed != nil && d.failed.policy == r.policy {
		r = d.failed
	}
	if r.err != nil {
		return PolicyReport{Policy: r.policy.Name, Error: r.err.Error(), Messages: r.rejection().Messages}
	}
	scores := slices.ContainsFunc(r.Scorers, func(s byrow.Scorer) bool { return d.profile.Weight(s.Plugin) > 0 })
	p := PolicyReport{Policy: r.policy.Name, Skipped: !scores}
	for _, f := range deciding.filters {
		if f.result != i {
			continue
		}
		p.Skipped = false
		if !f.Passes(row) {
			p.Messages, _ = f.Refusal(row)
			break
		}
	}
	return p
}
