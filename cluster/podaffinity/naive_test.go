package podaffinity_test

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// naive is the policy as plain loops, for objects that an API server has admitted.
type naive struct {
	cluster.Objects
	pod     *v1.Pod
	options podaffinity.Options
}

type terms struct {
	near, away             []v1.PodAffinityTerm
	ratherNear, ratherAway []v1.WeightedPodAffinityTerm
}

func termsOf(pod *v1.Pod) terms {
	affinity := cmp.Or(pod.Spec.Affinity, &v1.Affinity{})
	near, away := cmp.Or(affinity.PodAffinity, &v1.PodAffinity{}), cmp.Or(affinity.PodAntiAffinity, &v1.PodAntiAffinity{})
	return terms{
		near.RequiredDuringSchedulingIgnoredDuringExecution, away.RequiredDuringSchedulingIgnoredDuringExecution,
		near.PreferredDuringSchedulingIgnoredDuringExecution, away.PreferredDuringSchedulingIgnoredDuringExecution,
	}
}

func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

// selects reports whether a term of the owner selects the other pod.
func (n naive) selects(owner *v1.Pod, term v1.PodAffinityTerm, other *v1.Pod) bool {
	namespaceLabels := labels.Set{v1.LabelMetadataName: other.Namespace}
	for _, namespace := range n.Namespaces {
		if namespace.Name == other.Namespace {
			namespaceLabels = namespace.Labels
		}
	}
	inScope := slices.Contains(term.Namespaces, other.Namespace) || matches(term.NamespaceSelector, namespaceLabels)
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		inScope = other.Namespace == owner.Namespace
	}
	return inScope && matches(term.LabelSelector, other.Labels)
}

// around returns the pods in the node's domain of a key.
func (n naive) around(node *v1.Node, key string) (pods []*v1.Pod) {
	for _, other := range n.Nodes {
		if together(node, other, key) {
			pods = append(pods, clusterfixture.PodsOn(n.Objects, other.Name, n.pod)...)
		}
	}
	return pods
}

func together(a, b *v1.Node, key string) bool {
	return labels.Set(a.Labels).Has(key) && labels.Set(b.Labels).Has(key) && a.Labels[key] == b.Labels[key]
}

// wanted reports whether the other pod meets all of the pod's required affinity.
func (n naive) wanted(other *v1.Pod) bool {
	return !slices.ContainsFunc(termsOf(n.pod).near, func(term v1.PodAffinityTerm) bool { return !n.selects(n.pod, term, other) })
}

func (n naive) first() bool {
	for _, term := range termsOf(n.pod).near {
		for _, node := range n.Nodes {
			if slices.ContainsFunc(n.around(node, term.TopologyKey), n.wanted) {
				return false
			}
		}
	}
	return n.wanted(n.pod)
}

func (n naive) filter(node *v1.Node) podaffinity.Reason {
	for _, term := range termsOf(n.pod).near {
		met := slices.ContainsFunc(n.around(node, term.TopologyKey), n.wanted) || n.first()
		if !met || !labels.Set(node.Labels).Has(term.TopologyKey) {
			return podaffinity.ReasonAffinity
		}
	}
	for _, term := range termsOf(n.pod).away {
		for _, other := range n.around(node, term.TopologyKey) {
			if n.selects(n.pod, term, other) {
				return podaffinity.ReasonAntiAffinity
			}
		}
	}
	for _, host := range n.Nodes {
		for _, other := range clusterfixture.PodsOn(n.Objects, host.Name, n.pod) {
			for _, term := range termsOf(other).away {
				if together(node, host, term.TopologyKey) && n.selects(other, term, n.pod) {
					return podaffinity.ReasonExistingAntiAffinity
				}
			}
		}
	}
	return podaffinity.ReasonFits
}

func (n naive) sum(node *v1.Node) (sum int64) {
	if own := termsOf(n.pod); n.options.IgnorePreferredTermsOfExistingPods && len(own.ratherNear)+len(own.ratherAway) == 0 {
		return 0
	}
	for _, host := range n.Nodes {
		add := func(owner *v1.Pod, term v1.PodAffinityTerm, target *v1.Pod, weight int32) {
			if together(node, host, term.TopologyKey) && n.selects(owner, term, target) {
				sum += int64(weight)
			}
		}
		addPreferred := func(owner, target *v1.Pod) {
			for _, w := range termsOf(owner).ratherNear {
				add(owner, w.PodAffinityTerm, target, w.Weight)
			}
			for _, w := range termsOf(owner).ratherAway {
				add(owner, w.PodAffinityTerm, target, -w.Weight)
			}
		}
		for _, other := range clusterfixture.PodsOn(n.Objects, host.Name, n.pod) {
			addPreferred(n.pod, other)
			addPreferred(other, n.pod)
			for _, term := range termsOf(other).near {
				add(other, term, n.pod, *cmp.Or(n.options.HardPodAffinityWeight, new(int32(1))))
			}
		}
	}
	return sum
}

func (n naive) score(node *v1.Node, candidates []*v1.Node) int64 {
	var sums []int64
	for _, other := range candidates {
		sums = append(sums, n.sum(other))
	}
	lowest, highest := slices.Min(sums), slices.Max(sums)
	return int64(100 * (float64(n.sum(node)-lowest) / float64(max(highest-lowest, 1))))
}
