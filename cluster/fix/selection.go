package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// This file has the edits to what a pod asks of its node. Each function returns nil if it has none.

func tolerate(pod *v1.Pod, node *v1.Node, text string) *edit {
	i := slices.IndexFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.ToString() == text })
	if i < 0 || taints.IsSystem(node.Spec.Taints[i]) || isOtherPlatform(pod, node, &node.Spec.Taints[i]) {
		return nil
	}
	taint := node.Spec.Taints[i]
	toleration := v1.Toleration{Key: taint.Key, Operator: v1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	return &edit{kind: AddToleration, summary: "tolerate the taint " + text, editPods: func(spec *v1.PodSpec) {
		spec.Tolerations = append(spec.Tolerations, toleration)
	}}
}

// isOtherPlatform is true for a taint that keeps away images which would not run, unless the pod asks for such a node.
func isOtherPlatform(pod *v1.Pod, node *v1.Node, taint *v1.Taint) bool {
	isAskedFor := func(key string) bool { return pod.Spec.NodeSelector[key] != "" }
	isWindows := node.Labels[v1.LabelOSStable] == "windows" || strings.EqualFold(taint.Value, "windows")
	return isWindows && !isAskedFor(v1.LabelOSStable) || strings.HasSuffix(taint.Key, "arch") && !isAskedFor(v1.LabelArchStable)
}

type label struct{ key, value string }

// correctSelector corrects the labels that no node has, if some node has one that is nearly the
// same. It never offers just any label: a pod for Windows would be scheduled on Linux too, and not
// run.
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
		i := slices.IndexFunc(sorted, func(l label) bool { return isTypoFor(asked, l) })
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

func isTypoFor(asked, offered label) bool {
	if asked.key == v1.LabelInstanceTypeStable {
		return asked.key == offered.key && strings.EqualFold(asked.value, offered.value) // "large" is no typo for "xlarge".
	}
	return asked.key == offered.key && looksLike(asked.value, offered.value) || asked.value == offered.value && looksLike(asked.key, offered.key)
}

// looksLike reports whether two texts differ only in case, in a separator, in two letters that
// are swapped, or in one letter of a longer word. team-a and team-b, or a10 and a100, are different things.
func looksLike(a, b string) bool {
	const separators, shortestWord = "-_./", 4
	a, b = strings.ToLower(a), strings.ToLower(b)
	if len(a) < len(b) {
		a, b = b, a
	}
	start, end := 0, 0
	for start < len(b) && a[start] == b[start] {
		start++
	}
	for end < len(b)-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	inA, inB := a[start:len(a)-end], b[start:len(b)-end]
	before, after := a[strings.LastIndexAny(a[:start], separators)+1:start], a[start:]
	word := before + after[:strings.IndexAny(after+"-", separators)]
	switch {
	case strings.ContainsAny(inA+inB, "0123456789"):
		return false
	case len(inA) == 2 && len(inB) == 2:
		return inA[0] == inB[1] && inA[1] == inB[0]
	default:
		return len(inA) <= 1 && (strings.Trim(inA+inB, separators) == "" || len(word) >= shortestWord && !strings.ContainsAny(word, "0123456789"))
	}
}

// addMatchLabelKeys lets a Deployment's new pods overlook its old ones. It leaves alone any term
// that is about other pods, since that would then match none.
func (s *search) addMatchLabelKeys(policy string, pod *v1.Pod) *edit {
	const key = appsv1.DefaultDeploymentUniqueLabelKey
	if w := s.answer.Workloads[s.workload]; s.workload.Kind != "Deployment" || w.Ready <= w.Updated {
		return nil
	}
	add := func(keys *[]string, of *metav1.LabelSelector) {
		selector, err := metav1.LabelSelectorAsSelector(of)
		selectsOthers := func(other *v1.Pod) bool {
			return other.Namespace == pod.Namespace && selector.Matches(labels.Set(other.Labels)) && s.Snapshot.WorkloadOf(other) != s.workload
		}
		if err == nil && selector.Matches(labels.Set(pod.Labels)) && !slices.ContainsFunc(s.existing().Pods, selectsOthers) && !slices.Contains(*keys, key) {
			*keys = append(*keys, key)
		}
	}
	if policy == cluster.PolicyTopologySpread {
		return &edit{kind: AddMatchLabelKeys, summary: "add matchLabelKeys: [" + key + "] to its spread constraints", editPods: func(spec *v1.PodSpec) {
			for i, c := range spec.TopologySpreadConstraints {
				if c.WhenUnsatisfiable != v1.ScheduleAnyway {
					add(&spec.TopologySpreadConstraints[i].MatchLabelKeys, c.LabelSelector)
				}
			}
		}}
	}
	return &edit{kind: AddMatchLabelKeys, summary: "add matchLabelKeys: [" + key + "] to its anti-affinity", editPods: func(spec *v1.PodSpec) {
		if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
			terms := spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
			for i := range terms {
				if len(terms[i].Namespaces) == 0 && terms[i].NamespaceSelector == nil {
					add(&terms[i].MatchLabelKeys, terms[i].LabelSelector)
				}
			}
		}
	}}
}
