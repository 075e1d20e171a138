package topologyspread

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// A Constraint is a topology spread constraint as it was applied.
type Constraint struct {
	TopologyKey       string                           `json:"topologyKey"`
	WhenUnsatisfiable v1.UnsatisfiableConstraintAction `json:"whenUnsatisfiable"`
	MaxSkew           int                              `json:"maxSkew"`
	MinDomains        int                              `json:"minDomains"`
	// Selector is in the syntax of kubectl's -l flag, matchLabelKeys included.
	// An empty one is "" and a nil one "<nothing>"; neither counts any pod.
	Selector string `json:"selector"`
	// SelectsPod is false if placing the pod would not add to any count.
	SelectsPod bool `json:"selectsPod"`
	// Default is set if the constraint comes from the options, not the pod.
	Default bool `json:"default,omitempty"`
}

// ConstraintDomains is how one constraint's pods are spread.
type ConstraintDomains struct {
	Constraint
	// Domains lists those with an eligible node, sorted by value. For a soft
	// hostname constraint each node is a domain, under its own name.
	Domains []Domain `json:"domains"`
	// Minimum is what a hard constraint measures skew from: the lowest count, or 0
	// while there are fewer than MinDomains domains. It is 0 for a soft one.
	Minimum int `json:"minimum"`
}

// A Domain is the eligible nodes that share one value of a topology key.
type Domain struct {
	Value string `json:"value"`
	Nodes int    `json:"nodes"`
	Pods  int    `json:"pods"`
}

// Domains returns the counts of each constraint, hard ones first, for callers
// that reason about zones rather than nodes.
func (e *Evaluation) Domains() []ConstraintDomains {
	all := make([]ConstraintDomains, len(e.tallies))
	for i := range e.tallies {
		t := &e.tallies[i]
		all[i] = ConstraintDomains{Constraint: t.describe(), Domains: e.domainsOf(t), Minimum: t.minimum()}
	}
	return all
}

func (e *Evaluation) domainsOf(t *tally) []Domain {
	byValue := map[string]Domain{}
	for row := range e.nodes.ByName() {
		if t.hasKey(row) && t.eligible.Has(row) {
			value := e.domainValue(t, row)
			byValue[value] = Domain{Value: value, Nodes: byValue[value].Nodes + 1, Pods: t.podsInDomain(row)}
		}
	}
	domains := make([]Domain, 0, len(byValue))
	for _, domain := range byValue {
		domains = append(domains, domain)
	}
	slices.SortFunc(domains, func(a, b Domain) int { return cmp.Compare(a.Value, b.Value) })
	return domains
}

// domainValue names the domain of a node that has the key.
func (e *Evaluation) domainValue(t *tally, row int32) string {
	if t.byNode {
		return e.nodes.Name(row)
	}
	return t.column.Value(t.column.At(row))
}

func (l *layout) describe() Constraint {
	when := v1.ScheduleAnyway
	if l.hard {
		when = v1.DoNotSchedule
	}
	return Constraint{
		TopologyKey: l.key, WhenUnsatisfiable: when, MaxSkew: l.maxSkew, MinDomains: l.minDomains,
		Selector: l.selector.String(), SelectsPod: l.self == 1, Default: l.isDefault,
	}
}
