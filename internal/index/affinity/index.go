package affinity

import (
	"iter"
	"slices"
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
	// byNamespace has a term under each namespace that it names.
	byNamespace immutable.Map[string, selector.Map[termID, indexedTerm]]
	// byBothSelectors has the terms with a namespace selector. A term's two selectors
	// are joined into one, so it is found by the rarest label of either.
	byBothSelectors selector.Map[termID, indexedTerm]
	// needingNamespaces has the label selectors of the terms that need Namespace
	// objects, each once and with the number of such terms.
	needingNamespaces selector.Map[string, int]
	owners            immutable.Map[termID, Owners]
}

// Owners counts how often each pod has a term.
type Owners = immutable.Counts[Owner]

// An Owner is a placed pod, with the row of its node.
type Owner struct {
	Entry *podindex.Entry
	Row   int32
}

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
func (x *Index) CountPod(b *immutable.Batch, owner Owner, pod *v1.Pod, sign int32) {
	terms, _ := TermsOf(pod) // A malformed term selects nothing.
	for _, t := range terms {
		id := idOf(t)
		if x.owners.Peek(id) == nil {
			x.file(b, indexedTerm{t, id})
		}
		immutable.Edit(b, &x.owners, id, func(owners *Owners) { owners.Add(b, owner, sign) })
		if x.owners.Peek(id) == nil {
			x.drop(b, indexedTerm{t, id})
		}
	}
}

func (x *Index) file(b *immutable.Batch, t indexedTerm) {
	for _, namespace := range t.Namespaces {
		x.byNamespace.Slot(b, namespace).Set(b, t.id, t.Selector, t)
	}
	if t.HasNamespaceSelector {
		x.byBothSelectors.Set(b, t.id, joinSelectors(t.Term), t)
	}
	x.countNeed(b, t.Term, +1)
}

func (x *Index) drop(b *immutable.Batch, t indexedTerm) {
	for _, namespace := range t.Namespaces {
		immutable.Edit(b, &x.byNamespace, namespace, func(terms *selector.Map[termID, indexedTerm]) { terms.Delete(b, t.id) })
	}
	x.byBothSelectors.Delete(b, t.id)
	x.countNeed(b, t.Term, -1)
}

func (x *Index) countNeed(b *immutable.Batch, t *Term, delta int) {
	if !t.NeedsNamespaces() {
		return
	}
	text := t.Selector.String()
	if terms := x.needingNamespaces.At(text) + delta; terms > 0 {
		x.needingNamespaces.Set(b, text, t.Selector, terms)
	} else {
		x.needingNamespaces.Delete(b, text)
	}
}

// ofNamespace sets a namespace's label keys apart from a pod's. No valid key has a colon.
const ofNamespace = "namespace:"

func joinSelectors(t *Term) selector.Selector {
	joint := slices.Concat(t.Selector, t.NamespaceSelector)
	for i := len(t.Selector); i < len(joint); i++ {
		joint[i].Key = ofNamespace + joint[i].Key
	}
	return joint
}

func joinLabels(pod, namespace map[string]string) map[string]string {
	joint := make(map[string]string, len(pod)+len(namespace))
	for key, value := range pod {
		if !strings.HasPrefix(key, ofNamespace) {
			joint[key] = value
		}
	}
	for key, value := range namespace {
		joint[ofNamespace+key] = value
	}
	return joint
}

// Selecting yields, once each, the terms that select the pod. It calls labelsOf for the
// labels of the pod's namespace, if some term has a namespace selector.
func (x *Index) Selecting(pod *v1.Pod, labelsOf func(namespace string) map[string]string) iter.Seq2[*Term, Owners] {
	var terms []indexedTerm
	if x.byBothSelectors.Len() > 0 {
		terms = x.byBothSelectors.AppendMatching(nil, joinLabels(pod.Labels, labelsOf(pod.Namespace)))
		terms = slices.DeleteFunc(terms, func(t indexedTerm) bool { return t.names(pod.Namespace) }) // These follow.
	}
	named := x.byNamespace.At(pod.Namespace)
	terms = named.AppendMatching(terms, pod.Labels)
	return func(yield func(*Term, Owners) bool) {
		for _, t := range terms {
			if !yield(t.Term, x.owners.At(t.id)) {
				return
			}
		}
	}
}

// NeedsNamespaces reports whether a term that matches the pod's labels needs Namespace objects.
func (x *Index) NeedsNamespaces(pod *v1.Pod) bool {
	return len(x.needingNamespaces.AppendMatching(nil, pod.Labels)) > 0
}
