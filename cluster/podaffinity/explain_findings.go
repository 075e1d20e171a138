package podaffinity

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A finding is one term with the placed pods that it matches with the incoming pod, by domain.
type finding struct {
	Term
	effect   effect
	column   *nodeset.Column
	byDomain map[int32]group
	pods     int
	// firstDomain is the least value of a domain that has pods.
	firstDomain string
	// outOfScope names a pod that only its namespace keeps from being selected.
	outOfScope string
}

type group struct {
	pods  int
	first types.NamespacedName
}

// findings has the pod's own terms in their order, and then the placed pods', sorted.
func (e *Evaluation) findings() []*finding {
	var own []*finding
	moved := e.index.Replay(e.moves)
	for _, tally := range e.tallies[requiredAffinity] {
		own = append(own, e.findSelected(e.required, contribution{requiredAffinity, tally.key, 0}, moved))
	}
	for i, t := range e.others {
		own = append(own, e.findSelected(e.others[i:i+1], e.ownContribution(t), moved))
	}
	return append(own, e.findSelecting(moved)...)
}

// findSelected finds the pods that all these terms of the incoming pod select.
func (e *Evaluation) findSelected(terms []*affinity.Term, c contribution, moved core.Moved) *finding {
	joint := e.join(terms)
	f := e.newFinding(joint, c)
	if len(terms) > 1 {
		f.Joined = len(terms)
	}
	for namespace, sel := range e.scopes(terms) {
		for entry := range namespace.Selected(sel) {
			if !moved.Left[entry] {
				f.count(entry.NamespacedName, e.index.RowOf(entry))
			}
		}
	}
	for _, m := range moved.Arrived {
		if e.allSelect(terms, m.Pod) {
			f.count(object.Key(m.Pod), m.Row)
		}
	}
	if c.effect == requiredAffinity && f.pods == 0 {
		f.outOfScope = e.firstOutOfScope(joint, moved)
	}
	return f
}

// join returns one term that selects what all of these do.
func (in *incomingPod) join(terms []*affinity.Term) *affinity.Term {
	joint := &affinity.Term{Kind: terms[0].Kind, HasNamespaceSelector: true}
	for _, t := range terms {
		joint.Selector = append(joint.Selector, t.Selector...)
		joint.Namespaces = append(joint.Namespaces, t.Namespaces...)
		joint.NamespaceSelector = append(joint.NamespaceSelector, t.NamespaceSelector...)
		joint.HasNamespaceSelector = joint.HasNamespaceSelector && t.HasNamespaceSelector
	}
	slices.Sort(joint.Namespaces)
	joint.Namespaces = slices.DeleteFunc(slices.Compact(joint.Namespaces), func(name string) bool {
		return slices.ContainsFunc(terms, func(t *affinity.Term) bool { return !in.covers(t, name) })
	})
	return joint
}

// firstOutOfScope names a pod that has the labels but is in another namespace. It
// points to a common mistake: a term that leaves out its namespaces.
func (in *incomingPod) firstOutOfScope(t *affinity.Term, moved core.Moved) string {
	var names []string
	namespaces, _ := in.index.Pods.NamespacesWith(t.Selector)
	for namespace := range namespaces {
		if in.covers(t, namespace) {
			continue
		}
		for entry := range in.index.Pods.Namespace(namespace).Selected(t.Selector) {
			if in.index.RowOf(entry) != nodeset.None && !moved.Left[entry] {
				names = append(names, entry.String())
			}
		}
	}
	for _, m := range moved.Arrived {
		if !in.covers(t, m.Pod.Namespace) && t.Selector.Matches(m.Pod.Labels) {
			names = append(names, object.Key(m.Pod).String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names)
}

// findSelecting finds the placed pods' terms that select the incoming pod. A term that a
// pod has twice counts twice, and so has two findings.
func (e *Evaluation) findSelecting(moved core.Moved) []*finding {
	copies := map[string][]*finding{}
	findingsOf := func(t *affinity.Term, key string, n int) []*finding {
		for len(copies[key]) < n {
			c, _ := e.placedContribution(t)
			f := e.newFinding(t, c)
			f.Existing = true
			copies[key] = append(copies[key], f)
		}
		return copies[key][:n]
	}
	for t, owners := range e.termsSelectingPod() {
		key := sortKey(t)
		for owner, n := range owners.All() {
			if _, counts := e.placedContribution(t); counts && !moved.Left[owner.Entry] {
				for _, f := range findingsOf(t, key, int(n)) {
					f.count(owner.Entry.NamespacedName, owner.Row)
				}
			}
		}
	}
	for _, m := range moved.Arrived {
		terms, _ := affinity.TermsOf(m.Pod) // A malformed term selects nothing.
		seen := map[string]int{}
		for _, t := range terms {
			if _, counts := e.placedContribution(t); counts && e.selects(t, e.pod) {
				key := sortKey(t)
				seen[key]++
				findingsOf(t, key, seen[key])[seen[key]-1].count(object.Key(m.Pod), m.Row)
			}
		}
	}
	var findings []*finding
	for _, key := range slices.Sorted(maps.Keys(copies)) {
		findings = append(findings, copies[key]...)
	}
	return findings
}

func sortKey(t *affinity.Term) string {
	return fmt.Sprintf("%s %d %q", t.Kind, t.Weight, append([]string{t.TopologyKey, t.Selector.String(), t.NamespaceSelector.String()}, t.Namespaces...))
}

func (e *Evaluation) newFinding(t *affinity.Term, c contribution) *finding {
	f := &finding{
		Term:   Term{Anti: t.Anti, Required: !t.Preferred, TopologyKey: c.key, Selector: t.Selector.String(), Namespaces: slices.Clone(t.Namespaces)},
		effect: c.effect, column: e.nodes.Column(c.key), byDomain: map[int32]group{},
	}
	if slices.ContainsFunc(t.Selector, func(r selector.Requirement) bool { return r.Key == "" }) {
		f.Selector = selector.Nothing().String()
	}
	if c.effect == scoring {
		f.Weight = c.weight
	}
	if t.HasNamespaceSelector {
		f.NamespaceSelector = new(t.NamespaceSelector.String())
	}
	return f
}

// count adds a pod in a row, which may be None.
func (f *finding) count(pod types.NamespacedName, row int32) {
	domain := f.column.At(row)
	if domain == nodeset.None {
		return
	}
	g := f.byDomain[domain]
	if g.pods == 0 || object.CompareKeys(pod, g.first) < 0 {
		g.first = pod
	}
	if value := f.column.Value(domain); f.pods == 0 || value < f.firstDomain {
		f.firstDomain = value
	}
	g.pods++
	f.byDomain[domain] = g
	f.pods++
}

func (f *finding) around(row int32) Match {
	domain := f.column.At(row)
	g := f.byDomain[domain]
	m := Match{
		Term: f.Term, MissingLabel: domain == nodeset.None, UnusedKey: f.column.Len() == 0,
		Domain: f.column.Value(domain), Pods: g.pods, Elsewhere: f.pods - g.pods,
	}
	if g.pods > 0 {
		m.Pod = g.first.String()
	} else {
		m.OtherDomain, m.OtherPod = f.firstDomain, f.outOfScope
	}
	return m
}
