package topologyspread

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
)

// String says in one line why the node was refused, or what its score is based on. It
// leaves out the node's name and score, so nodes in the same situation get the same
// text.
func (x Explanation) String() string {
	if x.Reason == ReasonUnknownNode {
		return phrase.UnknownNode
	}
	var parts []string
	for _, check := range x.Hard {
		if !check.Reason.Fits() {
			return check.text()
		}
		parts = append(parts, check.text())
	}
	for _, term := range x.Soft {
		parts = append(parts, term.text())
	}
	if len(parts) == 0 {
		return "no constraints apply"
	}
	return strings.Join(parts, "; ")
}

func (c HardCheck) text() string {
	if c.Reason == ReasonMissingLabel {
		return "the node has no label " + c.TopologyKey
	}
	holds := fmt.Sprintf("%s would hold %d, skew %d", phrase.OwnDomain(c.TopologyKey, c.Domain), c.Pods, c.Skew)
	if c.Reason.Fits() {
		return fmt.Sprintf("%s <= %d%s", holds, c.MaxSkew, c.selectorCaveat())
	}
	return fmt.Sprintf("%s > %d%s; %s", holds, c.MaxSkew, c.selectorCaveat(), c.minimumText())
}

func (c HardCheck) minimumText() string {
	if c.EligibleDomains < c.MinDomains {
		return fmt.Sprintf("the minimum is 0 because minDomains is %d and the number of eligible domains is %d", c.MinDomains, c.EligibleDomains)
	}
	m := c.Emptiest
	where := fmt.Sprintf("the minimum is %d in %s", m.Pods, phrase.Domain(c.TopologyKey, m.Value))
	if !m.closed() {
		return where
	}
	nodes := "its only node is"
	if m.Nodes > 1 {
		nodes = fmt.Sprintf("all its %d nodes are", m.Nodes)
	}
	var why string
	switch {
	case m.OutsideAffinity == 0:
		why = "tainted, because nodeTaintsPolicy is Ignore"
	case m.Tainted == 0:
		why = "outside the pod's node affinity, because nodeAffinityPolicy is Ignore"
	default:
		why = "tainted or outside the pod's node affinity, because nodeTaintsPolicy and nodeAffinityPolicy are Ignore"
	}
	return fmt.Sprintf("%s, which counts although %s %s", where, nodes, why)
}

func (t SoftTerm) text() string {
	if t.MissingLabel {
		return "the node has no label " + t.TopologyKey + " to score by"
	}
	return fmt.Sprintf("%s holds %d%s", phrase.OwnDomain(t.TopologyKey, t.Domain), t.Pods, t.selectorCaveat())
}

// selectorCaveat points out the mistakes that make a constraint do nothing.
func (c Constraint) selectorCaveat() string {
	switch {
	case c.Selector == "" || c.Selector == selector.Nothing().String():
		return " (the labelSelector is empty or missing, so no pods count)"
	case !c.SelectsPod:
		return " (the selector does not select this pod)"
	default:
		return ""
	}
}
