package podaffinity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/affinity"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podindex"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// An Explanation is the verdict and score of one node, with the terms and pods
// behind both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Score is relative to the explained nodes that fit, and 0 for the others.
	Score int64 `json:"score"`
	// Sum is the total weight around the node, which kube-scheduler calls the raw score.
	Sum int64 `json:"sum"`
	// First is set if no placed pod meets the pod's required affinity but the pod
	// itself does. Any node with the topology keys then meets it.
	First bool `json:"first,omitempty"`
	// Matches are the terms that refuse the node, or else those that it meets and
	// is scored by. They show the snapshot's pods, and not the changes of
	// [Evaluation.WithPod] and [Evaluation.WithoutPod].
	Matches []Match `json:"matches,omitempty"`
}

// A Match is what one term finds around one node.
type Match struct {
	Term
	// MissingLabel is set if the node lacks the topology key, and Domain is
	// otherwise its value.
	MissingLabel bool   `json:"missingLabel,omitempty"`
	Domain       string `json:"domain"`
	// Pods counts the pods in the domain that the term selects, or that have it.
	// Pod is the namespace and name of the first.
	Pods int    `json:"pods"`
	Pod  string `json:"pod,omitempty"`
	// Elsewhere counts such pods in the key's other domains.
	Elsewhere int `json:"elsewhere"`
}

// A Term is an affinity term as it was applied.
type Term struct {
	// Existing is set for a placed pod's term that selects the pod being evaluated.
	Existing bool `json:"existing,omitempty"`
	Anti     bool `json:"anti,omitempty"`
	Required bool `json:"required,omitempty"`
	// Weight is what each of the pods adds to the sum.
	Weight      int64  `json:"weight,omitempty"`
	TopologyKey string `json:"topologyKey"`
	// Selector is in the syntax of kubectl's -l flag. For the pod's required
	// affinity it joins all the terms, since one pod has to meet them all.
	Selector string `json:"selector"`
	// The term looks in Namespaces, and in those that NamespaceSelector matches
	// unless that is nil.
	Namespaces        []string `json:"namespaces,omitempty"`
	NamespaceSelector *string  `json:"namespaceSelector,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations, findings := make([]Explanation, len(nodes)), e.findings()
	var fitting []string
	for i, node := range nodes {
		reason, row := e.Filter(node), e.nodes.Row(node)
		x := Explanation{Node: node, Fits: reason.Fits(), Reason: reason, Sum: e.sum(row), First: len(e.required) > 0 && e.isFirst()}
		for _, f := range findings {
			if match := f.around(row); e.bearsOn(reason, row, f, match) {
				x.Matches = append(x.Matches, match)
			}
		}
		explanations[i] = x
		if x.Fits {
			fitting = append(fitting, node)
		}
	}
	scores := e.Score(fitting)
	for i := range explanations {
		if explanations[i].Fits {
			explanations[i].Score, scores = scores[0], scores[1:]
		}
	}
	return explanations
}

func (e *Evaluation) bearsOn(reason Reason, row int32, f *finding, match Match) bool {
	switch reason {
	case ReasonFits:
		return match.Pods > 0 && (f.effect == attracts || f.effect == sways)
	case ReasonAffinity:
		return f.effect == attracts && f.TopologyKey == e.unmetAffinity(row).key
	case ReasonAntiAffinity:
		return match.Pods > 0 && f.effect == isAvoided
	case ReasonExistingAntiAffinity:
		return match.Pods > 0 && f.effect == repels
	default:
		return false
	}
}

// A finding is one term with the pods that it ties to the subject, by domain.
type finding struct {
	Term
	effect   effect
	column   *nodeset.Column
	byDomain map[int32]group
	pods     int
}

type group struct {
	pods  int
	first *podindex.Entry
}

func (e *Evaluation) findings() []*finding {
	var own, existing []*finding
	for _, tally := range e.tallies[attracts] {
		own = append(own, e.findSelected(e.required, tie{attracts, tally.key, 0}))
	}
	for i, t := range e.others {
		own = append(own, e.findSelected(e.others[i:i+1], e.ownTie(t)))
	}
	for t, owners := range e.termsOnSubject() {
		if tie, ok := e.placedTie(t); ok {
			f := e.newFinding(t, t.Selector, tie)
			f.Existing = true
			for entry := range owners.All() {
				e.note(f, entry)
			}
			existing = append(existing, f)
		}
	}
	slices.SortFunc(existing, func(a, b *finding) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	return append(own, existing...)
}

func (e *Evaluation) findSelected(terms []*affinity.Term, t tie) *finding {
	var joint selector.Selector
	for _, term := range terms {
		joint = append(joint, term.Selector...)
	}
	f := e.newFinding(terms[0], joint, t)
	for namespace, sel := range e.scopes(terms) {
		for entry := range namespace.Selected(sel) {
			e.note(f, entry)
		}
	}
	return f
}

func (e *Evaluation) newFinding(t *affinity.Term, sel selector.Selector, tie tie) *finding {
	f := &finding{
		Term:   Term{Anti: t.Anti, Required: !t.Preferred, TopologyKey: tie.key, Selector: sel.String(), Namespaces: slices.Clone(t.Namespaces)},
		effect: tie.effect, column: e.nodes.Column(tie.key), byDomain: map[int32]group{},
	}
	if tie.effect == sways {
		f.Weight = tie.weight
	}
	if t.HasNamespaceSelector {
		f.NamespaceSelector = new(t.NamespaceSelector.String())
	}
	return f
}

func (e *Evaluation) note(f *finding, entry *podindex.Entry) {
	domain := f.column.At(e.index.RowOf(entry))
	if domain == nodeset.None || entry == e.own.Entry {
		return
	}
	g := f.byDomain[domain]
	if g.first == nil || object.CompareKeys(entry.NamespacedName, g.first.NamespacedName) < 0 {
		g.first = entry
	}
	g.pods++
	f.byDomain[domain] = g
	f.pods++
}

func (f *finding) around(row int32) Match {
	domain := f.column.At(row)
	g := f.byDomain[domain]
	m := Match{Term: f.Term, MissingLabel: domain == nodeset.None, Domain: f.column.Value(domain), Pods: g.pods, Elsewhere: f.pods - g.pods}
	if g.first != nil {
		m.Pod = g.first.String()
	}
	return m
}

func (f *finding) sortKey() string {
	return fmt.Sprint(f.Anti, f.Required, f.Weight, " ", f.TopologyKey, " ", f.selectorText(), " ", f.scopeText())
}
