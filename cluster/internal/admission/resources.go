package admission

import (
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/merge"
)

func isHugePages(name v1.ResourceName) bool {
	return strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
}

// isPodLevel reports whether a pod can ask for the resource as a whole.
func isPodLevel(name v1.ResourceName) bool {
	return name == v1.ResourceCPU || name == v1.ResourceMemory || isHugePages(name)
}

func hasPodResources(spec *v1.PodSpec) bool {
	return spec.Resources != nil && len(spec.Resources.Requests)+len(spec.Resources.Limits) > 0
}

// A side picks the requests or the limits.
type side func(*v1.ResourceRequirements) v1.ResourceList

func requests(r *v1.ResourceRequirements) v1.ResourceList { return r.Requests }
func limits(r *v1.ResourceRequirements) v1.ResourceList   { return r.Limits }

// peak returns the most of a resource that the containers need at any one time, and
// whether any of them names it.
func peak(spec *v1.PodSpec, name v1.ResourceName, listOf func(*v1.Container) v1.ResourceList) (total resource.Quantity, named bool) {
	for i := range spec.Containers {
		if own, set := listOf(&spec.Containers[i])[name]; set {
			total, named = plus(total, own), true
		}
	}
	var sidecars, duringInit resource.Quantity
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		own, set := listOf(c)[name]
		switch {
		case !set:
			continue
		case c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways:
			total, sidecars = plus(total, own), plus(sidecars, own)
		default:
			duringInit = larger(duringInit, plus(own, sidecars))
		}
		named = true
	}
	return larger(total, duringInit), named
}

// ofContainers is [peak] for the requests or limits in the spec.
func ofContainers(spec *v1.PodSpec, name v1.ResourceName, pick side) (resource.Quantity, bool) {
	return peak(spec, name, func(c *v1.Container) v1.ResourceList { return pick(&c.Resources) })
}

// ofPodLevel returns the request or limit that the pod has as a whole, if it has one.
func ofPodLevel(spec *v1.PodSpec, name v1.ResourceName, pick side) (own resource.Quantity, set bool) {
	if spec.Resources != nil && isPodLevel(name) {
		own, set = pick(spec.Resources)[name]
	}
	return own, set
}

// setResources fills in the requests and limits that the containers lack, and then
// those that the pod as a whole lacks.
func setResources(spec *v1.PodSpec, ranges []*v1.LimitRange) {
	defaults := containerDefaults(ranges)
	lacksAny := func(c *v1.Container) bool {
		own := &c.Resources
		return !hasKeysOf(own.Requests, own.Limits) || !hasKeysOf(own.Requests, defaults.Requests) || !hasKeysOf(own.Limits, defaults.Limits)
	}
	if anyOf(containers(spec), lacksAny) {
		copyContainers(spec)
		for c := range containers(spec) {
			// The container's own limit stands for a missing request before any default does.
			own := &c.Resources
			own.Requests = merge.Maps(defaults.Requests, merge.Maps(own.Limits, own.Requests))
			own.Limits = merge.Maps(defaults.Limits, own.Limits)
		}
	}
	if hasPodResources(spec) {
		spec.Resources = podResources(spec)
	}
}

// podResources completes the pod-level resources. Since v1.37 the API server does that
// after the LimitRanges have added to the containers.
func podResources(spec *v1.PodSpec) *v1.ResourceRequirements {
	own := &v1.ResourceRequirements{Requests: v1.ResourceList{}, Limits: v1.ResourceList{}, Claims: spec.Resources.Claims}
	maps.Copy(own.Requests, spec.Resources.Requests)
	maps.Copy(own.Limits, spec.Resources.Limits)
	names := map[v1.ResourceName]bool{}
	note := func(r *v1.ResourceRequirements) {
		for name := range merge.Maps(r.Limits, r.Requests) {
			if isPodLevel(name) {
				names[name] = true
			}
		}
	}
	note(own)
	for c := range containers(spec) {
		note(&c.Resources)
	}
	for name := range names {
		completePodResource(spec, own, name)
	}
	return own
}

func completePodResource(spec *v1.PodSpec, own *v1.ResourceRequirements, name v1.ResourceName) {
	request, hasRequest := own.Requests[name]
	limit, hasLimit := own.Limits[name]
	if isHugePages(name) && !hasRequest && !hasLimit {
		limit, hasLimit = ofContainers(spec, name, limits)
	}
	if !hasRequest && !isHugePages(name) {
		request, hasRequest = ofContainers(spec, name, requests)
	}
	if !hasRequest {
		request, hasRequest = limit, hasLimit
	}
	unlimited := func(c *v1.Container) bool { _, set := c.Resources.Limits[name]; return !set }
	if hasRequest && !hasLimit && !anyOf(containers(spec), unlimited) {
		limit, hasLimit = ofContainers(spec, name, limits)
		limit = larger(limit, request)
	}
	if hasRequest {
		own.Requests[name] = request
	}
	if hasLimit {
		own.Limits[name] = limit
	}
}
