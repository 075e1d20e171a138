package admission

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// validateResources is for a container's resources, or those of a pod as a whole.
func validateResources(r *v1.ResourceRequirements) *fault {
	var hugePages, cpuOrMemory bool
	validate := func(name v1.ResourceName, q resource.Quantity) *fault {
		hugePages = hugePages || isHugePages(name)
		cpuOrMemory = cpuOrMemory || name == v1.ResourceCPU || name == v1.ResourceMemory
		return validateAmount(name, q)
	}
	return cmp.Or(
		firstByKey(r.Limits, validate).under("limits"),
		firstByKey(r.Requests, validate).under("requests"),
		firstByKey(r.Requests, func(name v1.ResourceName, _ resource.Quantity) *fault { return validateRequest(name, askOf(r, name)) }).under("requests"),
		faultIf(hugePages && !cpuOrMemory, "", "must name cpu or memory beside huge pages"))
}

func validateAmount(name v1.ResourceName, q resource.Quantity) *fault {
	switch {
	case q.Sign() < 0:
		return faultAt("", "has a negative amount of %s", name)
	case usage.Basic(name):
		return nil
	case isHugePages(name):
		page := amount.Parse(strings.TrimPrefix(string(name), v1.ResourceHugePagesPrefix))
		if page <= 0 || amount.Of(q)%page != 0 {
			return faultAt("", "has %s %s, which is not a whole number of pages", name, text(q))
		}
	case !isContainerResource(name):
		return faultAt("", "has %q, which is not the name of a resource", name)
	case usage.Extended(name) && !isWhole(q):
		return faultAt("", "has %s %s, which is not a whole number", name, text(q))
	}
	return nil
}

func isContainerResource(name v1.ResourceName) bool {
	return usage.Basic(name) || isHugePages(name) || hasDomain(name) && !strings.HasPrefix(string(name), v1.DefaultResourceRequestsPrefix)
}

// hasDomain reports whether a name has the form of "example.com/gpu".
func hasDomain[T ~string](name T) bool {
	return strings.Contains(string(name), "/") && isLabelKey(string(name))
}

func isWhole(q resource.Quantity) bool { return compare(q, count(int(amount.Of(q)))) == 0 }

// needsEqualLimit is true for the resources of which a node cannot promise more than it has.
func needsEqualLimit(name v1.ResourceName) bool { return isHugePages(name) || usage.Extended(name) }

func validateRequest(name v1.ResourceName, a ask) *fault {
	switch {
	case needsEqualLimit(name) && (!a.hasLimit || compare(a.request, a.limit) != 0):
		return faultAt("", "has %s %s, which needs a limit of the same amount", name, text(a.request))
	case a.hasLimit && compare(a.request, a.limit) > 0:
		return faultAt("", "has %s %s, over the limit %s", name, text(a.request), text(a.limit))
	}
	return nil
}

// validatePodResources is for the resources of a pod as a whole, which must cover its containers.
func validatePodResources(spec *v1.PodSpec) *fault {
	own := spec.Resources
	if own == nil {
		return nil
	}
	supported := func(pick side) *fault {
		return firstByKey(pick(own), func(name v1.ResourceName, _ resource.Quantity) *fault {
			if !isPodLevel(name) {
				return faultAt("", "has %s, and may have only cpu, memory and huge pages", name)
			}
			return nil
		})
	}
	tooLow := func(name v1.ResourceName, q, needed resource.Quantity) *fault {
		if compare(q, needed) < 0 {
			return faultAt("", "has %s %s, under the %s of its containers", name, text(q), text(needed))
		}
		return nil
	}
	return cmp.Or(
		faultIf(isWindows(spec), "", "may not be set for Windows"),
		faultIf(len(own.Claims) > 0, "claims", "may be set only for a container"),
		supported(limits).under("limits"),
		supported(requests).under("requests"),
		validateResources(own),
		firstByKey(own.Requests, func(name v1.ResourceName, q resource.Quantity) *fault {
			needed, _ := ofContainers(spec, name, requests)
			return tooLow(name, q, needed)
		}).under("requests"),
		firstByKey(own.Limits, func(name v1.ResourceName, q resource.Quantity) *fault {
			// Containers may share a limit on CPU or memory, so only each one's own must fit in it.
			var needed resource.Quantity
			if isHugePages(name) {
				needed, _ = ofContainers(spec, name, limits)
			}
			for i := range spec.Containers {
				needed = larger(needed, spec.Containers[i].Resources.Limits[name])
			}
			return tooLow(name, q, needed)
		}).under("limits"))
}

func isWindows(spec *v1.PodSpec) bool { return spec.OS != nil && spec.OS.Name == v1.Windows }
