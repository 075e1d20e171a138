package devicefit

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A DeviceTaintRule (resource.k8s.io/v1) taints devices from outside their driver.
// k8s.io/api v0.34 has no such type in that version. This one has the same JSON.
type DeviceTaintRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              DeviceTaintRuleSpec `json:"spec"`
}

// DeviceTaintRuleSpec says which devices get which taint.
type DeviceTaintRuleSpec struct {
	// DeviceSelector, if nil, matches no device.
	DeviceSelector *DeviceTaintSelector   `json:"deviceSelector,omitempty"`
	Taint          resourcev1.DeviceTaint `json:"taint"`
}

// A DeviceTaintSelector matches the devices that have each of the names that are set.
type DeviceTaintSelector struct {
	Driver *string `json:"driver,omitempty"`
	Pool   *string `json:"pool,omitempty"`
	Device *string `json:"device,omitempty"`
}

// EvictedBy returns, sorted, the pods that Kubernetes deletes for a rule: sooner or later,
// those that use a device which it gives a NoExecute taint. It looks at every claim.
func (s *Snapshot) EvictedBy(rule *DeviceTaintRule) (pods []types.NamespacedName) {
	selector, taint := rule.Spec.DeviceSelector, &rule.Spec.Taint
	if selector == nil || taint.Effect != resourcev1.DeviceTaintEffectNoExecute {
		return nil
	}
	outlasts := func(t resourcev1.DeviceToleration) bool {
		return t.TolerationSeconds == nil && allocator.Tolerates(t, taint)
	}
	evicts := func(r resourcev1.DeviceRequestAllocationResult) bool {
		return ptr.Deref(selector.Driver, r.Driver) == r.Driver && ptr.Deref(selector.Pool, r.Pool) == r.Pool &&
			ptr.Deref(selector.Device, r.Device) == r.Device && !slices.ContainsFunc(r.Tolerations, outlasts)
	}
	for claim := range s.claims.Values() {
		if a := claim.Status.Allocation; a != nil && slices.ContainsFunc(a.Devices.Results, evicts) {
			for _, consumer := range claim.Status.ReservedFor {
				if consumer.Resource == "pods" {
					pods = append(pods, types.NamespacedName{Namespace: claim.Namespace, Name: consumer.Name})
				}
			}
		}
	}
	slices.SortFunc(pods, object.CompareKeys)
	return slices.Compact(pods)
}
