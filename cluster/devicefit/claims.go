package devicefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An allocatedClaim has its devices already, so it only limits the pod's nodes.
type allocatedClaim struct {
	*resourcev1.ResourceClaim
	selector nodeset.Selector
	rows     nodeset.Rows
	// unbindable says why the claim is of no use on any node, if that is so.
	unbindable string
}

func rejection(kind error, format string, args ...any) *byrow.Rejection {
	return &byrow.Rejection{Plugin: byrow.DynamicResources, Message: fmt.Sprintf(format, args...), Kind: kind}
}

// findClaims sorts the pod's claims into those with and without devices, or returns
// kube-scheduler's first objection.
func (e *Evaluation) findClaims() error {
	for i := range e.pod.Spec.ResourceClaims {
		switch claim, objection := e.snapshot.claimFor(e.pod, &e.pod.Spec.ResourceClaims[i]); {
		case objection != nil:
			return objection
		case claim == nil:
		case claim.Status.Allocation == nil:
			e.pending = append(e.pending, claim)
		default:
			selector, _ := nodeset.ParseSelector(claim.Status.Allocation.NodeSelector) // A malformed term matches no node.
			e.allocated = append(e.allocated, allocatedClaim{claim, selector, e.nodes.Match(selector), e.whyUnbindable(claim)})
		}
	}
	if e.snapshot.lacksDrivers() {
		return nil
	}
	for _, claim := range e.pending {
		for i := range claim.Spec.Devices.Requests {
			if objection := e.snapshot.checkClasses(claim, &claim.Spec.Devices.Requests[i]); objection != nil {
				return objection
			}
		}
	}
	return nil
}

// claimFor returns neither a claim nor an objection if the entry needs no claim.
func (s *Snapshot) claimFor(pod *v1.Pod, entry *v1.PodResourceClaim) (*resourcev1.ResourceClaim, *byrow.Rejection) {
	name := entry.ResourceClaimName
	switch status := statusOf(pod, entry); {
	case name != nil:
	case entry.ResourceClaimTemplateName == nil:
		return nil, rejection(ErrClaimNotUsable, "pod %q, spec.resourceClaim %q: none of the supported fields are set", object.Key(pod), entry.Name)
	case status == nil:
		r := rejection(ErrMissingObject, "pod %q: ResourceClaim not created yet", object.Key(pod))
		if s.templateOf(pod, entry) == nil {
			r.Cause = fmt.Sprintf("the ResourceClaimTemplate %q was not found", *entry.ResourceClaimTemplateName)
		}
		return nil, r
	case status.ResourceClaimName == nil:
		return nil, nil
	default:
		name = status.ResourceClaimName
	}
	switch claim := s.claim(pod.Namespace, *name); {
	case claim == nil:
		return nil, rejection(ErrMissingObject, "could not find ResourceClaim %q", pod.Namespace+"/"+*name)
	case claim.DeletionTimestamp != nil:
		return nil, rejection(ErrClaimNotUsable, "resourceclaim %q is being deleted", *name)
	case entry.ResourceClaimName == nil && !metav1.IsControlledBy(claim, pod):
		return nil, rejection(ErrClaimNotUsable, "ResourceClaim %s was not created for Pod %s (Pod is not owner)", object.Key(claim), object.Key(pod))
	default:
		return claim, nil
	}
}

func statusOf(pod *v1.Pod, entry *v1.PodResourceClaim) *v1.PodResourceClaimStatus {
	statuses := pod.Status.ResourceClaimStatuses
	if i := slices.IndexFunc(statuses, func(s v1.PodResourceClaimStatus) bool { return s.Name == entry.Name }); i >= 0 {
		return &statuses[i]
	}
	return nil
}

func (s *Snapshot) templateOf(pod *v1.Pod, entry *v1.PodResourceClaim) *resourcev1.ResourceClaimTemplate {
	return s.templates.At(types.NamespacedName{Namespace: pod.Namespace, Name: *entry.ResourceClaimTemplateName})
}

func (s *Snapshot) checkClasses(claim *resourcev1.ResourceClaim, request *resourcev1.DeviceRequest) *byrow.Rejection {
	const missing = "request %s: device class %s does not exist"
	switch x := request.Exactly; {
	case x != nil && s.classes.Named(x.DeviceClassName) == nil:
		return rejection(ErrMissingObject, missing, request.Name, x.DeviceClassName)
	case x == nil && len(request.FirstAvailable) == 0:
		return rejection(ErrClaimNotUsable, "resource claim %s, request %s: unknown request type", object.Key(claim), request.Name)
	}
	for _, sub := range request.FirstAvailable {
		if s.classes.Named(sub.DeviceClassName) == nil {
			return rejection(ErrMissingObject, missing, request.Name+"/"+sub.Name, sub.DeviceClassName)
		}
	}
	return nil
}

// whyUnbindable goes through the devices until one is not ready, as kube-scheduler does.
func (e *Evaluation) whyUnbindable(claim *resourcev1.ResourceClaim) string {
	for _, result := range claim.Status.Allocation.Devices.Results {
		if len(result.BindingConditions) == 0 {
			continue
		}
		var conditions []metav1.Condition
		if i := slices.IndexFunc(claim.Status.Devices, func(d resourcev1.AllocatedDeviceStatus) bool {
			return d.Driver == result.Driver && d.Pool == result.Pool && d.Device == result.Device
		}); i >= 0 {
			conditions = claim.Status.Devices[i].Conditions
		}
		for _, condition := range result.BindingFailureConditions {
			if meta.IsStatusConditionTrue(conditions, condition) {
				return fmt.Sprintf("its device %s reports %s", deviceName(&result), condition)
			}
		}
		for _, condition := range result.BindingConditions {
			if !meta.IsStatusConditionTrue(conditions, condition) {
				return e.whyLate(claim, deviceName(&result), condition)
			}
		}
	}
	return ""
}

func (e *Evaluation) whyLate(claim *resourcev1.ResourceClaim, device, condition string) string {
	switch since, timeout := claim.Status.Allocation.AllocationTimestamp, e.options.bindingTimeout(); {
	case since == nil:
	case e.options.Now.IsZero():
		e.unchecked = append(e.unchecked, fmt.Sprintf("whether the device claim %s has waited too long for %s, as no time was given", claim.Name, condition))
	case since.Add(timeout).Before(e.options.Now):
		return fmt.Sprintf("its device %s has not reported %s within %v", device, condition, timeout)
	}
	return ""
}

func deviceName(r *resourcev1.DeviceRequestAllocationResult) string {
	return r.Driver + "/" + r.Pool + "/" + r.Device
}

func (c *allocatedClaim) availableOn(row int32) bool { return c.unbindable == "" && c.rows.Has(row) }

// score is what the alternatives that the claim was given add to a node's score.
func (c *allocatedClaim) score() (score int64) {
	for _, request := range c.Spec.Devices.Requests {
		for i, sub := range request.FirstAvailable {
			chosen := func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == request.Name+"/"+sub.Name }
			if slices.ContainsFunc(c.Status.Allocation.Devices.Results, chosen) {
				score += allocator.ScoreOf(i)
			}
		}
	}
	return score
}
