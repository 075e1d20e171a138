package admission

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// containerDefaults returns the requests and limits of a container that names none.
// Where two LimitRanges set one, the first by name wins.
func containerDefaults(ranges []*v1.LimitRange) (defaults v1.ResourceRequirements) {
	for _, r := range ranges {
		var own v1.ResourceRequirements
		for _, item := range r.Spec.Limits {
			if item.Type == v1.LimitTypeContainer {
				item = withOwnDefaults(item)
				own.Limits, own.Requests = merge.Maps(own.Limits, item.Default), merge.Maps(own.Requests, item.DefaultRequest)
			}
		}
		defaults.Limits, defaults.Requests = merge.Maps(own.Limits, defaults.Limits), merge.Maps(own.Requests, defaults.Requests)
	}
	return defaults
}

// withOwnDefaults completes an item for containers: the default limit is the maximum,
// and the default request is that limit or else the minimum.
func withOwnDefaults(item v1.LimitRangeItem) v1.LimitRangeItem {
	if item.Type == v1.LimitTypeContainer {
		item.Default = merge.Maps(item.Max, item.Default)
		item.DefaultRequest = merge.Maps(item.Min, merge.Maps(item.Default, item.DefaultRequest))
	}
	return item
}

// An ask is what a container, a pod or a claim asks for of one resource.
type ask struct {
	request, limit       resource.Quantity
	hasRequest, hasLimit bool
}

func askOf(r *v1.ResourceRequirements, name v1.ResourceName) (a ask) {
	a.request, a.hasRequest = r.Requests[name]
	a.limit, a.hasLimit = r.Limits[name]
	return a
}

// askOfPod leaves out the overhead, and pod-level huge pages, as LimitRanges do.
func askOfPod(spec *v1.PodSpec, name v1.ResourceName) (a ask) {
	total := func(pick side) (resource.Quantity, bool) {
		if own, set := ofPodLevel(spec, name, pick); set && !isHugePages(name) {
			return own, true
		}
		return ofContainers(spec, name, pick)
	}
	a.request, a.hasRequest = total(requests)
	a.limit, a.hasLimit = total(limits)
	return a
}

func checkPodLimits(spec *v1.PodSpec, ranges []*v1.LimitRange) error {
	for _, r := range ranges {
		for i := range r.Spec.Limits {
			item := &r.Spec.Limits[i]
			if item.Type == v1.LimitTypePod {
				if fault := outOfBounds(item, func(name v1.ResourceName) ask { return askOfPod(spec, name) }); fault != "" {
					return refuse(verdict.LimitRange, "the pod %s of the LimitRange %q", fault, r.Name)
				}
			}
			if item.Type != v1.LimitTypeContainer {
				continue
			}
			for c := range containers(spec) {
				if fault := outOfBounds(item, func(name v1.ResourceName) ask { return askOf(&c.Resources, name) }); fault != "" {
					return refuse(verdict.LimitRange, "the container %q %s of the LimitRange %q", c.Name, fault, r.Name)
				}
			}
		}
	}
	return nil
}

func checkClaimLimits(claim *v1.PersistentVolumeClaim, ranges []*v1.LimitRange) error {
	// Only a claim's request counts, so it stands for the limit too.
	asked := v1.ResourceRequirements{Requests: claim.Spec.Resources.Requests, Limits: claim.Spec.Resources.Requests}
	for _, r := range ranges {
		for _, item := range r.Spec.Limits {
			if item.Type != v1.LimitTypePersistentVolumeClaim {
				continue
			}
			item.MaxLimitRequestRatio = nil
			if fault := outOfBounds(&item, func(name v1.ResourceName) ask { return askOf(&asked, name) }); fault != "" {
				return refuse(verdict.LimitRange, "the claim %s of the LimitRange %q", fault, r.Name)
			}
		}
	}
	return nil
}

// outOfBounds returns how something breaks one item of a LimitRange, or "".
func outOfBounds(item *v1.LimitRangeItem, asked func(v1.ResourceName) ask) string {
	return cmp.Or(
		firstByKey(item.Min, func(name v1.ResourceName, least resource.Quantity) string { return asked(name).under(name, least) }),
		firstByKey(item.Max, func(name v1.ResourceName, most resource.Quantity) string { return asked(name).over(name, most) }),
		firstByKey(item.MaxLimitRequestRatio, func(name v1.ResourceName, most resource.Quantity) string { return asked(name).overRatio(name, most) }),
	)
}

func (a ask) under(name v1.ResourceName, least resource.Quantity) string {
	const format = "has %s %s, under the minimum %s"
	switch {
	case !a.hasRequest:
		return fmt.Sprintf("has no %s request, and needs one for the minimum %s", name, text(least))
	case compare(a.request, least) < 0:
		return fmt.Sprintf(format, name, text(a.request), text(least))
	case a.hasLimit && compare(a.limit, least) < 0:
		return fmt.Sprintf(format, name, text(a.limit), text(least))
	}
	return ""
}

func (a ask) over(name v1.ResourceName, most resource.Quantity) string {
	const format = "has %s %s, over the maximum %s"
	switch {
	case !a.hasLimit:
		return fmt.Sprintf("has no %s limit, and needs one for the maximum %s", name, text(most))
	case a.hasRequest && compare(a.request, most) > 0:
		return fmt.Sprintf(format, name, text(a.request), text(most))
	case compare(a.limit, most) > 0:
		return fmt.Sprintf(format, name, text(a.limit), text(most))
	}
	return ""
}

func (a ask) overRatio(name v1.ResourceName, most resource.Quantity) string {
	if a.request.IsZero() || a.limit.IsZero() {
		return fmt.Sprintf("needs a %s request and limit above zero for the maximum ratio %s", name, text(most))
	}
	// The API server divides thousandths in floating point, which matters at the boundary.
	if ratio := milli(a.limit) / milli(a.request); ratio*1000 > milli(most) {
		return fmt.Sprintf("has a %s limit of %.4g times its request, over the maximum ratio %s", name, ratio, text(most))
	}
	return ""
}

func milli(q resource.Quantity) float64 {
	if q = rounded(q); q.CmpInt64(resource.MaxMilliValue) > 0 {
		return q.AsApproximateFloat64() * 1000
	}
	return float64(q.MilliValue())
}
