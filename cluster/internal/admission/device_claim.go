package admission

import (
	"encoding/json"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// deviceCharge is for a quota on the devices of a class, or on an extended resource that a class
// provides.
func deviceCharge(s *state.State, claim *resourcev1.ResourceClaim, name v1.ResourceName) (charge resource.Quantity, counted bool) {
	devicesOf := func(class string) resource.Quantity {
		return *resource.NewQuantity(mostDevices(&claim.Spec, class), resource.DecimalSI)
	}
	if class, perClass := strings.CutSuffix(string(name), v1.ResourceClaimsPerClass); perClass {
		return devicesOf(class), true
	}
	requested, hasPrefix := cutPrefix(name, v1.DefaultResourceRequestsPrefix)
	if !hasPrefix || !isExtended(requested) {
		return charge, false
	}
	for class := range state.All[*resourcev1.DeviceClass](s) {
		if name := string(requested); name == resourcev1.ResourceDeviceClassPrefix+class.Name || name == ptr.Deref(class.Spec.ExtendedResourceName, "") {
			charge, counted = larger(charge, devicesOf(class.Name)), true
		}
	}
	// The claim that stands for a pod's extended resources takes only what the pod has not paid for.
	if pod := s.Pod(claim.Namespace, state.ControllerOf(claim).Name); pod != nil && claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" {
		charge = larger(minus(charge, heldRequest(pod, requested)), count(0))
	}
	return charge, counted
}

// mostDevices returns how many devices of a class a claim could get.
func mostDevices(spec *resourcev1.ResourceClaimSpec, class string) (sum int64) {
	for _, request := range spec.Devices.Requests {
		var most int64
		consider := func(ownClass string, mode resourcev1.DeviceAllocationMode, count int64) {
			if mode == resourcev1.DeviceAllocationModeAll {
				count = resourcev1.AllocationResultsMaxSize
			}
			if ownClass == class {
				most = max(most, count, 1)
			}
		}
		if x := request.Exactly; x != nil {
			consider(x.DeviceClassName, x.AllocationMode, x.Count)
		}
		for _, sub := range request.FirstAvailable {
			consider(sub.DeviceClassName, sub.AllocationMode, sub.Count)
		}
		sum = amount.Add(sum, most)
	}
	return sum
}

// updateDeviceClaim refuses any change to the spec of a claim or of a template.
func updateDeviceClaim(old, spec *resourcev1.ResourceClaimSpec) *fault {
	return unchanged("spec", *withDeviceDefaults(old), *withDeviceDefaults(spec))
}

func withDeviceDefaults(spec *resourcev1.ResourceClaimSpec) *resourcev1.ResourceClaimSpec {
	fill := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		if *mode == "" {
			*mode = resourcev1.DeviceAllocationModeExactCount
		}
		if *mode == resourcev1.DeviceAllocationModeExactCount && *count == 0 {
			*count = 1
		}
		for i := range tolerations {
			if tolerations[i].Operator == "" {
				tolerations[i].Operator = resourcev1.DeviceTolerationOpEqual
			}
		}
	}
	spec = spec.DeepCopy()
	for _, request := range spec.Devices.Requests {
		if x := request.Exactly; x != nil {
			fill(&x.AllocationMode, &x.Count, x.Tolerations)
		}
		for i := range request.FirstAvailable {
			sub := &request.FirstAvailable[i]
			fill(&sub.AllocationMode, &sub.Count, sub.Tolerations)
		}
	}
	// A driver's parameters are kept as text, whose spacing and order of keys say nothing.
	for i := range spec.Devices.Config {
		if opaque := spec.Devices.Config[i].Opaque; opaque != nil {
			opaque.Parameters.Raw = canonicalJSON(opaque.Parameters.Raw)
		}
	}
	return spec
}

func canonicalJSON(text []byte) []byte {
	var value any
	if json.Unmarshal(text, &value) != nil {
		return text
	}
	canonical, _ := json.Marshal(value) // It has just come from JSON.
	return canonical
}
