package podaffinity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// String says in one line why the node was refused, or what its score rests
// on. It leaves out the node's name and score.
func (x Explanation) String() string {
	var clauses []string
	for _, m := range x.Matches {
		clauses = append(clauses, m.text())
	}
	switch {
	case x.Reason == ReasonUnknownNode:
		return phrase.UnknownNode
	case x.Fits && x.First:
		clauses = append(clauses, "the pod is the first that its own affinity selects, so it may go anywhere")
	case x.Fits && len(clauses) == 0:
		return "no pod around it attracts or repels"
	case len(clauses) == 0:
		return "a pod that is not in the snapshot repels it"
	}
	return printable.Line(strings.Join(clauses, "; "))
}

func (m Match) text() string {
	where := phrase.OwnDomain(m.TopologyKey, m.Domain)
	switch {
	case m.MissingLabel:
		return fmt.Sprintf("the node has no label %s, which the pod's affinity needs", m.TopologyKey)
	case m.Pods == 0 && m.Elsewhere == 0:
		return fmt.Sprintf("the pod's affinity needs %s in %s, and no node with the label %s has such a pod", m.selectorText(), m.scopeText(), m.TopologyKey)
	case m.Pods == 0:
		return fmt.Sprintf("%s holds no pod that the pod's affinity for %s selects, but %d run elsewhere", where, m.selectorText(), m.Elsewhere)
	case m.Weight != 0:
		// Scores compare nodes, so names would only keep like nodes apart.
		return fmt.Sprintf("%s holds %s %s (%+d each)", where, phrase.Count(m.Pods, "pod"), m.relationText(), m.Weight)
	case m.Pods == 1:
		return fmt.Sprintf("%s holds %s, %s", where, m.Pod, m.relationText())
	default:
		return fmt.Sprintf("%s holds %s and %d more, %s", where, m.Pod, m.Pods-1, m.relationText())
	}
}

func (t Term) relationText() string {
	kind := "affinity for"
	if t.Anti {
		kind = "anti-affinity to"
	}
	if !t.Required {
		kind = "preferred " + kind
	}
	if t.Existing {
		return fmt.Sprintf("whose %s %s selects this pod", kind, t.selectorText())
	}
	return fmt.Sprintf("which this pod's %s %s selects", kind, t.selectorText())
}

func (t Term) selectorText() string {
	switch t.Selector {
	case "":
		return "any pod"
	case selector.Nothing().String():
		return "nothing (the labelSelector is missing)"
	default:
		return t.Selector
	}
}

func (t Term) scopeText() string {
	scopes := slices.Clone(t.Namespaces)
	for i, name := range scopes {
		scopes[i] = "namespace " + name
	}
	switch {
	case t.NamespaceSelector == nil:
	case *t.NamespaceSelector == "":
		return "any namespace"
	default:
		scopes = append(scopes, "namespaces with "+*t.NamespaceSelector)
	}
	return phrase.List(scopes, "or")
}
