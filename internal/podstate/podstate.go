// Package podstate answers the questions about a pod's life cycle that several
// policies ask.
package podstate

import v1 "k8s.io/api/core/v1"

// Finished reports whether the pod has run to its end, well or badly, and so
// takes nothing from its node.
func Finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

// Ready reports whether the pod's Ready condition is true.
func Ready(pod *v1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1.PodReady {
			return c.Status == v1.ConditionTrue
		}
	}
	return false
}

// Terminating reports whether the pod is being deleted.
func Terminating(pod *v1.Pod) bool {
	return pod.DeletionTimestamp != nil
}

// Priority returns the pod's priority, which is 0 if it has none.
func Priority(pod *v1.Pod) int32 {
	if pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

// Active reports whether the pod has neither finished nor begun to terminate.
func Active(pod *v1.Pod) bool { return !Finished(pod) && !Terminating(pod) }

// The annotations by which users keep Karpenter and cluster-autoscaler from evicting a pod.
const (
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
	SafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// Protection returns the annotation that asks autoscalers not to evict the pod, or "".
func Protection(pod *v1.Pod) string {
	// Karpenter also takes a duration, which may not have run out.
	if value := pod.Annotations[DoNotDisrupt]; value != "" && value != "false" {
		return DoNotDisrupt
	}
	if pod.Annotations[SafeToEvict] == "false" {
		return SafeToEvict + "=false"
	}
	return ""
}
