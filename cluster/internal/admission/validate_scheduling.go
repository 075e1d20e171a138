package admission

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// validateScheduling is for the fields that say where a pod may go.
func validateScheduling(spec *v1.PodSpec) *fault {
	affinity := ptr.Deref(spec.Affinity, v1.Affinity{})
	return cmp.Or(
		validateLabels("nodeSelector", spec.NodeSelector),
		each("tolerations", spec.Tolerations, validateToleration),
		validateNodeAffinity(affinity.NodeAffinity).under("affinity.nodeAffinity"),
		validatePodAffinity(affinity.PodAffinity).under("affinity.podAffinity"),
		validatePodAffinity((*v1.PodAffinity)(affinity.PodAntiAffinity)).under("affinity.podAntiAffinity"),
		validateSpread(spec.TopologySpreadConstraints),
		each("schedulingGates", spec.SchedulingGates, func(gate *v1.PodSchedulingGate) *fault {
			first := &spec.SchedulingGates[slices.Index(spec.SchedulingGates, *gate)]
			return cmp.Or(validateText("name", gate.Name, isLabelKey, "name"), faultIf(first != gate, "name", "is also that of another gate"))
		}),
		oneOf("preemptionPolicy", ptr.Deref(spec.PreemptionPolicy, ""), v1.PreemptLowerPriority, v1.PreemptNever))
}

func validateToleration(t *v1.Toleration) *fault {
	exists := t.Operator == v1.TolerationOpExists
	if t.Key != "" && !isLabelKey(t.Key) {
		return validateKey("key", t.Key)
	}
	return cmp.Or(
		oneOf("operator", t.Operator, v1.TolerationOpEqual, v1.TolerationOpExists),
		faultIf(t.Key == "" && !exists, "operator", "must be Exists if there is no key"),
		faultIf(exists && t.Value != "", "value", "must be empty for the operator Exists"),
		validateText("value", t.Value, isLabelValue, "label value"),
		oneOf("effect", t.Effect, v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute),
		faultIf(t.TolerationSeconds != nil && t.Effect != v1.TaintEffectNoExecute, "effect", "must be NoExecute with tolerationSeconds"))
}

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func validateWeight(weight int32) *fault {
	return faultIf(weight < 1 || weight > 100, "weight", "must be from 1 to 100")
}

func validateNodeAffinity(affinity *v1.NodeAffinity) *fault {
	if affinity == nil {
		return nil
	}
	if selector := affinity.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		f := cmp.Or(
			faultIf(len(selector.NodeSelectorTerms) == 0, "nodeSelectorTerms", "is required"),
			each("nodeSelectorTerms", selector.NodeSelectorTerms, func(term *v1.NodeSelectorTerm) *fault {
				// Only required terms must have values that a label can have.
				return cmp.Or(validateNodeTerm(term),
					each("matchExpressions", term.MatchExpressions, func(r *v1.NodeSelectorRequirement) *fault { return validateValues(r.Values) }))
			}))
		if f != nil {
			return f.under(required)
		}
	}
	return each(preferred, affinity.PreferredDuringSchedulingIgnoredDuringExecution, func(term *v1.PreferredSchedulingTerm) *fault {
		return cmp.Or(validateWeight(term.Weight), validateNodeTerm(&term.Preference).under("preference"))
	})
}

func validateNodeTerm(term *v1.NodeSelectorTerm) *fault {
	const oneValue = "must have exactly one value"
	return cmp.Or(
		each("matchExpressions", term.MatchExpressions, func(r *v1.NodeSelectorRequirement) *fault {
			if r.Operator == v1.NodeSelectorOpGt || r.Operator == v1.NodeSelectorOpLt {
				return cmp.Or(validateKey("key", r.Key), faultIf(len(r.Values) != 1, "values", oneValue))
			}
			return validateRequirement(r.Key, string(r.Operator), r.Values)
		}),
		each("matchFields", term.MatchFields, func(r *v1.NodeSelectorRequirement) *fault {
			return cmp.Or(
				faultIf(r.Key != metav1.ObjectNameField, "key", "must be metadata.name"),
				faultIf(r.Operator != v1.NodeSelectorOpIn && r.Operator != v1.NodeSelectorOpNotIn, "operator", "must be In or NotIn"),
				faultIf(len(r.Values) != 1, "values", oneValue),
				each("values", r.Values, func(name *string) *fault { return validateText("", *name, isDNSSubdomain, "name") }))
		}))
}

func validatePodAffinity(affinity *v1.PodAffinity) *fault {
	if affinity == nil {
		return nil
	}
	return cmp.Or(
		each(required, affinity.RequiredDuringSchedulingIgnoredDuringExecution, validatePodTerm),
		each(preferred, affinity.PreferredDuringSchedulingIgnoredDuringExecution, func(term *v1.WeightedPodAffinityTerm) *fault {
			return cmp.Or(validateWeight(term.Weight), validatePodTerm(&term.PodAffinityTerm).under("podAffinityTerm"))
		}))
}

func validatePodTerm(term *v1.PodAffinityTerm) *fault {
	return cmp.Or(
		validateKey("topologyKey", term.TopologyKey),
		validateSelector("labelSelector", term.LabelSelector),
		validateSelector("namespaceSelector", term.NamespaceSelector),
		each("namespaces", term.Namespaces, func(name *string) *fault { return validateText("", *name, isDNSLabel, "name") }),
		validateMatchLabelKeys(term.MatchLabelKeys, term.LabelSelector),
		each("mismatchLabelKeys", term.MismatchLabelKeys, func(key *string) *fault {
			return cmp.Or(validateKey("", *key),
				faultIf(term.LabelSelector == nil, "", "needs a labelSelector"),
				faultIf(slices.Contains(term.MatchLabelKeys, *key), "", "is also in matchLabelKeys"))
		}))
}

// validateMatchLabelKeys allows each key once in the selector, as [mergeLabelKeys] has
// put it there. So a template whose selector has the key passes, and its pods do not.
func validateMatchLabelKeys(keys []string, selector *metav1.LabelSelector) *fault {
	return each("matchLabelKeys", keys, func(key *string) *fault {
		if selector == nil {
			return faultAt("", "needs a labelSelector")
		}
		uses := 0
		if _, set := selector.MatchLabels[*key]; set {
			uses++
		}
		for _, r := range selector.MatchExpressions {
			if r.Key == *key {
				uses++
			}
		}
		return cmp.Or(validateKey("", *key), faultIf(uses > 1, "", "is also in the labelSelector"))
	})
}

func validateSpread(constraints []v1.TopologySpreadConstraint) *fault {
	type kind struct {
		key  string
		when v1.UnsatisfiableConstraintAction
	}
	seen := map[kind]bool{}
	return each("topologySpreadConstraints", constraints, func(c *v1.TopologySpreadConstraint) *fault {
		repeated := seen[kind{c.TopologyKey, c.WhenUnsatisfiable}]
		seen[kind{c.TopologyKey, c.WhenUnsatisfiable}] = true
		return cmp.Or(
			faultIf(c.MaxSkew < 1, "maxSkew", "must be above zero"),
			faultIf(c.TopologyKey == "", "topologyKey", "is required"),
			faultIf(c.WhenUnsatisfiable == "", "whenUnsatisfiable", "is required"),
			oneOf("whenUnsatisfiable", c.WhenUnsatisfiable, v1.DoNotSchedule, v1.ScheduleAnyway),
			faultIf(repeated, "", "has the topologyKey and whenUnsatisfiable of an earlier constraint"),
			faultIf(ptr.Deref(c.MinDomains, 1) < 1, "minDomains", "must be above zero"),
			faultIf(c.MinDomains != nil && c.WhenUnsatisfiable != v1.DoNotSchedule, "minDomains", "is only for DoNotSchedule"),
			oneOf("nodeAffinityPolicy", ptr.Deref(c.NodeAffinityPolicy, ""), v1.NodeInclusionPolicyHonor, v1.NodeInclusionPolicyIgnore),
			oneOf("nodeTaintsPolicy", ptr.Deref(c.NodeTaintsPolicy, ""), v1.NodeInclusionPolicyHonor, v1.NodeInclusionPolicyIgnore),
			validateSelector("labelSelector", c.LabelSelector),
			validateMatchLabelKeys(c.MatchLabelKeys, c.LabelSelector))
	})
}
