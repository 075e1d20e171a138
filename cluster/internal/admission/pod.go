package admission

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Pod returns a manifest with what the scheduler needs from admission: its priority,
// its RuntimeClass's share, and the defaults of its LimitRanges. Doing so twice changes
// nothing more. A pod from a cluster is returned as it is, and so is a refused one.
//
// Unlike [Create] it is lenient. It does not validate, and it reads neither Pod
// Security labels nor quotas.
func Pod(s *state.State, pod *v1.Pod) (*v1.Pod, error) {
	if !object.IsManifest(pod) {
		return pod, nil
	}
	admitted := *pod // The steps replace what they change, and write through no pointer.
	if err := setPriority(s, &admitted.Spec); err != nil {
		return pod, err
	}
	if err := applyRuntimeClass(s, &admitted.Spec); err != nil {
		return pod, err
	}
	ranges := objectsOf[*v1.LimitRange](s, pod.Namespace)
	if len(ranges) > 0 || pod.Spec.Resources != nil {
		setResources(&admitted.Spec, ranges)
	}
	if err := checkPodLimits(&admitted.Spec, ranges); err != nil {
		return pod, err
	}
	return &admitted, nil
}

// createPod follows the API server's order: defaults, the plugins that change a pod,
// validation, and then the plugins that only judge it.
func createPod(s *state.State, manifest *v1.Pod) (*v1.Pod, error) {
	pod := &v1.Pod{TypeMeta: manifest.TypeMeta, ObjectMeta: manifest.ObjectMeta, Spec: manifest.Spec, Status: v1.PodStatus{Phase: v1.PodPending}}
	spec, ranges := &pod.Spec, objectsOf[*v1.LimitRange](s, pod.Namespace)
	setHostPorts(spec)
	setResources(spec, ranges)
	if err := resolvePriority(s, spec); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkOverhead(s, spec), applyRuntimeClass(s, spec)); err != nil {
		return nil, err
	}
	mergeLabelKeys(pod)
	if err := validatePod(pod).refusal(); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkPodLimits(spec, ranges), checkPodSecurity(s, pod)); err != nil {
		return nil, err
	}
	return pod, nil
}

// Findings returns what admission cannot judge about a manifest, because the pod
// names a class and the input has no classes of that kind.
func Findings(s *state.State, pod *v1.Pod) (findings []verdict.Finding) {
	if !object.IsManifest(pod) {
		return nil
	}
	missing := func(format, name string) {
		findings = append(findings, verdict.Finding{
			Code: verdict.MissingKind, Object: state.RefOf(pod).String(), Message: fmt.Sprintf(format, name), Effect: verdict.EffectUnknown,
		})
	}
	if name := pod.Spec.PriorityClassName; name != "" && pod.Spec.Priority == nil && builtInClasses[name] == nil && !state.Has[*schedulingv1.PriorityClass](s) {
		missing("the priority of the PriorityClass %q: the input has no PriorityClasses", name)
	}
	if name := pod.Spec.RuntimeClassName; name != nil && !state.Has[*nodev1.RuntimeClass](s) {
		missing("the overhead and scheduling of the RuntimeClass %q: the input has no RuntimeClasses", *name)
	}
	return findings
}

// containers yields the init containers and then the others.
func containers(spec *v1.PodSpec) iter.Seq[*v1.Container] {
	return func(yield func(*v1.Container) bool) {
		for _, list := range [...][]v1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// copyContainers gives the spec lists of containers that it shares with no other.
func copyContainers(spec *v1.PodSpec) {
	spec.InitContainers, spec.Containers = slices.Clone(spec.InitContainers), slices.Clone(spec.Containers)
}

// setHostPorts opens each port on the node, for a pod on the node's network.
func setHostPorts(spec *v1.PodSpec) {
	if !spec.HostNetwork {
		return
	}
	copyContainers(spec)
	for c := range containers(spec) {
		c.Ports = slices.Clone(c.Ports)
		for i := range c.Ports {
			c.Ports[i].HostPort = cmp.Or(c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
}

// affinityTerms yields the terms of pod affinity and anti-affinity, required or not.
func affinityTerms(a *v1.Affinity) iter.Seq[*v1.PodAffinityTerm] {
	return func(yield func(*v1.PodAffinityTerm) bool) {
		if a == nil {
			return
		}
		for _, rules := range [...]*v1.PodAffinity{a.PodAffinity, (*v1.PodAffinity)(a.PodAntiAffinity)} {
			if rules == nil {
				continue
			}
			for i := range rules.RequiredDuringSchedulingIgnoredDuringExecution {
				if !yield(&rules.RequiredDuringSchedulingIgnoredDuringExecution[i]) {
					return
				}
			}
			for i := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
				if !yield(&rules.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm) {
					return
				}
			}
		}
	}
}

func anyOf[T any](all iter.Seq[T], holds func(T) bool) bool {
	for item := range all {
		if holds(item) {
			return true
		}
	}
	return false
}

// mergeLabelKeys adds the matchLabelKeys and mismatchLabelKeys of pod affinity and
// topology spread to their selectors. The scheduler does not read those of pod affinity
// from a pod that exists.
func mergeLabelKeys(pod *v1.Pod) {
	spec := &pod.Spec
	if anyOf(affinityTerms(spec.Affinity), func(t *v1.PodAffinityTerm) bool { return len(t.MatchLabelKeys)+len(t.MismatchLabelKeys) > 0 }) {
		spec.Affinity = spec.Affinity.DeepCopy()
		for term := range affinityTerms(spec.Affinity) {
			term.LabelSelector = withLabelKeys(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
			term.LabelSelector = withLabelKeys(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, pod.Labels)
		}
	}
	if slices.ContainsFunc(spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool { return len(c.MatchLabelKeys) > 0 }) {
		spec.TopologySpreadConstraints = slices.Clone(spec.TopologySpreadConstraints)
		for i := range spec.TopologySpreadConstraints {
			c := &spec.TopologySpreadConstraints[i]
			c.LabelSelector = withLabelKeys(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
		}
	}
}

func withLabelKeys(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator, labels map[string]string) *metav1.LabelSelector {
	if selector == nil {
		return nil
	}
	own := &metav1.LabelSelector{MatchLabels: selector.MatchLabels, MatchExpressions: slices.Clip(selector.MatchExpressions)}
	for _, key := range keys {
		value, set := labels[key]
		// A copy of a pod that exists has the requirement already.
		merged := slices.ContainsFunc(own.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return r.Key == key && r.Operator == operator && slices.Equal(r.Values, []string{value})
		})
		if set && !merged {
			own.MatchExpressions = append(own.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
	return own
}
