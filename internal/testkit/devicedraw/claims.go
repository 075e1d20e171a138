package devicedraw

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

type result = resourcev1.DeviceRequestAllocationResult

func oneOf(class string) resourcev1.DeviceRequest {
	return resourcev1.DeviceRequest{
		Name: "r0", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1},
	}
}

func (g *generator) addClaim(name string, devices resourcev1.DeviceClaim) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: meta(g.pod.Namespace, name), Spec: resourcev1.ResourceClaimSpec{Devices: devices}}
	g.ResourceClaims = append(g.ResourceClaims, claim)
	return claim
}

func (g *generator) ownedByPod() []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(g.pod, v1.SchemeGroupVersion.WithKind("Pod"))}
}

// drawHolders gives some devices, or shares of them, to claims of other pods.
func (g *generator) drawHolders() {
	oneIn := draw.Pick(g.t, "held one in", 8, 3, 32)
	held := map[string]bool{}
	for _, slice := range g.ResourceSlices {
		for _, d := range slice.Spec.Devices {
			name := fmt.Sprint("holder-", slice.Spec.Pool.Name, "-", d.Name)
			if held[name] || !g.oneIn("held", oneIn) {
				continue
			}
			held[name] = true
			r := result{Request: "r0", Driver: slice.Spec.Driver, Pool: slice.Spec.Pool.Name, Device: d.Name}
			if g.oneIn("admin access", 8) {
				r.AdminAccess = new(true)
			}
			// A device may have become shared, or ceased to be, since it was allocated.
			if shared := d.AllowMultipleAllocations != nil; shared != g.oneIn("changed since", 16) {
				r.ShareID = new(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", len(held))))
				for capacity := range d.Capacity {
					r.ConsumedCapacity = map[resourcev1.QualifiedName]resource.Quantity{capacity: g.quantity("consumed", "4", "7", "2500m")}
				}
			}
			claim := g.addClaim(name, resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{oneOf("gpu")}})
			claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{Results: []result{r}}}
		}
	}
}

func (g *generator) drawPodClaim(entry string) {
	claim := g.addClaim(entry, g.drawDeviceClaim())
	if g.oneIn("allocated", 8) {
		g.drawAllocation(claim)
	}
	if g.oneIn("being deleted", 32) && g.oneIn("really", 2) {
		claim.DeletionTimestamp, claim.Finalizers = new(metav1.NewTime(longAgo)), []string{resourcev1.Finalizer}
	}
	if !g.oneIn("from a template", 3) {
		g.pod.Spec.ResourceClaims = append(g.pod.Spec.ResourceClaims, v1.PodResourceClaim{Name: entry, ResourceClaimName: &claim.Name})
		return
	}
	template := &resourcev1.ResourceClaimTemplate{ObjectMeta: meta(g.pod.Namespace, "template-"+entry), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: claim.Spec}}
	g.ResourceClaimTemplates = append(g.ResourceClaimTemplates, template)
	g.pod.Spec.ResourceClaims = append(g.pod.Spec.ResourceClaims, v1.PodResourceClaim{Name: entry, ResourceClaimTemplateName: &template.Name})
	claim.OwnerReferences = g.ownedByPod()
	status := v1.PodResourceClaimStatus{Name: entry, ResourceClaimName: &claim.Name}
	if g.oneIn("odd status", 10) {
		switch draw.Pick(g.t, "oddity", "not created", "not needed", "gone", "not owned") {
		case "not created":
			return
		case "not needed":
			status.ResourceClaimName = nil
		case "gone":
			status.ResourceClaimName = new("gone")
		default:
			claim.OwnerReferences[0].UID = "an earlier pod"
		}
	}
	g.pod.Status.ResourceClaimStatuses = append(g.pod.Status.ResourceClaimStatuses, status)
}

// drawAllocation gives the claim a device that no slice lists, so that no other claim has it too.
func (g *generator) drawAllocation(claim *resourcev1.ResourceClaim) {
	request := claim.Spec.Devices.Requests[0]
	r := result{Request: request.Name, Driver: fabricDriver, Pool: "retired", Device: claim.Name}
	if request.Exactly == nil {
		r.Request += "/" + draw.Pick(g.t, "alternative", request.FirstAvailable...).Name
	}
	a := &resourcev1.AllocationResult{}
	if g.oneIn("in a zone", 2) {
		a.NodeSelector = g.drawZone()
	}
	if g.oneIn("binding conditions", 2) {
		r.BindingConditions, r.BindingFailureConditions = []string{"Attached"}, []string{"Failed"}
		a.AllocationTimestamp = draw.Pick(g.t, "since", new(metav1.NewTime(farAhead)), new(metav1.NewTime(longAgo)), nil)
		if condition := draw.Pick(g.t, "condition", "Attached", "", "Failed"); condition != "" {
			claim.Status.Devices = []resourcev1.AllocatedDeviceStatus{{
				Driver: r.Driver, Pool: r.Pool, Device: r.Device, Conditions: []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue}},
			}}
		}
	}
	a.Devices.Results, claim.Status.Allocation = []result{r}, a
}

func (g *generator) drawDeviceClaim() (claim resourcev1.DeviceClaim) {
	var names []string
	for i := range draw.Pick(g.t, "requests", 1, 2, 1, 3) {
		r := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}
		names = append(names, r.Name)
		if g.oneIn("prioritized list", 4) {
			for j := range draw.Pick(g.t, "alternatives", 2, 3) {
				r.FirstAvailable = append(r.FirstAvailable, g.drawRequest(fmt.Sprint("a", j)))
			}
			names = append(names, r.Name+"/a0")
		} else {
			x := g.drawRequest("")
			r.Exactly = &resourcev1.ExactDeviceRequest{
				DeviceClassName: x.DeviceClassName, Selectors: x.Selectors, AllocationMode: x.AllocationMode, Count: x.Count, Tolerations: x.Tolerations, Capacity: x.Capacity,
			}
			if g.oneIn("admin access", 10) {
				r.Exactly.AdminAccess = new(true)
			}
		}
		claim.Requests = append(claim.Requests, r)
	}
	for g.constraints && len(claim.Constraints) < 2 && g.oneIn("constraint", 2) {
		var c resourcev1.DeviceConstraint
		attribute := draw.Pick[resourcev1.FullyQualifiedName](g.t, "attribute", numa, numa, gpuDriver+"/model", gpuDriver+"/board", gpuDriver+"/firmware")
		if g.oneIn("distinct", 3) {
			c.DistinctAttribute = &attribute
		} else {
			c.MatchAttribute = &attribute
		}
		for _, name := range names {
			if g.oneIn("covers", 3) {
				c.Requests = append(c.Requests, name)
			}
		}
		claim.Constraints = append(claim.Constraints, c)
	}
	return claim
}

func (g *generator) drawRequest(name string) resourcev1.DeviceSubRequest {
	r := resourcev1.DeviceSubRequest{
		Name: name, DeviceClassName: draw.Pick(g.t, "class", g.classes...),
		AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: draw.Pick[int64](g.t, "count", 1, 1, 2, 1, 1, 3, 1),
	}
	switch {
	case g.oneIn("all", 16):
		r.AllocationMode, r.Count = resourcev1.DeviceAllocationModeAll, 0
	case g.oneIn("oddity", 32) && g.oneIn("too many", 4):
		r.Count = resourcev1.AllocationResultsMaxSize + 1
	case g.oneIn("oddity", 32) && g.oneIn("no such class", 4):
		r.DeviceClassName = "missing"
	}
	if g.oneIn("selector", 4) {
		r.Selectors = selectors(draw.Pick(g.t, "expression",
			`device.attributes["example.com"].?numa.orValue(0) != 1`,
			`device.attributes["gpu.example.com"].?model == optional.of("a")`,
			`device.capacity["gpu.example.com"].all(name, size, size.isGreaterThan(quantity("20Gi")))`,
			`!device.allowMultipleAllocations`,
			`device.attributes["gpu.example.com"].firmware.isLessThan(semver("2.0.0"))`)) // This one fails on a device without the attribute.
	}
	switch {
	case r.DeviceClassName == "nic" && !g.oneIn("no capacity", 4):
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"bandwidth": g.quantity("bandwidth", "3", "5", "500m", "7")}}
	case g.oneIn("memory", 10):
		r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"memory": g.quantity("memory", "8Gi", "20Gi")}}
	}
	if g.taints && g.oneIn("toleration", 2) {
		r.Tolerations = []resourcev1.DeviceToleration{draw.Pick(g.t, "toleration",
			resourcev1.DeviceToleration{Operator: resourcev1.DeviceTolerationOpExists},
			resourcev1.DeviceToleration{Key: "worn", Operator: resourcev1.DeviceTolerationOpExists, Effect: resourcev1.DeviceTaintEffectNoSchedule},
			resourcev1.DeviceToleration{Key: "hot", Operator: resourcev1.DeviceTolerationOpEqual, Value: "very"})}
	}
	return r
}
