package nodefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// A selection is what the nodes' names, labels and taints mean to the pod.
type selection struct {
	// named is nil unless the pod names its nodes. namedBy lists the plugins that
	// found names, sorted.
	named   nodeset.Rows
	namedBy []string
	taints  nodeset.ByTaints[taintVerdict]
	// required is the pod's own affinity, and added that of the options.
	required, added requirement
	preferences     []preference
}

type taintVerdict struct {
	cordoned, blocked bool
	// discouraging counts the PreferNoSchedule taints that are not tolerated.
	discouraging int32
}

func isCordoned(t taintVerdict) bool    { return t.cordoned }
func isBlocked(t taintVerdict) bool     { return t.blocked }
func isDiscouraged(t taintVerdict) bool { return t.discouraging > 0 }

// A requirement is a node selector with the rows that it matches. The zero
// requirement excludes nothing.
type requirement struct {
	selector nodeset.Selector
	rows     nodeset.Rows
}

func (r *requirement) excludes(row int32) bool { return r.rows != nil && !r.rows.Has(row) }

func (r *requirement) narrow(rows nodeset.Rows) {
	if r.rows != nil {
		rows.Intersect(r.rows)
	}
}

type preference struct {
	weight int64
	term   nodeset.Term
	rows   nodeset.Rows
}

func (n *needs) selectNodes() error {
	if err := n.findNamed(); err != nil {
		return err
	}
	n.taints = nodeset.JudgeTaints(n.nodes, n.judgeTaints)
	if required, ok := nodeset.Required(n.pod); ok {
		n.required = requirement{required, n.nodes.Match(required)}
	}
	if added := n.options.AddedAffinity; added != nil {
		if api := added.RequiredDuringSchedulingIgnoredDuringExecution; api != nil {
			selector, _ := nodeset.ParseSelector(api) // validated with the options
			n.added = requirement{selector, n.nodes.Match(selector)}
		}
		n.preferences, _ = parsePreferences(added)
	}
	if a := n.pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		own, err := parsePreferences(a.NodeAffinity)
		if err != nil {
			return rejection(byrow.NodeAffinity, fmt.Sprintf("%v: spec.affinity.nodeAffinity.%v", ErrInvalidPod, err), "")
		}
		n.preferences = append(n.preferences, own...)
	}
	for i := range n.preferences {
		p := &n.preferences[i]
		p.rows = n.nodes.Match(nodeset.Selector{p.term})
	}
	return nil
}

func rejection(plugin, message, cause string) error {
	return &byrow.Rejection{Plugin: plugin, Message: message, Cause: cause, Kind: ErrInvalidPod}
}

func (n *needs) judgeTaints(node *v1.Node) taintVerdict {
	tolerations := n.pod.Spec.Tolerations
	cordon := &v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}
	return taintVerdict{
		cordoned:     node.Spec.Unschedulable && !taints.Tolerated(cordon, tolerations),
		blocked:      taints.Blocking(node.Spec.Taints, tolerations) != nil,
		discouraging: int32(len(n.discouraging(node))),
	}
}

func (n *needs) discouraging(node *v1.Node) (untolerated []string) {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect == v1.TaintEffectPreferNoSchedule && !taints.Tolerated(taint, n.pod.Spec.Tolerations) {
			untolerated = append(untolerated, taint.ToString())
		}
	}
	return untolerated
}

func parsePreferences(affinity *v1.NodeAffinity) ([]preference, error) {
	var preferences []preference
	for i, api := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		if api.Weight <= 0 {
			continue
		}
		term, err := nodeset.ParseTerm(api.Preference)
		if err != nil {
			return nil, fmt.Errorf("preferredDuringSchedulingIgnoredDuringExecution[%d]: %w", i, err)
		}
		if len(term) > 0 {
			preferences = append(preferences, preference{weight: int64(api.Weight), term: term})
		}
	}
	return preferences, nil
}

// findNamed finds the nodes that kube-scheduler would narrow its search to.
func (n *needs) findNamed() error {
	var names sets.Set[string]
	for _, plugin := range n.options.preFilterPlugins() {
		named := namedFor(plugin, n.pod)
		if named == nil {
			continue
		}
		if named.Len() == 0 {
			return rejection(plugin, "pod affinity terms conflict", "each term of the node affinity asks for a node with two names")
		}
		n.namedBy = append(n.namedBy, plugin)
		slices.Sort(n.namedBy)
		if names != nil {
			named = named.Intersection(names)
		}
		if named.Len() == 0 {
			cause := fmt.Sprintf("spec.nodeName is %s, and the node affinity names %s", n.pod.Spec.NodeName, phrase.List(sets.List(namedByAffinity(n.pod)), "or"))
			return rejection(plugin, fmt.Sprintf("node(s) didn't satisfy plugin(s) %v simultaneously", n.namedBy), cause)
		}
		names = named
	}
	if names != nil {
		// The node that a pod is nominated to goes through the filters regardless.
		n.named = n.nodes.SetOf(n.nodes.Rows(append(names.UnsortedList(), n.pod.Status.NominatedNodeName)))
	}
	return nil
}

// namedFor returns the nodes that a plugin finds named in the pod, or nil.
func namedFor(plugin string, pod *v1.Pod) sets.Set[string] {
	switch {
	case plugin == byrow.NodeName && pod.Spec.NodeName != "":
		return sets.New(pod.Spec.NodeName)
	case plugin == byrow.NodeAffinity:
		return namedByAffinity(pod)
	default:
		return nil
	}
}

// namedByAffinity returns nil unless every required term names nodes.
func namedByAffinity(pod *v1.Pod) sets.Set[string] {
	required := nodeset.RequiredAffinity(pod)
	if required == nil || len(required.NodeSelectorTerms) == 0 {
		return nil
	}
	names := sets.New[string]()
	for _, term := range required.NodeSelectorTerms {
		lists := slices.DeleteFunc(slices.Clone(term.MatchFields), func(r v1.NodeSelectorRequirement) bool {
			return r.Key != metav1.ObjectNameField || r.Operator != v1.NodeSelectorOpIn
		})
		if len(lists) == 0 {
			return nil
		}
		inAll := sets.New(lists[0].Values...)
		for _, list := range lists[1:] {
			inAll = inAll.Intersection(sets.New(list.Values...))
		}
		names = names.Union(inAll)
	}
	return names
}
