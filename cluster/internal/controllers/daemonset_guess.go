package controllers

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// GuessDaemons returns a pod without a node for each DaemonSet of which the state has only the pods.
func GuessDaemons(s *state.State) (guessed []*v1.Pod) {
	sets := slices.DeleteFunc(slices.Collect(s.Controllers()), func(set state.Ref) bool { return set.Kind != state.KindDaemonSet || find(s, set) != nil })
	slices.SortFunc(sets, state.Ref.Compare)
	for _, set := range sets {
		pods := slices.DeleteFunc(slices.Collect(s.PodsOf(set)), func(pod *v1.Pod) bool { return !podstate.Active(pod) })
		if len(pods) == 0 {
			continue
		}
		pod := *slices.MinFunc(pods, state.Compare)
		pod.Spec.NodeName, pod.Spec.Affinity = "", nil
		pod.Spec.Affinity = guessAffinity(s, &pod, pods)
		guessed = append(guessed, &pod)
	}
	return guessed
}

// guessAffinity stands in for the DaemonSet's node affinity, which its pods do not show. If some
// nodes lack such a pod although it would suit them, the affinity asks for any of the labels that
// only the nodes with a pod have. For example, those may all have a GPU. Otherwise it is nil.
func guessAffinity(s *state.State, model *v1.Pod, pods []*v1.Pod) *v1.Affinity {
	hasPod := map[string]bool{}
	for _, pod := range pods {
		hasPod[DaemonNode(pod)] = true
	}
	var with, without []*v1.Node
	suits := newSuitability(model)
	for _, node := range s.Nodes() {
		if hasPod[node.Name] {
			with = append(with, node)
		} else if wanted, _ := suits(node); wanted {
			without = append(without, node)
		}
	}
	if len(with) == 0 || len(without) == 0 {
		return nil
	}
	var anyOf []v1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(with[0].Labels)) {
		value := with[0].Labels[key]
		has := func(node *v1.Node) bool { own, ok := node.Labels[key]; return ok && own == value }
		lacks := func(node *v1.Node) bool { return !has(node) }
		if key != v1.LabelHostname && !slices.ContainsFunc(with, lacks) && !slices.ContainsFunc(without, has) {
			anyOf = append(anyOf, v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}}})
		}
	}
	if anyOf == nil {
		return nil
	}
	return &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: anyOf}}}
}
