package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// This file has the edits to what a pod asks of its node. Each function returns nil if it has none.

func tolerate(node *v1.Node, text string) *edit {
	i := slices.IndexFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.ToString() == text })
	if i < 0 || taints.IsSystem(&node.Spec.Taints[i]) {
		return nil
	}
	taint := node.Spec.Taints[i]
	toleration := v1.Toleration{Key: taint.Key, Operator: v1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	return &edit{kind: AddToleration, summary: "tolerate the taint " + text, editPods: func(spec *v1.PodSpec) {
		spec.Tolerations = append(spec.Tolerations, toleration)
	}}
}

type label struct{ key, value string }

// correctSelector mends the labels that no node has, if some node has one that is nearly the same.
// It never offers just any label: a pod for Windows would be scheduled on Linux too, and not run.
func correctSelector(pod *v1.Pod, nodes []*v1.Node) *edit {
	offered := map[label]bool{}
	for _, node := range nodes {
		for key, value := range node.Labels {
			offered[label{key, value}] = true
		}
	}
	sorted := slices.SortedFunc(maps.Keys(offered), func(a, b label) int { return strings.Compare(a.key+"="+a.value, b.key+"="+b.value) })
	var summaries []string
	corrections := map[label]label{}
	editLabels(pod.Spec.DeepCopy(), func(asked label) label {
		i := slices.IndexFunc(sorted, func(l label) bool { return isSlipFor(asked, l) })
		if _, known := corrections[asked]; i >= 0 && !offered[asked] && !known {
			corrections[asked] = sorted[i]
			summaries = append(summaries, fmt.Sprintf("select %s=%s in place of %s=%s", sorted[i].key, sorted[i].value, asked.key, asked.value))
		}
		return asked
	})
	if len(corrections) == 0 {
		return nil
	}
	return &edit{kind: CorrectSelector, summary: strings.Join(summaries, ", and "), editPods: func(spec *v1.PodSpec) {
		editLabels(spec, func(asked label) label {
			if corrected, ok := corrections[asked]; ok {
				return corrected
			}
			return asked
		})
	}}
}

// editLabels replaces each label that a pod requires of its node.
func editLabels(spec *v1.PodSpec, edit func(label) label) {
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		l := edit(label{key, spec.NodeSelector[key]})
		delete(spec.NodeSelector, key)
		spec.NodeSelector[l.key] = l.value
	}
	required := nodeset.RequiredAffinity(&v1.Pod{Spec: *spec})
	if required == nil {
		return
	}
	for _, term := range required.NodeSelectorTerms {
		for i, r := range term.MatchExpressions {
			for j, value := range r.Values {
				if r.Operator == v1.NodeSelectorOpIn {
					l := edit(label{r.Key, value})
					if r.Values[j] = l.value; l.key != r.Key {
						term.MatchExpressions[i].Key = l.key
					}
				}
			}
		}
	}
}

func isSlipFor(asked, offered label) bool {
	if asked.key == v1.LabelArchStable && strings.HasPrefix(asked.value, "arm") != strings.HasPrefix(offered.value, "arm") {
		return false // arm64 and amd64 look alike, but an image is built for one.
	}
	return asked.key == offered.key && looksLike(asked.value, offered.value) || asked.value == offered.value && looksLike(asked.key, offered.key)
}

// looksLike reports whether two texts differ only in case, or by a slip of one or two letters in one place.
func looksLike(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	shorter := min(len(a), len(b))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= min(2, (shorter+1)/2) && (shorter > 1 || a == b)
}

// addMatchLabelKeys lets a Deployment's new pods overlook its old ones.
func (s *search) addMatchLabelKeys(policy string) *edit {
	const key = appsv1.DefaultDeploymentUniqueLabelKey
	if s.workload.Kind != "Deployment" {
		return nil
	}
	add := func(keys *[]string) {
		if !slices.Contains(*keys, key) {
			*keys = append(*keys, key)
		}
	}
	if policy == cluster.PolicyTopologySpread {
		return &edit{kind: AddMatchLabelKeys, summary: "add matchLabelKeys: [" + key + "] to its spread constraints", editPods: func(spec *v1.PodSpec) {
			for i, c := range spec.TopologySpreadConstraints {
				if c.WhenUnsatisfiable != v1.ScheduleAnyway {
					add(&spec.TopologySpreadConstraints[i].MatchLabelKeys)
				}
			}
		}}
	}
	return &edit{kind: AddMatchLabelKeys, summary: "add matchLabelKeys: [" + key + "] to its anti-affinity", editPods: func(spec *v1.PodSpec) {
		if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
			terms := spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
			for i := range terms {
				add(&terms[i].MatchLabelKeys)
			}
		}
	}}
}
