package admission

import (
	"cmp"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// checkPodGroup judges only the groups of Kubernetes itself.
func checkPodGroup(s *state.State, group *podgroup.PodGroup) error {
	if group.System() != podgroup.Kubernetes {
		return nil
	}
	spec := &group.Spec
	if name := spec.PriorityClassName; name != "" && state.Has[*schedulingv1.PriorityClass](s) && priorityClass(s, name) == nil {
		return refuse(verdict.MissingClass, "the PriorityClass %q was not found", name)
	}
	policy := spec.SchedulingPolicy
	return cmp.Or(
		faultIf((policy.Basic == nil) == (policy.Gang == nil), "spec.schedulingPolicy", "must have either basic or gang"),
		faultIf(policy.Gang != nil && policy.Gang.MinCount < 1, "spec.schedulingPolicy.gang.minCount", "must be at least 1"),
	).refusal()
}

// updatePodGroup lets nothing change in a group of Kubernetes but its minimum.
func updatePodGroup(old, group *podgroup.PodGroup) *fault {
	if old.System() != podgroup.Kubernetes || group.System() != podgroup.Kubernetes {
		return nil
	}
	was, spec := &old.Spec, &group.Spec
	spec.Priority, spec.PriorityClassName = cmp.Or(spec.Priority, was.Priority), cmp.Or(spec.PriorityClassName, was.PriorityClassName)
	return cmp.Or(
		unchanged("schedulingPolicy", was.SchedulingPolicy.Gang != nil, spec.SchedulingPolicy.Gang != nil),
		unchanged("schedulingConstraints", old.TopologyKey(), group.TopologyKey()),
		unchanged("disruptionMode", was.DisruptionMode.All != nil, spec.DisruptionMode.All != nil),
		unchanged("priorityClassName", was.PriorityClassName, spec.PriorityClassName),
		unchanged("resourceClaims", was.ResourceClaims, spec.ResourceClaims),
	).under("spec")
}
