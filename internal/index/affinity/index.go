package affinity

import (
	"iter"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// An Index finds the placed pods' terms that select a given pod. Replicas have
// the same terms, so each distinct term is filed once, with the pods that have it.
// It forks by assignment, and the zero Index is empty.
type Index struct {
	// A term is filed under each of its namespaces, or if it has a namespace
	// selector, in anyNamespace instead.
	byNamespace  immutable.Map[string, selector.Map[termID, indexedTerm]]
	anyNamespace selector.Map[termID, indexedTerm]
	owners       immutable.Map[termID, Owners]
}

// Owners counts how often each pod has a term.
type Owners = immutable.Counts[*podindex.Entry]

type indexedTerm struct {
	*Term
	id termID
}

// A termID is equal for equal terms.
type termID struct {
	Kind
	weight int32
	text   string
}

func idOf(t *Term) termID {
	parts := append([]string{t.TopologyKey, t.Selector.String(), t.NamespaceSelector.String()}, t.Namespaces...)
	return termID{t.Kind, t.Weight, strings.Join(parts, "\x00")}
}

// CountPod adds the terms of a placed pod, or for sign -1 takes them away.
func (x *Index) CountPod(b *immutable.Batch, entry *podindex.Entry, pod *v1.Pod, sign int32) {
	terms, _ := TermsOf(pod) // A malformed term selects nothing.
	for _, t := range terms {
		id := idOf(t)
		if x.owners.Peek(id) == nil {
			x.editMapsOf(b, t, func(m *selector.Map[termID, indexedTerm]) { m.Set(b, id, t.Selector, indexedTerm{t, id}) })
		}
		immutable.Edit(b, &x.owners, id, func(owners *Owners) { owners.Add(b, entry, sign) })
		if x.owners.Peek(id) == nil {
			x.editMapsOf(b, t, func(m *selector.Map[termID, indexedTerm]) { m.Delete(b, id) })
		}
	}
}

// editMapsOf applies a change to each map that the term is filed in.
func (x *Index) editMapsOf(b *immutable.Batch, t *Term, change func(*selector.Map[termID, indexedTerm])) {
	if t.HasNamespaceSelector {
		change(&x.anyNamespace)
		return
	}
	for _, namespace := range t.Namespaces {
		immutable.Edit(b, &x.byNamespace, namespace, change)
	}
}

// Matching yields the terms that may select the pod: their label selectors match it,
// and they either name its namespace or have a namespace selector. The index knows
// no namespace's labels, so the caller finishes the check with [Term.Covers].
func (x *Index) Matching(pod *v1.Pod) iter.Seq2[*Term, Owners] {
	return func(yield func(*Term, Owners) bool) {
		named := x.byNamespace.At(pod.Namespace)
		for _, f := range x.anyNamespace.AppendMatching(named.AppendMatching(nil, pod.Labels), pod.Labels) {
			if !yield(f.Term, x.owners.At(f.id)) {
				return
			}
		}
	}
}
