package admission

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

const adminAccessLabel = "resource.kubernetes.io/admin-access"

// validateDeviceClaim is for the spec of a claim, or of a template's claims.
func validateDeviceClaim(s *state.State, namespace string, spec *resourcev1.ResourceClaimSpec) *fault {
	// Without Namespaces in the input, nobody can tell which has the label.
	ns := cmp.Or(state.Get[*v1.Namespace](s, "", namespace), new(v1.Namespace))
	mayAdminister := !state.Has[*v1.Namespace](s) || ns.Labels[adminAccessLabel] == "true"

	var names []string
	validateRequest := func(r *resourcev1.DeviceRequest) *fault {
		f := cmp.Or(
			validateText("name", r.Name, isDNSLabel, "name"),
			faultIf(slices.Contains(names, r.Name), "name", "is used twice"),
			faultIf((r.Exactly == nil) == (len(r.FirstAvailable) == 0), "", "must have either exactly or firstAvailable"),
			atMost("firstAvailable", len(r.FirstAvailable), resourcev1.FirstAvailableDeviceRequestMaxSize))
		names = append(names, r.Name)
		if x := r.Exactly; x != nil {
			return cmp.Or(f, cmp.Or(
				validateDevicesAsked(x.DeviceClassName, x.AllocationMode, x.Count, x.Selectors),
				faultIf(ptr.Deref(x.AdminAccess, false) && !mayAdminister, "adminAccess", "needs the label "+adminAccessLabel+"=true on the namespace"),
			).under("exactly"))
		}
		return cmp.Or(f, each("firstAvailable", r.FirstAvailable, func(sub *resourcev1.DeviceSubRequest) *fault {
			repeated := slices.Contains(names, r.Name+"/"+sub.Name)
			names = append(names, r.Name+"/"+sub.Name)
			return cmp.Or(
				validateText("name", sub.Name, isDNSLabel, "name"), faultIf(repeated, "name", "is used twice"),
				validateDevicesAsked(sub.DeviceClassName, sub.AllocationMode, sub.Count, sub.Selectors))
		}))
	}
	validateReferences := func(requests []string) *fault {
		return each("requests", requests, func(name *string) *fault { return faultIf(!slices.Contains(names, *name), "", "names no request") })
	}
	devices := &spec.Devices
	if f := cmp.Or(atMost("requests", len(devices.Requests), resourcev1.DeviceRequestsMaxSize), atMost("constraints", len(devices.Constraints), resourcev1.DeviceConstraintsMaxSize)); f != nil {
		return f.under("devices")
	}
	return cmp.Or(
		each("requests", devices.Requests, validateRequest),
		each("constraints", devices.Constraints, func(c *resourcev1.DeviceConstraint) *fault {
			attribute := ptr.Deref(cmp.Or(c.MatchAttribute, c.DistinctAttribute), "")
			return cmp.Or(validateReferences(c.Requests), faultIf(!strings.Contains(string(attribute), "/"), "", "must name an attribute with its domain, as in example.com/model"))
		}),
		each("config", devices.Config, func(c *resourcev1.DeviceClaimConfiguration) *fault { return validateReferences(c.Requests) }),
	).under("devices")
}

func validateDevicesAsked(class string, mode resourcev1.DeviceAllocationMode, count int64, selectors []resourcev1.DeviceSelector) *fault {
	return cmp.Or(
		validateText("deviceClassName", class, isDNSSubdomain, "name"),
		oneOf("allocationMode", mode, resourcev1.DeviceAllocationModeExactCount, resourcev1.DeviceAllocationModeAll),
		notNegative("count", &count),
		faultIf(mode == resourcev1.DeviceAllocationModeAll && count != 0, "count", "may not be set if allocationMode is All"),
		validateDeviceSelectors(selectors))
}

func validateDeviceSelectors(selectors []resourcev1.DeviceSelector) *fault {
	if f := atMost("selectors", len(selectors), resourcev1.DeviceSelectorsMaxSize); f != nil {
		return f
	}
	return each("selectors", selectors, func(selector *resourcev1.DeviceSelector) *fault {
		switch {
		case selector.CEL == nil:
			return faultAt("cel", "is required")
		case len(selector.CEL.Expression) > resourcev1.CELSelectorExpressionMaxLength:
			return faultAt("cel.expression", "may have at most %d bytes", resourcev1.CELSelectorExpressionMaxLength)
		}
		if err := devicefit.CheckSelector(selector.CEL.Expression); err != nil {
			firstLine, _, _ := strings.Cut(err.Error(), "\n")
			return faultAt("cel.expression", "does not compile: %s", firstLine)
		}
		return nil
	})
}

func atMost(path string, items, most int) *fault {
	if items <= most {
		return nil
	}
	return faultAt(path, "may have at most %d items", most)
}
