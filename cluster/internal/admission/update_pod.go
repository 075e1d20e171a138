package admission

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

func updatePod(s *state.State, old, pod *v1.Pod) error {
	if f := cmp.Or(updatePodSpec(old, pod).under("spec"), validateLabels("metadata.labels", pod.Labels)); f != nil {
		return f.refusal()
	}
	// Pod Security leaves a pod alone until it gets a new image.
	sameImage := func(a, b v1.Container) bool { return a.Image == b.Image }
	if slices.EqualFunc(old.Spec.Containers, pod.Spec.Containers, sameImage) && slices.EqualFunc(old.Spec.InitContainers, pod.Spec.InitContainers, sameImage) {
		return nil
	}
	return checkPodSecurity(s, pod)
}

// updatePodSpec starts from the old spec, and takes from the manifest the little that may change.
func updatePodSpec(old, pod *v1.Pod) *fault {
	wanted := pod.Spec
	if IsRedacted(&old.ObjectMeta) {
		wanted = RedactPod(pod).Spec
	}
	pod.Spec = old.Spec
	spec := &pod.Spec
	copyContainers(spec)
	for c := range containers(spec) {
		for own := range containers(&wanted) {
			if own.Name == c.Name {
				c.Image = cmp.Or(own.Image, c.Image)
			}
		}
	}
	if deadline := wanted.ActiveDeadlineSeconds; deadline != nil && *deadline <= ptr.Deref(spec.ActiveDeadlineSeconds, *deadline) {
		spec.ActiveDeadlineSeconds = deadline
	}
	spec.Tolerations, wanted.Tolerations = merge.Tolerations(spec.Tolerations, wanted.Tolerations...), nil
	if len(old.Spec.SchedulingGates) > 0 {
		// Gates may go, and a pod that has some may still narrow its choice of nodes.
		spec.SchedulingGates = slices.DeleteFunc(slices.Clone(spec.SchedulingGates), func(gate v1.PodSchedulingGate) bool {
			return !slices.Contains(wanted.SchedulingGates, gate)
		})
		spec.NodeSelector = merge.Maps(wanted.NodeSelector, spec.NodeSelector)
		if wanted.Affinity != nil && wanted.Affinity.NodeAffinity != nil {
			if !onlyNarrows(requiredTerms(spec.Affinity), requiredTerms(wanted.Affinity)) {
				return faultAt("affinity.nodeAffinity."+required, "may only get more requirements at the end of each term")
			}
			spec.Affinity = withNodeAffinity(spec.Affinity, wanted.Affinity)
		}
	}
	// A patch replaces the terms as a whole.
	if terms := requiredTerms(wanted.Affinity); terms != nil && unchanged("", terms, requiredTerms(spec.Affinity)) != nil {
		return immutable("affinity.nodeAffinity." + required)
	}
	if f := validateScheduling(spec); f != nil && validateScheduling(&old.Spec) == nil {
		return f
	}
	held := defaulted(spec)
	setHostPorts(held)
	setResources(held, nil)
	return changedField(&wanted, held)
}

// withNodeAffinity returns own with the node affinity of another. Either may be nil.
func withNodeAffinity(own, other *v1.Affinity) *v1.Affinity {
	merged := ptr.Deref(own, v1.Affinity{})
	if merged.NodeAffinity = ptr.Deref(other, v1.Affinity{}).NodeAffinity; merged == (v1.Affinity{}) {
		return nil
	}
	return &merged
}

func requiredTerms(a *v1.Affinity) []v1.NodeSelectorTerm {
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// onlyNarrows reports whether each term starts with the requirements that it had.
func onlyNarrows(old, terms []v1.NodeSelectorTerm) bool {
	grows := func(before, after []v1.NodeSelectorRequirement) bool {
		return len(after) >= len(before) && unchanged("", before, after[:len(before)]) == nil
	}
	return len(old) == 0 || slices.EqualFunc(old, terms, func(before, after v1.NodeSelectorTerm) bool {
		isEmpty := func(t v1.NodeSelectorTerm) bool { return len(t.MatchExpressions)+len(t.MatchFields) == 0 }
		// An empty term matches no node, so adding to it would widen the choice.
		return isEmpty(before) == isEmpty(after) && grows(before.MatchExpressions, after.MatchExpressions) && grows(before.MatchFields, after.MatchFields)
	})
}
