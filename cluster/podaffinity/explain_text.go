package podaffinity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// String says in one line why the node was refused, or what its score is based on. It
// leaves out the node's name and score.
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
		return x.Reason.String()
	}
	return printable.Line(strings.Join(clauses, "; "))
}

func (m Match) text() string {
	where := phrase.OwnDomain(m.TopologyKey, m.Domain)
	switch {
	case m.Selector == selector.Nothing().String():
		return "a term of the pod's affinity has no labelSelector, and so selects no pod"
	case m.UnusedKey:
		return fmt.Sprintf("no node has the label %s, which is the topologyKey of the pod's affinity", m.TopologyKey)
	case m.MissingLabel:
		return fmt.Sprintf("the node has no label %s, which is the topologyKey of the pod's affinity", m.TopologyKey)
	case m.Pods == 0 && m.Elsewhere == 0:
		return m.nowhereText()
	case m.Pods == 0:
		other := phrase.Domain(m.TopologyKey, m.OtherDomain)
		if m.TopologyKey == v1.LabelHostname {
			other = "node " + m.OtherDomain
		}
		return fmt.Sprintf("the pod's affinity needs %s, and %s holds none; %s does", m.wantedText(), where, other)
	case m.Weight != 0:
		// Scores compare nodes, so names would only keep equal nodes apart.
		return fmt.Sprintf("%s holds %s %s (%+d each)", where, phrase.Count(m.Pods, "pod"), m.relationText(), m.Weight)
	case m.Pods == 1:
		return fmt.Sprintf("%s holds %s, %s", where, m.Pod, m.relationText())
	default:
		return fmt.Sprintf("%s holds %s and %d more, %s", where, m.Pod, m.Pods-1, m.relationText())
	}
}

func (m Match) nowhereText() string {
	text := fmt.Sprintf("the pod's affinity needs %s in %s, and no node with the label %s holds one", m.wantedText(), m.scopeText(), m.TopologyKey)
	if m.OtherPod != "" {
		text += fmt.Sprintf("; %s has the labels, but is in another namespace", m.OtherPod)
	}
	return text
}

func (t Term) wantedText() string {
	text := "a pod with " + t.Selector
	if t.Selector == "" {
		text = "any pod"
	}
	if t.Joined > 0 {
		text += fmt.Sprintf(" (one pod must meet all %d terms)", t.Joined)
	}
	return text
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
	return cmp.Or(t.Selector, "any pod")
}

func (t Term) scopeText() string {
	scopes := slices.Clone(t.Namespaces)
	for i, name := range scopes {
		scopes[i] = "namespace " + name
	}
	switch {
	case t.NamespaceSelector == nil && len(scopes) == 0:
		return "a namespace that all the terms cover"
	case t.NamespaceSelector == nil:
	case *t.NamespaceSelector == "":
		return "any namespace"
	default:
		scopes = append(scopes, "namespaces with "+*t.NamespaceSelector)
	}
	return phrase.List(scopes, "or")
}
