package topologyspread_test

import (
	"maps"
	"math"
	"math/big"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/taints"
	"github.com/schedpolicy/schedpolicy/topologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

// naive is a simple version of the indexed code: it scans, and keeps nothing.
type naive topologyspreadtest.Scenario

type naiveConstraint struct {
	v1.TopologySpreadConstraint
	selector labels.Selector
}

func (s naive) count(selector labels.Selector, node *v1.Node) int {
	count := 0
	for _, p := range s.Objects.Pods {
		live := p.DeletionTimestamp == nil && p.Status.Phase != v1.PodSucceeded && p.Status.Phase != v1.PodFailed
		neighbour := p.Spec.NodeName == node.Name && p.Namespace == s.Pod.Namespace && p.Name != s.Pod.Name
		if live && neighbour && !selector.Empty() && selector.Matches(labels.Set(p.Labels)) {
			count++
		}
	}
	return count
}

func and(pairs labels.Set, api *metav1.LabelSelector) labels.Selector {
	selector, _ := metav1.LabelSelectorAsSelector(api)
	requirements, _ := labels.SelectorFromValidatedSet(pairs).Requirements()
	return selector.Add(requirements...)
}

func (s naive) workloadSelector() labels.Selector {
	pairs, api := labels.Set{}, &metav1.LabelSelector{}
	for _, service := range s.Objects.Services {
		if service.Namespace == s.Pod.Namespace && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(s.Pod.Labels)) {
			maps.Copy(pairs, service.Spec.Selector)
		}
	}
	controls := func(apiVersion, kind string, o metav1.Object) bool {
		ref := metav1.GetControllerOf(s.Pod)
		return ref != nil && ref.APIVersion == apiVersion && ref.Kind == kind && ref.Name == o.GetName() && o.GetNamespace() == s.Pod.Namespace
	}
	for _, rc := range s.Objects.ReplicationControllers {
		if controls("v1", "ReplicationController", rc) {
			maps.Copy(pairs, rc.Spec.Selector)
		}
	}
	for _, rs := range s.Objects.ReplicaSets {
		if controls("apps/v1", "ReplicaSet", rs) && rs.Spec.Selector != nil {
			api = rs.Spec.Selector
		}
	}
	for _, set := range s.Objects.StatefulSets {
		if controls("apps/v1", "StatefulSet", set) && set.Spec.Selector != nil {
			api = set.Spec.Selector
		}
	}
	return and(pairs, api)
}

func (s naive) systemDefaults() bool {
	return len(s.Pod.Spec.TopologySpreadConstraints) == 0 && s.Options.DefaultingType != topologyspread.ListDefaulting
}

func (s naive) constraints(when v1.UnsatisfiableConstraintAction) []naiveConstraint {
	var all []naiveConstraint
	for _, c := range s.Pod.Spec.TopologySpreadConstraints {
		pairs := labels.Set{}
		for key, value := range s.Pod.Labels {
			if slices.Contains(c.MatchLabelKeys, key) {
				pairs[key] = value
			}
		}
		all = append(all, naiveConstraint{c, and(pairs, c.LabelSelector)})
	}
	if selector := s.workloadSelector(); len(all) == 0 && !selector.Empty() {
		defaults := s.Options.DefaultConstraints
		if s.systemDefaults() {
			defaults = []v1.TopologySpreadConstraint{
				{TopologyKey: v1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: v1.ScheduleAnyway},
				{TopologyKey: v1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: v1.ScheduleAnyway},
			}
		}
		for _, c := range defaults {
			all = append(all, naiveConstraint{c, selector})
		}
	}
	return slices.DeleteFunc(all, func(c naiveConstraint) bool { return c.WhenUnsatisfiable != when })
}

func (s naive) hasKeys(node *v1.Node, constraints []naiveConstraint) bool {
	return s.systemDefaults() || !slices.ContainsFunc(constraints, func(c naiveConstraint) bool { return !metav1.HasLabel(node.ObjectMeta, c.TopologyKey) })
}

func (s naive) domains(c naiveConstraint) map[string]int {
	counts := map[string]int{}
	for _, node := range s.Objects.Nodes {
		inAffinity, _ := nodeaffinity.GetRequiredNodeAffinity(s.Pod).Match(node)
		ignoresAffinity := c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == v1.NodeInclusionPolicyIgnore
		affinityOK := inAffinity || ignoresAffinity
		taintsOK := c.NodeTaintsPolicy == nil || *c.NodeTaintsPolicy == v1.NodeInclusionPolicyIgnore ||
			taints.Blocking(node.Spec.Taints, s.Pod.Spec.Tolerations) == nil
		if affinityOK && taintsOK && s.hasKeys(node, s.constraints(c.WhenUnsatisfiable)) {
			counts[node.Labels[c.TopologyKey]] += s.count(c.selector, node)
		}
	}
	return counts
}

func (s naive) filter(node *v1.Node) topologyspread.Reason {
	for _, c := range s.constraints(v1.DoNotSchedule) {
		value, ok := node.Labels[c.TopologyKey]
		if !ok {
			return topologyspread.ReasonMissingLabel
		}
		domains := s.domains(c)
		skew := domains[value]
		if c.selector.Matches(labels.Set(s.Pod.Labels)) {
			skew++
		}
		enoughDomains := c.MinDomains == nil || len(domains) >= int(*c.MinDomains)
		if len(domains) > 0 && enoughDomains {
			skew -= slices.Min(slices.Collect(maps.Values(domains)))
		}
		if skew > int(c.MaxSkew) {
			return topologyspread.ReasonSkew
		}
	}
	return topologyspread.ReasonFits
}

func (s naive) score(candidates []*v1.Node) []int64 {
	soft := s.constraints(v1.ScheduleAnyway)
	scored := slices.DeleteFunc(slices.Clone(candidates), func(node *v1.Node) bool { return len(soft) == 0 || !s.hasKeys(node, soft) })
	raw := map[*v1.Node]int64{}
	for _, node := range scored {
		sum := 0.0
		for _, c := range soft {
			values := map[string]bool{}
			for _, other := range scored {
				values[other.Labels[c.TopologyKey]] = true
			}
			count, size := s.domains(c)[node.Labels[c.TopologyKey]], len(values)
			if c.TopologyKey == v1.LabelHostname {
				count, size = s.count(c.selector, node), len(scored)
			}
			if metav1.HasLabel(node.ObjectMeta, c.TopologyKey) {
				sum += float64(count)*math.Log(float64(size+2)) + float64(c.MaxSkew-1)
			}
		}
		raw[node] = int64(math.Round(sum))
	}
	scores, raws := make([]int64, len(candidates)), slices.Collect(maps.Values(raw))
	for i, node := range candidates {
		if _, ok := raw[node]; ok && slices.Max(raws) == 0 {
			scores[i] = 100
		} else if ok {
			scores[i] = 100 * (slices.Max(raws) + slices.Min(raws) - raw[node]) / slices.Max(raws)
		}
	}
	return scores
}

func naiveZone(node *v1.Node) [2]string {
	either := func(beta, stable string) string {
		if value, ok := node.Labels[beta]; ok {
			return value
		}
		return node.Labels[stable]
	}
	return [2]string{either(v1.LabelFailureDomainBetaRegion, v1.LabelTopologyRegion), either(v1.LabelFailureDomainBetaZone, v1.LabelTopologyZone)}
}

func (s naive) selectorSpread(candidates []*v1.Node) []int64 {
	scores := make([]int64, len(candidates))
	if len(s.Pod.Spec.TopologySpreadConstraints) > 0 {
		return scores
	}
	selector, totals := s.workloadSelector(), map[[2]string]int{}
	for _, node := range s.Objects.Nodes {
		totals[naiveZone(node)] += s.count(selector, node)
	}
	delete(totals, [2]string{})
	mostOnNode, mostInZone := 0, 0
	for _, node := range candidates {
		mostOnNode, mostInZone = max(mostOnNode, s.count(selector, node)), max(mostInZone, totals[naiveZone(node)])
	}
	part := func(thirds, count, most int) *big.Rat {
		most = max(most, 1)
		return big.NewRat(int64(100*thirds*(most-count)), int64(3*most))
	}
	for i, node := range candidates {
		score := part(3, s.count(selector, node), mostOnNode)
		if total, zoned := totals[naiveZone(node)]; zoned {
			score.Add(part(1, s.count(selector, node), mostOnNode), part(2, total, mostInZone))
		}
		scores[i] = score.Num().Int64() / score.Denom().Int64()
	}
	return scores
}
