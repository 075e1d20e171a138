package controllers

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// IsCopied reports whether a lost pod gets a copy, when the state lacks its controller.
// A DaemonSet's pod belongs to its node.
func IsCopied(pod *v1.Pod) bool {
	kind := plainKind(pod)
	return kind != "" && kind != state.KindDaemonSet
}

// KeepsItsName reports whether the pod's replacement has the same name, and so must
// wait until the pod is completely gone.
func KeepsItsName(pod *v1.Pod) bool { return plainKind(pod) == state.KindStatefulSet }

// plainKind returns the kind of the pod's controller without its group, so that a custom
// StatefulSet, such as OpenKruise's, is treated as the kind of that name.
func plainKind(pod *v1.Pod) string {
	kind, _, _ := strings.Cut(state.ControllerOf(pod).Kind, ".")
	return kind
}

// copiesOf stands in for a controller whose template and rules are not known.
func copiesOf(s *state.State, lost []*v1.Pod) (actions Actions) {
	for _, pod := range lost {
		if !IsCopied(pod) || KeepsItsName(pod) && s.Pod(pod.Namespace, pod.Name) != nil {
			continue
		}
		replacement := podOf(pod.Namespace, &v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
		replacement.OwnerReferences, replacement.Spec.NodeName, replacement.Spec.EphemeralContainers = pod.OwnerReferences, "", nil
		if pod.Spec.PriorityClassName != "" && state.Has[*schedulingv1.PriorityClass](s) {
			replacement.Spec.Priority, replacement.Spec.PreemptionPolicy = nil, nil // The class may have changed.
		}
		if first, _, _ := strings.Cut(pod.Name, "-moved-"); KeepsItsName(pod) {
			replacement.Name = pod.Name
		} else {
			replacement.GenerateName = first + "-moved-"
		}
		actions.Create = append(actions.Create, replacement)
	}
	return actions
}
