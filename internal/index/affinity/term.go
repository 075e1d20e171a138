// Package affinity parses the terms of inter-pod affinity, and indexes those of
// the placed pods by the pods that they select.
package affinity

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Kind is one of a pod's four lists of terms.
type Kind struct{ Anti, Preferred bool }

// String returns the list's path under spec.affinity.
func (k Kind) String() string {
	affinity, list := "podAffinity", "required"
	if k.Anti {
		affinity = "podAntiAffinity"
	}
	if k.Preferred {
		list = "preferred"
	}
	return affinity + "." + list + "DuringSchedulingIgnoredDuringExecution"
}

// A Term is a valid term with its defaults filled in.
type Term struct {
	Kind
	Weight      int32 // of a preferred term
	TopologyKey string
	Selector    selector.Selector
	// The term looks in these namespaces, sorted, and if HasNamespaceSelector is
	// set, also in those that NamespaceSelector matches.
	Namespaces           []string
	NamespaceSelector    selector.Selector
	HasNamespaceSelector bool
}

// Covers reports whether the term looks in the namespace, which has these labels.
func (t *Term) Covers(namespace string, labels map[string]string) bool {
	return t.names(namespace) || t.HasNamespaceSelector && t.NamespaceSelector.Matches(labels)
}

func (t *Term) names(namespace string) bool {
	_, found := slices.BinarySearch(t.Namespaces, namespace)
	return found
}

// NeedsNamespaces reports whether the term selects namespaces by a label that only
// their objects can show.
func (t *Term) NeedsNamespaces() bool {
	notName := func(r selector.Requirement) bool { return r.Key != v1.LabelMetadataName }
	return t.HasNamespaceSelector && slices.ContainsFunc(t.NamespaceSelector, notName)
}

// TermsOf returns the pod's terms. As in kube-scheduler, a list with a malformed
// term is left out whole; the error names each such term.
func TermsOf(pod *v1.Pod) ([]*Term, error) {
	a := pod.Spec.Affinity
	if a == nil {
		return nil, nil
	}
	p := parser{pod: pod}
	if a.PodAffinity != nil {
		p.addLists(false, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a.PodAntiAffinity != nil {
		p.addLists(true, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return p.terms, p.err
}

type parser struct {
	pod   *v1.Pod
	terms []*Term
	err   error
}

func (p *parser) addLists(anti bool, required []v1.PodAffinityTerm, preferred []v1.WeightedPodAffinityTerm) {
	p.addList(Kind{Anti: anti}, len(required), func(i int) (*v1.PodAffinityTerm, int32) { return &required[i], 0 })
	p.addList(Kind{Anti: anti, Preferred: true}, len(preferred), func(i int) (*v1.PodAffinityTerm, int32) {
		return &preferred[i].PodAffinityTerm, preferred[i].Weight
	})
}

func (p *parser) addList(kind Kind, length int, item func(i int) (term *v1.PodAffinityTerm, weight int32)) {
	before := len(p.terms)
	for i := range length {
		api, weight := item(i)
		term, err := parseTerm(p.pod, api)
		if err != nil {
			p.terms, p.err = p.terms[:before], errors.Join(p.err, fmt.Errorf("spec.affinity.%s[%d]: %w", kind, i, err))
			return
		}
		term.Kind, term.Weight = kind, weight
		p.terms = append(p.terms, term)
	}
}

func parseTerm(pod *v1.Pod, api *v1.PodAffinityTerm) (*Term, error) {
	t := &Term{TopologyKey: api.TopologyKey, HasNamespaceSelector: api.NamespaceSelector != nil}
	var err error
	t.Selector, err = selector.Parse(withLabelKeys(pod, api))
	if err != nil {
		return nil, fmt.Errorf("labelSelector: %w", err)
	}
	t.NamespaceSelector, err = selector.Parse(api.NamespaceSelector)
	if err != nil {
		return nil, fmt.Errorf("namespaceSelector: %w", err)
	}
	t.Namespaces = slices.Compact(slices.Sorted(slices.Values(api.Namespaces)))
	if len(t.Namespaces) == 0 && !t.HasNamespaceSelector {
		t.Namespaces = []string{pod.Namespace}
	}
	return t, nil
}

// withLabelKeys merges matchLabelKeys and mismatchLabelKeys into a manifest's
// selector. The API server does that once, when it creates a pod, and later
// changes to the pod's labels have no effect.
func withLabelKeys(pod *v1.Pod, api *v1.PodAffinityTerm) *metav1.LabelSelector {
	if api.LabelSelector == nil || len(api.MatchLabelKeys)+len(api.MismatchLabelKeys) == 0 || !object.IsManifest(pod) {
		return api.LabelSelector
	}
	merged := api.LabelSelector.DeepCopy()
	add := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok {
				merged.MatchExpressions = append(merged.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	add(api.MatchLabelKeys, metav1.LabelSelectorOpIn)
	add(api.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	return merged
}
