package main

import (
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
)

// priorityClasses holds the classes by name, and the default under "".
type priorityClasses map[string]*schedulingv1.PriorityClass

func loadPriorityClasses(c *cluster) (priorityClasses, error) {
	given, err := manifest.Decode[struct{ Classes []*schedulingv1.PriorityClass }](c.objects)
	classes := priorityClasses{
		"system-cluster-critical": {Value: 2_000_000_000},
		"system-node-critical":    {Value: 2_000_001_000},
	}
	for _, class := range given.Classes {
		classes[class.Name] = class
		// Of several defaults, the API server takes the lowest.
		if other := classes[""]; class.GlobalDefault && (other == nil || class.Value < other.Value) {
			classes[""] = class
		}
	}
	return classes, err
}

// admit does for a manifest what the API server would: it fills in the pod's
// priority and preemption policy from its class, if the class is known.
func (classes priorityClasses) admit(pod *v1.Pod) (admitted *v1.Pod, known bool) {
	class := classes[pod.Spec.PriorityClassName]
	if pod.Spec.Priority != nil || class == nil {
		return pod, pod.Spec.Priority != nil || pod.Spec.PriorityClassName == ""
	}
	filled := *pod
	filled.Spec.Priority = &class.Value
	if class.PreemptionPolicy != nil {
		filled.Spec.PreemptionPolicy = class.PreemptionPolicy
	}
	return &filled, true
}
