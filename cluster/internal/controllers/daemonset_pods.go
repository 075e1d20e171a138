package controllers

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// daemonPrototype adds the tolerations that keep a DaemonSet's pods on a node in trouble.
func (m *Manager) daemonPrototype(set daemonSet) *v1.Pod {
	pod := *m.prototype(set.s, set.DaemonSet, "apps/v1", &set.Spec.Template)
	marks := set.revisionLabels()
	if siblings := m.siblings[state.RefOf(set.DaemonSet)]; marks[appsv1.ControllerRevisionHashLabelKey] == "" && siblings != nil && siblings.template == &set.Spec.Template {
		if hash := siblings.model.Labels[appsv1.ControllerRevisionHashLabelKey]; hash != "" {
			marks[appsv1.ControllerRevisionHashLabelKey] = hash
		}
	}
	pod.Labels = merge.Maps(pod.Labels, marks)
	tolerate := func(effect v1.TaintEffect, keys ...string) {
		for _, key := range keys {
			forever := v1.Toleration{Key: key, Operator: v1.TolerationOpExists, Effect: effect}
			others := slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t v1.Toleration) bool { return t.MatchToleration(&forever) })
			pod.Spec.Tolerations = slices.Concat(others, []v1.Toleration{forever})
		}
	}
	tolerate(v1.TaintEffectNoExecute, v1.TaintNodeNotReady, v1.TaintNodeUnreachable)
	tolerate(v1.TaintEffectNoSchedule, v1.TaintNodeDiskPressure, v1.TaintNodeMemoryPressure, v1.TaintNodePIDPressure, v1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(v1.TaintEffectNoSchedule, v1.TaintNodeNetworkUnavailable)
	}
	return &pod
}

// newSuitability returns a function that says whether a node should get the pod, and
// whether it may keep one. A NoSchedule taint only prevents a new one.
func newSuitability(pod *v1.Pod) func(*v1.Node) (wanted, mayStay bool) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	return func(node *v1.Node) (wanted, mayStay bool) {
		selected, _ := affinity.Match(node) // A malformed term selects nothing.
		if !selected || pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name {
			return false, false
		}
		evicts := func(taint v1.Taint) bool {
			return taint.Effect == v1.TaintEffectNoExecute && !taints.Tolerated(&taint, pod.Spec.Tolerations)
		}
		return taints.Blocking(node.Spec.Taints, pod.Spec.Tolerations) == nil, !slices.ContainsFunc(node.Spec.Taints, evicts)
	}
}

// daemonFor returns a copy of the pod that only this node can take.
func daemonFor(prototype *v1.Pod, prefix, node string) *v1.Pod {
	pod, affinity := *prototype, ptr.Deref(prototype.Spec.Affinity, v1.Affinity{})
	affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
	pod.Name, pod.Spec.Affinity = prefix+"-"+node, &affinity
	return &pod
}

// DaemonNode returns the node that a DaemonSet's pod is on or waits for, or "".
func DaemonNode(pod *v1.Pod) string {
	required := nodeset.RequiredAffinity(pod)
	if pod.Spec.NodeName != "" || required == nil || len(required.NodeSelectorTerms) == 0 {
		return pod.Spec.NodeName
	}
	fields := required.NodeSelectorTerms[0].MatchFields
	if i := slices.IndexFunc(fields, func(r v1.NodeSelectorRequirement) bool { return len(r.Values) == 1 }); i >= 0 {
		return fields[i].Values[0]
	}
	return ""
}

// IsMirror reports whether the pod stands for a static one, which its kubelet runs by itself.
func IsMirror(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey)
}

// Daemons returns a function that gives the pods which a new node runs from the start,
// if it is of the same type as the node of these pods: a pod of each DaemonSet that
// selects it, and that node's static pods. Each is as large as the one that runs there.
// guessed are from [GuessDaemons].
func (m *Manager) Daemons(s *state.State, like, guessed []*v1.Pod) func(*v1.Node) []*v1.Pod {
	var copied []*v1.Pod
	running := map[state.Ref]*v1.Pod{}
	for _, pod := range like {
		switch owner := state.ControllerOf(pod); {
		case !podstate.Active(pod):
		case IsMirror(pod) || plainKind(pod) == state.KindDaemonSet && find(s, owner) == nil:
			copied = append(copied, pod)
		default:
			running[owner] = pod
		}
	}
	prototypes := slices.DeleteFunc(slices.Clone(guessed), func(pod *v1.Pod) bool { return find(s, state.ControllerOf(pod)) != nil })
	for _, set := range slices.SortedFunc(state.All[*appsv1.DaemonSet](s), state.Compare) {
		w := state.RefOf(set)
		if find(s, w) == nil {
			continue
		}
		if m.siblings[w] == nil {
			m.siblings[w] = observeSiblings(s, w)
		}
		pod, _ := admission.Pod(s, m.daemonPrototype(daemonSet{s, set})) // One that is refused may be let in later, so it keeps its room.
		prototypes = append(prototypes, atLeastAsLargeAs(pod, cmp.Or(running[w], m.siblings[w].model)))
	}
	return func(node *v1.Node) (pods []*v1.Pod) {
		for _, pod := range prototypes {
			if wanted, _ := newSuitability(pod)(node); wanted {
				pods = append(pods, daemonFor(pod, state.ControllerOf(pod).Name, node.Name))
			}
		}
		for _, pod := range copied {
			pods = append(pods, daemonFor(pod, pod.Name, node.Name))
		}
		return pods
	}
}

// atLeastAsLargeAs returns a copy of the pod with any larger requests of the other, which may be nil.
func atLeastAsLargeAs(pod, other *v1.Pod) *v1.Pod {
	if other == nil {
		return pod
	}
	pod = new(*pod)
	pod.Spec.Containers = slices.Clone(pod.Spec.Containers)
	for _, c := range other.Spec.Containers {
		own := named(pod.Spec.Containers, c.Name)
		for name, amount := range c.Resources.Requests {
			if own != nil && amount.Cmp(own.Resources.Requests[name]) > 0 {
				own.Resources = raised(own.Resources, c.Resources, name)
			}
		}
	}
	return pod
}
