package topologyspread

import (
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// An Explanation is the verdict and score of one node, with the numbers behind
// both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Score is relative to the explained nodes that fit, and 0 for the others.
	Score int64 `json:"score"`
	// Hard has an entry for each hard constraint.
	Hard []HardCheck `json:"hard,omitempty"`
	// Soft has an entry for each soft constraint, if the node fits.
	Soft []SoftTerm `json:"soft,omitempty"`
	// Penalty is the rounded sum of the soft terms, which kube-scheduler calls
	// the raw score. The lowest one scores 100.
	Penalty int64 `json:"penalty"`
}

// A HardCheck is what one hard constraint finds at one node.
type HardCheck struct {
	Constraint
	// Reason is this constraint's own verdict.
	Reason Reason `json:"reason"`
	// Domain is the node's value of the topology key.
	Domain string `json:"domain"`
	// Pods is what the domain would hold with the pod in it.
	Pods int `json:"pods"`
	// Skew is Pods less Minimum.
	Skew int `json:"skew"`
	// Minimum is the count of the emptiest eligible domain, or 0 while there are
	// fewer EligibleDomains than MinDomains.
	Minimum         int `json:"minimum"`
	EligibleDomains int `json:"eligibleDomains"`
	// Emptiest is zero if there is no eligible domain.
	Emptiest EmptiestDomain `json:"emptiest,omitzero"`
}

// An EmptiestDomain is an eligible domain with the lowest count. If several tie,
// one that the pod cannot enter is preferred: it stays empty, and so holds the minimum down.
type EmptiestDomain struct {
	Domain
	// Of its Nodes, Tainted have a taint that the pod does not tolerate, and
	// OutsideAffinity others do not match its node selector or affinity.
	Tainted         int `json:"tainted"`
	OutsideAffinity int `json:"outsideAffinity"`
}

// A SoftTerm is one soft constraint's part of one node's penalty.
type SoftTerm struct {
	Constraint
	// MissingLabel is set if the node lacks the topology key. It then scores 0,
	// except under the system defaults, where only this term is left out.
	MissingLabel bool `json:"missingLabel,omitempty"`
	// Domain is the node's value of the topology key, or for the hostname key
	// its name.
	Domain string `json:"domain"`
	// Pods is what the domain holds now.
	Pods int `json:"pods"`
	// Weight is ln(2 + the number of domains among the nodes scored).
	Weight float64 `json:"weight"`
	// Penalty is Pods × Weight + MaxSkew − 1, or 0 if the node is not scored.
	Penalty float64 `json:"penalty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations := make([]Explanation, len(nodes))
	for i, node := range nodes {
		reason := e.Filter(node)
		explanations[i] = Explanation{Node: node, Fits: reason.Fits(), Reason: reason}
	}
	e.explainHard(explanations)
	e.explainSoft(explanations)
	return explanations
}

func (e *Evaluation) explainHard(explanations []Explanation) {
	if !e.HasFilter() {
		return
	}
	inAffinity, tolerated := rowsInAffinity(e.pod, e.nodes), toleratedRows(e.pod, e.nodes)
	for i := range e.hard() {
		t := &e.tallies[i]
		everywhere := HardCheck{Constraint: t.describe(), Minimum: t.minimum(), EligibleDomains: t.eligibleDomains, Emptiest: t.emptiest(inAffinity, tolerated)}
		for j := range explanations {
			x := &explanations[j]
			row := e.nodes.Row(x.Node)
			if row == nodeset.None {
				continue
			}
			check := everywhere
			check.Reason = t.filter(t.column.At(row))
			if t.hasKey(row) {
				check.Domain, check.Pods, check.Skew = e.domainValue(t, row), t.podsInDomain(row)+t.self, t.skew(t.column.At(row))
			}
			x.Hard = append(x.Hard, check)
		}
	}
}

func (t *tally) emptiest(inAffinity, tolerated nodeset.Rows) EmptiestDomain {
	tied := map[int32]EmptiestDomain{}
	for row := range t.eligible.All() {
		domain := t.column.At(row)
		if t.perDomain.at(domain) != t.lowest {
			continue
		}
		d := tied[domain]
		d.Domain = Domain{Value: t.column.Value(domain), Nodes: d.Nodes + 1, Pods: t.lowest}
		if !tolerated.Has(row) {
			d.Tainted++
		} else if !inAffinity.Has(row) {
			d.OutsideAffinity++
		}
		tied[domain] = d
	}
	var named EmptiestDomain
	for _, d := range tied {
		if named.Nodes == 0 || d.namedBefore(named) {
			named = d
		}
	}
	return named
}

// closed reports whether the pod can use none of the domain's nodes.
func (d EmptiestDomain) closed() bool { return d.Nodes > 0 && d.Tainted+d.OutsideAffinity == d.Nodes }

func (d EmptiestDomain) namedBefore(other EmptiestDomain) bool {
	if d.closed() != other.closed() {
		return d.closed()
	}
	return d.Value < other.Value
}

func (e *Evaluation) explainSoft(explanations []Explanation) {
	if !e.HasScore() {
		return
	}
	var fitting []*Explanation
	var names []string
	for i := range explanations {
		if x := &explanations[i]; x.Fits {
			fitting, names = append(fitting, x), append(names, x.Node)
		}
	}
	scores, scored := e.Score(names), e.scored(e.nodes.SetOf(e.nodes.Rows(names)))
	weights := e.weights(scored)
	for i := range e.soft() {
		t := &e.soft()[i]
		constraint := t.describe()
		for _, x := range fitting {
			row := e.nodes.Row(x.Node)
			term := SoftTerm{Constraint: constraint, MissingLabel: !t.hasKey(row), Weight: weights[i]}
			if t.hasKey(row) {
				term.Domain, term.Pods = e.domainValue(t, row), t.podsInDomain(row)
			}
			if t.hasKey(row) && scored.Has(row) {
				term.Penalty = t.term(row, weights[i])
			}
			x.Soft = append(x.Soft, term)
		}
	}
	for j, x := range fitting {
		if row := e.nodes.Row(x.Node); scored.Has(row) {
			x.Score, x.Penalty = scores[j], e.penalty(row, weights)
		}
	}
}
