package devicefit

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
