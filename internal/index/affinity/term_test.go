package affinity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

const web = "topologyKey: zone, labelSelector: {matchLabels: {app: web}}"

// avoiding returns a pod with these terms of required anti-affinity.
func avoiding(terms string, texts ...string) *v1.Pod {
	spec := "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}"
	return cf.Fill(cf.Pod("p", "n", spec, "metadata: {labels: {app: web, rev: two, tier: front}}"), texts...)
}

func TestTermsHaveTheirDefaults(t *testing.T) {
	const keys = "{" + web + ", matchLabelKeys: [rev, absent], mismatchLabelKeys: [tier]}"
	for want, pod := range map[string]*v1.Pod{
		"app=web in [shop]":   avoiding("{" + web + "}"),
		"app=web in [a b]":    avoiding("{" + web + ", namespaces: [b, a, b]}"),
		"app=web in []":       avoiding("{" + web + ", namespaceSelector: {}}"),
		"<nothing> in [shop]": avoiding("{topologyKey: zone, matchLabelKeys: [rev]}"),
		"app=web,rev=two,tier notin (front) in [shop]": avoiding(keys),
		"app=web in [admitted]":                        avoiding(keys, "metadata: {namespace: admitted, uid: u}"),
	} {
		terms, err := affinity.TermsOf(pod)
		cf.Must(t, err)
		cf.Same(t, "term", fmt.Sprint(terms[0].Selector, " in ", terms[0].Namespaces), want)
	}
}

func TestAMalformedTermVoidsItsListAlone(t *testing.T) {
	pod := avoiding("{"+web+"}, {labelSelector: {matchLabels: {'a b': c}}}",
		"spec: {affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, podAffinityTerm: {"+web+"}}]}}}")
	terms, err := affinity.TermsOf(pod)
	if err == nil || !strings.HasPrefix(err.Error(), "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[1]: labelSelector") {
		t.Errorf("the error is %v", err)
	}
	if len(terms) != 1 || terms[0].Kind != (affinity.Kind{Preferred: true}) || terms[0].Weight != 7 {
		t.Errorf("the terms are %v", terms)
	}
}

func TestReplicasShareATermUntilTheLastIsGone(t *testing.T) {
	var index affinity.Index
	replica, everywhere := avoiding("{"+web+"}"), avoiding("{"+web+", namespaceSelector: {}}")
	first, second, third := new(podindex.Entry), new(podindex.Entry), new(podindex.Entry)
	ownersByTerm := func(index affinity.Index, probe *v1.Pod) (counts []int) {
		for _, owners := range index.Selecting(probe, func(string) map[string]string { return nil }) {
			counts = append(counts, owners.Len())
		}
		slices.Sort(counts)
		return counts
	}
	b := new(immutable.Batch)
	index.CountPod(b, affinity.Owner{Entry: first}, replica, +1)
	index.CountPod(b, affinity.Owner{Entry: second}, replica, +1)
	index.CountPod(b, affinity.Owner{Entry: third}, everywhere, +1)
	full := index
	index.CountPod(new(immutable.Batch), affinity.Owner{Entry: first}, replica, -1)
	cf.Same(t, "owners without one replica", ownersByTerm(index, replica), []int{1, 1})
	index.CountPod(new(immutable.Batch), affinity.Owner{Entry: second}, replica, -1)
	cf.Same(t, "owners without both", ownersByTerm(index, replica), []int{1})

	cf.Same(t, "owners in the fork", ownersByTerm(full, replica), []int{1, 2})
	cf.Same(t, "owners for another namespace", ownersByTerm(full, avoiding("", "metadata: {namespace: other}")), []int{1})
	cf.Same(t, "owners for other labels", ownersByTerm(full, avoiding("", "metadata: {labels: {app: db}}")), nil)
}

func TestANamespaceSelectorGoesByTheNamespacesLabelsAlone(t *testing.T) {
	var index affinity.Index
	owner, entry := avoiding("{"+web+", namespaces: [named], namespaceSelector: {matchLabels: {app: shop}}}"), new(podindex.Entry)
	index.CountPod(new(immutable.Batch), affinity.Owner{Entry: entry}, owner, +1)
	for name, c := range map[string]struct {
		namespace, itsApp, podLabels string
		terms                        int
	}{
		"selected":                           {"other", "shop", "app: web", 1},
		"named":                              {"named", "bank", "app: web", 1},
		"named and selected":                 {"named", "shop", "app: web", 1},
		"neither":                            {"other", "bank", "app: web", 0},
		"the labels the wrong way round":     {"other", "web", "app: shop", 0},
		"a pod's label poses as a namespace": {"other", "", "app: web, 'namespace:app': shop", 0},
	} {
		labels := map[string]string{}
		if c.itsApp != "" {
			labels["app"] = c.itsApp
		}
		pod, terms := cf.Pod("p", "", "", "metadata: {namespace: "+c.namespace+", labels: {"+c.podLabels+"}}"), 0
		for range index.Selecting(pod, func(string) map[string]string { return labels }) {
			terms++
		}
		cf.Same(t, name, terms, c.terms)
	}
}

func TestNamespacesAreNeededUntilTheLastSuchTermIsGone(t *testing.T) {
	var index affinity.Index
	entry, needed := new(podindex.Entry), []bool{}
	for _, step := range []struct {
		labels string
		sign   int32
	}{{v1.LabelMetadataName + ": a", +1}, {"team: a", +1}, {"team: b", +1}, {"team: a", -1}, {"team: b", -1}} {
		owner := avoiding("{" + web + ", namespaceSelector: {matchLabels: {" + step.labels + "}}}")
		index.CountPod(new(immutable.Batch), affinity.Owner{Entry: entry}, owner, step.sign)
		needed = append(needed, index.NeedsNamespaces(owner))
		cf.Same(t, "needed for other labels", index.NeedsNamespaces(cf.Pod("db", "", "")), false)
	}
	cf.Same(t, "needed after each step", needed, []bool{false, true, true, true, false})
}
