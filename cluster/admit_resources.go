package cluster

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// applyLimitRanges gives each container the default requests and limits of the
// pod's namespace. Where two LimitRanges set one, the first by name wins. It fails
// if a container is then out of their bounds.
func (s *Snapshot) applyLimitRanges(pod *v1.Pod) error {
	var ranges []*v1.LimitRange
	for r := range all[*v1.LimitRange](s) {
		if r.Namespace == pod.Namespace {
			ranges = append(ranges, r)
		}
	}
	if len(ranges) == 0 {
		return nil
	}
	slices.SortFunc(ranges, compareObjects)
	var defaults v1.ResourceRequirements
	for _, r := range ranges {
		own := containerDefaults(r)
		defaults.Limits, defaults.Requests = withDefaults(defaults.Limits, own.Limits), withDefaults(defaults.Requests, own.Requests)
	}
	pod.Spec.Resources = settledPodResources(pod)
	pod.Spec.InitContainers = withDefaultResources(pod.Spec.InitContainers, defaults)
	pod.Spec.Containers = withDefaultResources(pod.Spec.Containers, defaults)
	for _, r := range ranges {
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if fault := outOfBounds(c.Resources, r); fault != "" {
				return fmt.Errorf("the container %q %s of the LimitRange %q", c.Name, fault, r.Name)
			}
		}
	}
	return nil
}

// outOfBounds returns how a container's resources pass a minimum or maximum, or "".
func outOfBounds(resources v1.ResourceRequirements, r *v1.LimitRange) string {
	for _, item := range r.Spec.Limits {
		if item.Type != v1.LimitTypeContainer {
			continue
		}
		for _, amounts := range []v1.ResourceList{resources.Requests, resources.Limits} {
			for _, name := range slices.Sorted(maps.Keys(amounts)) {
				amount := amounts[name]
				if least, set := item.Min[name]; set && amount.Cmp(least) < 0 {
					return fmt.Sprintf("has %s %s, under the minimum %s", name, &amount, &least)
				}
				if most, set := item.Max[name]; set && amount.Cmp(most) > 0 {
					return fmt.Sprintf("has %s %s, over the maximum %s", name, &amount, &most)
				}
			}
		}
	}
	return ""
}

// containerDefaults fills in the LimitRange's own defaults, too: the default limit
// is the maximum, and the default request is that limit or else the minimum.
func containerDefaults(r *v1.LimitRange) (defaults v1.ResourceRequirements) {
	for _, item := range r.Spec.Limits {
		if item.Type == v1.LimitTypeContainer {
			limits := withDefaults(item.Default, item.Max)
			requests := withDefaults(withDefaults(item.DefaultRequest, limits), item.Min)
			defaults.Limits, defaults.Requests = withDefaults(limits, defaults.Limits), withDefaults(requests, defaults.Requests)
		}
	}
	return defaults
}

func withDefaultResources(containers []v1.Container, defaults v1.ResourceRequirements) []v1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		// The container's own limit stands for a missing request before any default does.
		own := &containers[i].Resources
		own.Requests = withDefaults(withDefaults(own.Requests, own.Limits), defaults.Requests)
		own.Limits = withDefaults(own.Limits, defaults.Limits)
	}
	return containers
}

// settledPodResources writes out the pod-level requests that the API server would
// work out, which it does before a LimitRange adds to the containers.
func settledPodResources(pod *v1.Pod) *v1.ResourceRequirements {
	if pod.Spec.Resources == nil {
		return nil
	}
	implied := v1.ResourceList{}
	for _, name := range usage.Requested(pod) {
		if b := usage.BreakdownOf(pod, name); b.HasPod {
			implied[name] = *resource.NewMilliQuantity(b.Pod, resource.DecimalSI)
		}
	}
	settled := *pod.Spec.Resources
	settled.Requests = withDefaults(settled.Requests, implied)
	return &settled
}
