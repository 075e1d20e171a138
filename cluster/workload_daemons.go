package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// daemonSetPods returns a pod for each of the nodes that should have one and has none.
func (s *Snapshot) daemonSetPods(c controller, nodes []*v1.Node) (missing []*v1.Pod) {
	served := map[string]bool{}
	for _, pod := range s.activePods(c) {
		served[daemonNode(pod)] = true
	}
	template := s.daemonTemplate(c)
	for _, node := range nodes {
		if !served[node.Name] && daemonRunsOn(template, node) {
			missing = append(missing, daemonFor(template, c.Name, node.Name))
		}
	}
	return missing
}

// daemonTemplate adds the tolerations that keep a DaemonSet's pods on a node in trouble.
func (s *Snapshot) daemonTemplate(c controller) *v1.Pod {
	pod := s.podFrom(c)
	tolerate := func(effect v1.TaintEffect, keys ...string) {
		for _, key := range keys {
			pod.Spec.Tolerations = withTolerations(pod.Spec.Tolerations, v1.Toleration{Key: key, Operator: v1.TolerationOpExists, Effect: effect})
		}
	}
	tolerate(v1.TaintEffectNoExecute, v1.TaintNodeNotReady, v1.TaintNodeUnreachable)
	tolerate(v1.TaintEffectNoSchedule, v1.TaintNodeDiskPressure, v1.TaintNodeMemoryPressure, v1.TaintNodePIDPressure, v1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(v1.TaintEffectNoSchedule, v1.TaintNodeNetworkUnavailable)
	}
	return pod
}

func daemonRunsOn(template *v1.Pod, node *v1.Node) bool {
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(template).Match(node) // A malformed term selects nothing.
	named := template.Spec.NodeName == "" || template.Spec.NodeName == node.Name
	return selected && named && taints.Blocking(node.Spec.Taints, template.Spec.Tolerations) == nil
}

// daemonFor returns a copy of the pod that only this node can take.
func daemonFor(template *v1.Pod, set, node string) *v1.Pod {
	pod, affinity := *template, v1.Affinity{}
	if pod.Spec.Affinity != nil {
		affinity = *pod.Spec.Affinity
	}
	affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
	pod.Name, pod.Spec.Affinity = set+"-"+node, &affinity
	return &pod
}

// daemonNode returns the node that a DaemonSet's pod is on or waits for, or "".
func daemonNode(pod *v1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil || len(required.NodeSelectorTerms) == 0 {
		return ""
	}
	fields := required.NodeSelectorTerms[0].MatchFields
	if i := slices.IndexFunc(fields, func(r v1.NodeSelectorRequirement) bool { return len(r.Values) == 1 }); i >= 0 {
		return fields[i].Values[0]
	}
	return ""
}

func isMirror(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey)
}

// controllerKind returns "" for a pod without a controller.
func controllerKind(pod *v1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind
	}
	return ""
}
