package controllers

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// siblings are the pods that a workload had on nodes before it was changed. No webhook
// runs here, and no container, so they are the only evidence of what admission adds to
// a template, and of whether its pods become ready.
type siblings struct {
	// state is the cluster as it was then, and pods are in no particular order.
	state *state.State
	pods  []*v1.Pod
	// model is the youngest whose template is known. It may be nil.
	model    *v1.Pod
	template *v1.PodTemplateSpec
	// These hold the answers of [Manager.UnreadySibling] and [Manager.UnprovenSibling].
	unready, unproven map[revision]*v1.Pod
}

func observeSiblings(s *state.State, w state.Ref) *siblings {
	sib := &siblings{state: s, unready: map[revision]*v1.Pod{}, unproven: map[revision]*v1.Pod{}}
	for pod := range EachPod(s, w) {
		if pod.Spec.NodeName != "" && !podstate.Finished(pod) {
			sib.pods = append(sib.pods, pod)
		}
	}
	for left := sib.pods; len(left) > 0; {
		youngest := slices.MinFunc(left, youngerPodFirst)
		r := revisionOf(youngest)
		if c := find(s, r.controller); c != nil {
			if template := c.templateOf(youngest); template != nil {
				sib.model, sib.template = youngest, template
				break
			}
		}
		left = slices.DeleteFunc(slices.Clone(left), func(pod *v1.Pod) bool { return revisionOf(pod) == r })
	}
	return sib
}

func youngerPodFirst(a, b *v1.Pod) int {
	if c := b.CreationTimestamp.Compare(a.CreationTimestamp.Time); c != 0 {
		return c
	}
	return cmp.Compare(a.Name, b.Name)
}

func revisionOf(pod *v1.Pod) revision {
	return revision{controller: state.ControllerOf(pod), hash: pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
}

// addTo gives a new pod what the model has and its template lacks.
func (sib *siblings) addTo(s *state.State, pod *v1.Pod) {
	if sib.model == nil {
		return
	}
	// What admission adds by rules that are in the input, it adds again by itself.
	expected, _ := admission.Pod(s, podOf(pod.Namespace, sib.template))
	had, got, spec := &expected.Spec, &sib.model.Spec, &pod.Spec
	if slices.ContainsFunc(had.Containers, func(c v1.Container) bool { return named(got.Containers, c.Name) == nil }) {
		return // The model is not what its template says, so it shows nothing.
	}
	spec.InitContainers = withInjected(spec.InitContainers, had.InitContainers, got.InitContainers)
	spec.Containers = withInjected(spec.Containers, had.Containers, got.Containers)
	sib.raiseRequests(pod, expected)
	for _, volume := range got.Volumes {
		sameName := func(v v1.Volume) bool { return v.Name == volume.Name }
		if volume.PersistentVolumeClaim == nil && !slices.ContainsFunc(had.Volumes, sameName) && !slices.ContainsFunc(spec.Volumes, sameName) {
			spec.Volumes = append(slices.Clip(spec.Volumes), volume)
		}
	}
	known := merge.Tolerations(had.Tolerations, got.Tolerations...)
	spec.Tolerations = merge.Tolerations(spec.Tolerations, known[len(had.Tolerations):]...)
	spec.NodeSelector = merge.Maps(addedKeys(had.NodeSelector, got.NodeSelector), spec.NodeSelector)
	pod.Labels = merge.Maps(sib.addedLabels(), pod.Labels)
	if had.Affinity == nil && spec.Affinity == nil && state.ControllerOf(pod).Kind != state.KindDaemonSet {
		spec.Affinity = got.Affinity
	}
	if len(had.TopologySpreadConstraints)+len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = got.TopologySpreadConstraints
	}
	if cmp.Or(had.SchedulerName, v1.DefaultSchedulerName) == cmp.Or(spec.SchedulerName, v1.DefaultSchedulerName) {
		spec.SchedulerName = cmp.Or(got.SchedulerName, spec.SchedulerName)
	}
	if !state.Has[*schedulingv1.PriorityClass](s) && spec.PriorityClassName == had.PriorityClassName && had.Priority == nil && spec.Priority == nil && got.Priority != nil {
		spec.Priority, spec.PreemptionPolicy = got.Priority, got.PreemptionPolicy
	}
}

func named(containers []v1.Container, name string) *v1.Container {
	if i := slices.IndexFunc(containers, func(c v1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// withInjected returns a copy of own, with the containers that a pod got and its template had not.
func withInjected(own, had, got []v1.Container) []v1.Container {
	own = slices.Clone(own)
	for i, c := range got {
		if named(had, c.Name) == nil && named(own, c.Name) == nil {
			own = slices.Insert(own, min(i, len(own)), c)
		}
	}
	return own
}

// raiseRequests gives a container the larger requests that all its siblings were
// admitted with, unless the new template changes its resources. A resize in place is no
// such evidence, since a new pod starts from its template again.
func (sib *siblings) raiseRequests(pod, expected *v1.Pod) {
	for i := range pod.Spec.Containers {
		own := &pod.Spec.Containers[i]
		before := named(sib.template.Spec.Containers, own.Name)
		if before == nil || !equality.Semantic.DeepEqual(before.Resources, own.Resources) {
			continue
		}
		had, got := named(expected.Spec.Containers, own.Name).Resources, named(sib.model.Spec.Containers, own.Name).Resources
		for name, amount := range got.Requests {
			_, written := merge.Maps(before.Resources.Limits, before.Resources.Requests)[name]
			byTemplate, set := merge.Maps(had.Limits, had.Requests)[name]
			byLimitRange := set && !written
			if !byLimitRange && amount.Cmp(byTemplate) > 0 && sib.allAdmittedWith(own.Name, name, amount) {
				own.Resources = raised(own.Resources, got, name)
			}
		}
	}
}

// raised returns own with another's request and limit for one resource.
func raised(own, other v1.ResourceRequirements, name v1.ResourceName) v1.ResourceRequirements {
	own.Requests = merge.Maps(own.Requests, v1.ResourceList{name: other.Requests[name]})
	own.Limits = maps.Clone(own.Limits)
	delete(own.Limits, name)
	if limit, set := other.Limits[name]; set {
		own.Limits = merge.Maps(own.Limits, v1.ResourceList{name: limit})
	}
	return own
}

func (sib *siblings) allAdmittedWith(container string, name v1.ResourceName, amount resource.Quantity) bool {
	return !slices.ContainsFunc(sib.pods, func(pod *v1.Pod) bool {
		c := named(pod.Spec.Containers, container)
		resized := pod.Generation > 1 && !podstate.Terminating(pod)
		return revisionOf(pod) == revisionOf(sib.model) && (resized || c == nil || amount.Cmp(c.Resources.Requests[name]) > 0)
	})
}

// ownLabels belong to one pod, one revision or one node.
var ownLabels = []string{
	appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
	templateGenerationLabel, batchv1.JobCompletionIndexAnnotation, v1.LabelTopologyZone, v1.LabelTopologyRegion,
}

// addedLabels returns the labels that every sibling has and their template lacks.
func (sib *siblings) addedLabels() map[string]string {
	added := addedKeys(sib.template.Labels, sib.model.Labels)
	maps.DeleteFunc(added, func(key, value string) bool {
		return slices.Contains(ownLabels, key) || slices.ContainsFunc(sib.pods, func(pod *v1.Pod) bool { return pod.Labels[key] != value })
	})
	return added
}

func addedKeys(had, got map[string]string) map[string]string {
	added := maps.Clone(got)
	for key := range had {
		delete(added, key)
	}
	return added
}
