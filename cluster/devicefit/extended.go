package devicefit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/expression"
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// ExtendedResourcesClaim is the name that explanations, like kube-scheduler's errors,
// give to the claim that is made for a pod's extended resources.
const ExtendedResourcesClaim = "<extended-resources>"

// A backedResource is an extended resource of the pod that a class can supply.
type backedResource struct {
	name     v1.ResourceName
	requests []resourcev1.DeviceRequest
}

func (e *Evaluation) findExtendedResources() {
	if e.snapshot.classes.Len() == 0 {
		return
	}
	for _, name := range usage.Requested(e.pod) {
		if usage.Basic(name) || usage.BreakdownOf(e.pod, name).Total(name) == 0 {
			continue
		}
		if class := e.snapshot.classes.Backing(name); class != nil {
			e.backed = append(e.backed, backedResource{name, requestsFor(e.pod, name, class.Name)})
		} else if usage.Extended(name) || isImplicit(name) {
			e.unbacked = append(e.unbacked, name)
		}
	}
	if len(e.backed) == 0 {
		return
	}
	for _, claim := range e.snapshot.claimsOf(e.pod) {
		if isForExtendedResources(claim) && ownedBy(claim, e.pod) && claim.Spec.Devices.Requests != nil {
			e.leftover = claim
		}
	}
}

func isImplicit(name v1.ResourceName) bool {
	return strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix)
}

func isForExtendedResources(claim *resourcev1.ResourceClaim) bool {
	return claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true"
}

// requestsFor has a request for each container or sidecar that asks for the resource.
// An init container uses the devices of those that start after it, so of all init
// containers only the one that lacks the most gets a request, for what it lacks.
func requestsFor(pod *v1.Pod, name v1.ResourceName, class string) (requests []resourcev1.DeviceRequest) {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	var later int64
	var forInit resourcev1.DeviceRequest
	for i, c := range slices.Backward(containers) {
		// The API server takes a limit without a request as the request.
		asked := v1.ResourceList{}
		maps.Copy(asked, c.Resources.Limits)
		maps.Copy(asked, c.Resources.Requests)
		count := max(amount.Of(asked[name]), 0)
		request := func(count int64) resourcev1.DeviceRequest {
			return resourcev1.DeviceRequest{
				Name:    fmt.Sprintf("container-%d-request-%d", i, slices.Index(slices.Sorted(maps.Keys(asked)), name)),
				Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count},
			}
		}
		switch keepsRunning := i >= len(pod.Spec.InitContainers) || ptr.Deref(c.RestartPolicy, "") == v1.ContainerRestartPolicyAlways; {
		case keepsRunning && count > 0:
			requests, later = append(requests, request(count)), amount.Add(later, count)
		case count > later && (forInit.Exactly == nil || count-later >= forInit.Exactly.Count):
			forInit = request(count - later)
		}
	}
	if forInit.Exactly != nil {
		requests = append(requests, forInit)
	}
	return requests
}

// missingResource returns an extended resource that neither a class nor the node has, or "".
func (e *Evaluation) missingResource(row int32) v1.ResourceName {
	if len(e.backed) > 0 {
		for _, name := range e.unbacked {
			if _, has := usage.Offered(e.nodes.Node(row))[name]; !has {
				return name
			}
		}
	}
	return ""
}

// A demand is the claims to allocate on a node.
type demand struct {
	*allocator.Demand
	claims []*resourcev1.ResourceClaim
}

// demandOn returns what is to be allocated on a node. That differs between nodes,
// since one with a device plugin supplies an extended resource by itself.
func (e *Evaluation) demandOn(row int32) *demand {
	if len(e.backed) == 0 {
		return e.fullDemand
	}
	fromClass := make([]byte, 0, 8)
	for _, r := range e.backed {
		if usage.Allocatable(e.nodes.Node(row), r.name) > 0 {
			fromClass = append(fromClass, 0)
		} else {
			fromClass = append(fromClass, 1)
		}
	}
	if !slices.Contains(fromClass, 0) {
		return e.fullDemand
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	d := e.demands[string(fromClass)]
	if d == nil {
		var backed []backedResource
		for i, r := range e.backed {
			if fromClass[i] == 1 {
				backed = append(backed, r)
			}
		}
		d = e.newDemand(backed)
		e.demands[string(fromClass)] = d
	}
	return d
}

func (e *Evaluation) newDemand(backed []backedResource) *demand {
	claims := slices.Clip(e.pending)
	var requests []resourcev1.DeviceRequest
	for _, r := range backed {
		requests = append(requests, r.requests...)
	}
	if len(requests) > 0 {
		slices.SortFunc(requests, func(a, b resourcev1.DeviceRequest) int { return cmp.Compare(a.Name, b.Name) })
		claim := claimOwnedBy(e.pod, ExtendedResourcesClaim)
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, resourcev1.ExtendedResourceClaimAnnotation, "true")
		claim.Spec.Devices.Requests = requests
		claims = append(claims, claim)
	}
	return &demand{allocator.NewDemand(claims, e.snapshot.classes.Named), claims}
}

// DeviceCounter returns a function that counts a node's devices of the class that provides an
// extended resource, and how many of those are allocated. Scores of resources use these
// numbers. It returns nil if no class provides the resource, or if its selectors need package
// cel.
func (s *Snapshot) DeviceCounter(resource v1.ResourceName) func(node string) (total, allocated int64) {
	class := s.classes.Backing(resource)
	if class == nil {
		return nil
	}
	selectors, _ := allocator.Expressions(class.Spec.Selectors)
	if len(selectors) > 0 && expression.Compile == nil {
		return nil
	}
	nodes := &core.Of(s).Nodes
	finder := s.devices.On(nodes)
	return func(node string) (int64, int64) {
		if row := nodes.Row(node); row != nodeset.None {
			return finder.Count(row, selectors)
		}
		return 0, 0
	}
}
