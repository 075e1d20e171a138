package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// This file is for an input that does not record which template a pod came from.

// resembles reports whether a pod may have come from a template. Admission may have added
// to it, but it has all that the template asks of a node.
func resembles(pod *v1.Pod, template *v1.PodTemplateSpec) bool {
	own, wanted := &pod.Spec, &template.Spec
	asksMore := func(c v1.Container) bool {
		other := named(own.Containers, c.Name)
		for name, amount := range c.Resources.Requests {
			if other != nil && amount.Cmp(other.Resources.Requests[name]) > 0 {
				return true
			}
		}
		return false
	}
	return hasImagesOf(pod, wanted) && !slices.ContainsFunc(wanted.Containers, asksMore) &&
		labels.SelectorFromValidatedSet(wanted.NodeSelector).Matches(labels.Set(own.NodeSelector)) &&
		(wanted.Affinity == nil || own.Affinity != nil) && len(own.TopologySpreadConstraints) >= len(wanted.TopologySpreadConstraints)
}

func hasImagesOf(pod *v1.Pod, spec *v1.PodSpec) bool {
	return !slices.ContainsFunc(spec.Containers, func(c v1.Container) bool {
		own := named(pod.Spec.Containers, c.Name)
		return own != nil && own.Image != "" && c.Image != "" && own.Image != c.Image
	})
}

// templateLike returns the template from which an exact copy of the pod would be made.
func templateLike(pod *v1.Pod) v1.PodTemplateSpec {
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	template.Spec.NodeName = ""
	return template
}

// LikelyEarlier is for a workload that the state lacks. If pods there show that it exists all
// the same, it returns the workload with a template like theirs. Otherwise it returns nil.
func LikelyEarlier(s *state.State, workload state.Object) state.Object {
	pods := Pods(s, state.RefOf(workload))
	if d, ok := workload.(*appsv1.Deployment); ok {
		pods = slices.AppendSeq(pods, deployment{s, d}.strayPods())
	}
	if pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return !podstate.Active(pod) || state.ControllerOf(pod).Kind == "" }); len(pods) == 0 {
		return nil
	}
	youngest := slices.MinFunc(pods, youngerPodFirst)
	switch o := workload.(type) {
	case *appsv1.Deployment:
		if len(state.Children[*appsv1.ReplicaSet](s, state.RefOf(o))) > 0 {
			return nil // They have the templates.
		}
		o = new(*o)
		o.Spec.Template = templateLike(youngest)
		return o
	case *appsv1.StatefulSet:
		o = new(*o)
		o.Spec.Template = templateLike(youngest)
		return o
	case *appsv1.DaemonSet:
		o = new(*o)
		o.Spec.Template = templateLike(youngest)
		o.Annotations = merge.Maps(o.Annotations, map[string]string{appsv1.DeprecatedTemplateGeneration: youngest.Labels[templateGenerationLabel]})
		return o
	default:
		return nil
	}
}
