// Package podgroup has the one type for the PodGroups of three systems: Kubernetes itself,
// the coscheduling plugin of scheduler-plugins, and Volcano. A group's pods are placed
// together or not at all.
package podgroup

import (
	"cmp"
	"encoding/json"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// A System is the API group of one kind of PodGroup.
type System string

// The systems.
const (
	Kubernetes   System = "scheduling.k8s.io"
	Coscheduling System = "scheduling.x-k8s.io"
	Volcano      System = "scheduling.volcano.sh"
)

// Annotation is used for a pod's spec.schedulingGroup.podGroupName, in a program whose
// k8s.io/api lacks that field. Package dump sets it.
const Annotation = "schedpolicy/pod-group"

// A PodGroup has the fields that placement reads. Its apiVersion names its system.
type PodGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec `json:"spec"`
}

// Spec has MinMember for coscheduling and Volcano, and the other fields for Kubernetes.
type Spec struct {
	MinMember int32 `json:"minMember,omitempty"`

	SchedulingPolicy            Policy         `json:"schedulingPolicy,omitzero"`
	SchedulingConstraints       Constraints    `json:"schedulingConstraints,omitzero"`
	DisruptionMode              DisruptionMode `json:"disruptionMode,omitzero"`
	PriorityClassName           string         `json:"priorityClassName,omitempty"`
	Priority                    *int32         `json:"priority,omitempty"`
	ParentCompositePodGroupName string         `json:"parentCompositePodGroupName,omitempty"`
	ResourceClaims              []SharedClaim  `json:"resourceClaims,omitempty"`
}

// A Policy has one of its fields set.
type Policy struct {
	Basic *struct{} `json:"basic,omitzero"`
	Gang  *Gang     `json:"gang,omitzero"`
}

// Gang says how many pods must have a node before any gets one.
type Gang struct {
	MinCount int32 `json:"minCount"`
}

// Constraints keep a group within one domain of a node label.
type Constraints struct {
	Topology []Topology `json:"topology,omitempty"`
}

// Topology names that label.
type Topology struct {
	Key string `json:"key"`
}

// DisruptionMode has All set if a group is preempted only as a whole.
type DisruptionMode struct {
	Single *struct{} `json:"single,omitzero"`
	All    *struct{} `json:"all,omitzero"`
}

// UnmarshalJSON also reads the form of v1alpha2, which is "Pod" or "PodGroup".
func (m *DisruptionMode) UnmarshalJSON(text []byte) error {
	type fields DisruptionMode
	switch string(text) {
	case `"Pod"`:
		m.Single = new(struct{})
	case `"PodGroup"`:
		m.All = new(struct{})
	default:
		return json.Unmarshal(text, (*fields)(m))
	}
	return nil
}

// A SharedClaim is a ResourceClaim that all of a group's pods use.
type SharedClaim struct {
	Name                      string `json:"name"`
	ResourceClaimName         string `json:"resourceClaimName,omitempty"`
	ResourceClaimTemplateName string `json:"resourceClaimTemplateName,omitempty"`
}

// System returns the group's system. Without an apiVersion, it is "".
func (g *PodGroup) System() System { return System(g.GroupVersionKind().Group) }

// MinCount returns how many of the group's pods must have a node together. It is at least 1.
func (g *PodGroup) MinCount() int {
	if gang := g.Spec.SchedulingPolicy.Gang; gang != nil {
		return max(1, int(gang.MinCount))
	}
	return max(1, int(g.Spec.MinMember))
}

// TopologyKey returns the label in one domain of which the group must stay, or "".
func (g *PodGroup) TopologyKey() string {
	if topology := g.Spec.SchedulingConstraints.Topology; len(topology) > 0 {
		return topology[0].Key
	}
	return ""
}

// Of returns the name of the pod's group, which is in the pod's namespace, and the system
// by which the pod names it. The name is "" for a pod that is in no group.
func Of(pod *v1.Pod) (name string, system System) {
	if name := cmp.Or(newer.PodGroupName(pod), pod.Annotations[Annotation]); name != "" {
		return name, Kubernetes
	}
	if name := cmp.Or(pod.Labels["scheduling.x-k8s.io/pod-group"], pod.Labels["pod-group.scheduling.sigs.k8s.io"]); name != "" {
		return name, Coscheduling
	}
	if name := cmp.Or(pod.Annotations["scheduling.k8s.io/group-name"], pod.Annotations["scheduling.volcano.sh/group-name"]); name != "" {
		return name, Volcano
	}
	return "", ""
}
