package topologyspread

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A constraint is a topology spread constraint with its defaults filled in.
type constraint struct {
	key           string
	hard          bool
	maxSkew       int
	minDomains    int
	honorAffinity bool
	honorTaints   bool
	selector      selector.Selector
	isDefault     bool
	// keyOptional marks the system defaults, which score a node without the key.
	keyOptional bool
	// byNode marks a soft hostname constraint. Each node is then a domain of
	// its own, whatever its label's value and whether or not it is eligible.
	byNode bool
}

func newConstraint(c v1.TopologySpreadConstraint, sel selector.Selector) constraint {
	parsed := constraint{
		key:           c.TopologyKey,
		hard:          c.WhenUnsatisfiable == v1.DoNotSchedule,
		maxSkew:       int(c.MaxSkew),
		minDomains:    1,
		honorAffinity: c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == v1.NodeInclusionPolicyHonor,
		honorTaints:   c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == v1.NodeInclusionPolicyHonor,
		selector:      sel,
	}
	parsed.byNode = !parsed.hard && parsed.key == v1.LabelHostname
	if c.MinDomains != nil {
		parsed.minDomains = int(*c.MinDomains)
	}
	return parsed
}

// constraintsOf returns the pod's own constraints, or else the defaults.
func (s *Snapshot) constraintsOf(pod *v1.Pod, options Options) ([]constraint, error) {
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		return ownConstraints(pod)
	}
	sel := s.workloads.selectorFor(pod)
	if len(sel) == 0 {
		return nil, nil
	}
	var constraints []constraint
	for _, c := range options.defaultConstraints() {
		parsed := newConstraint(c, sel)
		parsed.isDefault, parsed.keyOptional = true, options.DefaultingType != ListDefaulting
		constraints = append(constraints, parsed)
	}
	return constraints, nil
}

func ownConstraints(pod *v1.Pod) ([]constraint, error) {
	path := field.NewPath("spec", "topologySpreadConstraints")
	faults := validateConstraints(pod.Spec.TopologySpreadConstraints, path)
	constraints := make([]constraint, len(pod.Spec.TopologySpreadConstraints))
	for i, c := range pod.Spec.TopologySpreadConstraints {
		sel, err := selector.Parse(c.LabelSelector)
		if err != nil {
			faults = append(faults, field.Invalid(path.Index(i).Child("labelSelector"), field.OmitValueType{}, err.Error()))
		}
		if c.LabelSelector == nil && len(c.MatchLabelKeys) > 0 {
			faults = append(faults, field.Forbidden(path.Index(i).Child("matchLabelKeys"), "they need a labelSelector"))
		}
		if c.MinDomains != nil && c.WhenUnsatisfiable != v1.DoNotSchedule {
			faults = append(faults, field.Forbidden(path.Index(i).Child("minDomains"), "it needs DoNotSchedule"))
		}
		if c.MinDomains != nil && *c.MinDomains < 1 {
			faults = append(faults, field.Invalid(path.Index(i).Child("minDomains"), *c.MinDomains, "must be at least 1"))
		}
		for _, key := range c.MatchLabelKeys {
			if value, ok := pod.Labels[key]; ok {
				sel = append(sel, selector.Requirement{Key: key, Values: []string{value}})
			}
		}
		constraints[i] = newConstraint(c, sel)
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("%w: %w", ErrInvalidPod, faults.ToAggregate())
	}
	return constraints, nil
}

// validateConstraints checks what holds for a pod's constraints and for
// default ones alike.
func validateConstraints(constraints []v1.TopologySpreadConstraint, path *field.Path) field.ErrorList {
	var faults field.ErrorList
	seen := map[[2]string]bool{}
	for i, c := range constraints {
		path := path.Index(i)
		if c.MaxSkew < 1 {
			faults = append(faults, field.Invalid(path.Child("maxSkew"), c.MaxSkew, "must be at least 1"))
		}
		if c.TopologyKey == "" {
			faults = append(faults, field.Required(path.Child("topologyKey"), ""))
		}
		faults = append(faults, oneOf(path, "whenUnsatisfiable", &c.WhenUnsatisfiable, v1.DoNotSchedule, v1.ScheduleAnyway)...)
		faults = append(faults, oneOf(path, "nodeAffinityPolicy", c.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor, v1.NodeInclusionPolicyIgnore)...)
		faults = append(faults, oneOf(path, "nodeTaintsPolicy", c.NodeTaintsPolicy, v1.NodeInclusionPolicyHonor, v1.NodeInclusionPolicyIgnore)...)
		pair := [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
		if seen[pair] {
			faults = append(faults, field.Duplicate(path, pair[0]+", "+pair[1]))
		}
		seen[pair] = true
	}
	return faults
}

func oneOf[T ~string](path *field.Path, name string, value *T, allowed ...T) field.ErrorList {
	if value == nil || slices.Contains(allowed, *value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path.Child(name), string(*value), allowed)}
}
