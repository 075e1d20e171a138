package controllers

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// templateGenerationLabel is on a DaemonSet's pods. It counts the changes of its template.
const templateGenerationLabel = "pod-template-generation"

// A daemonSet keeps a pod on each node that its template suits.
type daemonSet struct {
	s *state.State
	*appsv1.DaemonSet
}

func (set daemonSet) onDelete() bool {
	return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
}

// limits returns on how many nodes a rollout may run two pods, and how many may lack one.
func (set daemonSet) limits(desired int) (surge, unavailable int) {
	rolling := ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	surge = scaledValue(rolling.MaxSurge, intstr.FromInt32(0), desired, true)
	return surge, max(1, scaledValue(rolling.MaxUnavailable, intstr.FromInt32(1), desired, true))
}

func (set daemonSet) sync(m *Manager) (actions Actions) {
	nodes := m.nodesOf(set)
	surge, unavailable := set.limits(nodes.desired)
	// inProgress counts the nodes that lack an available pod, or with surge those that have two.
	inProgress := 0
	var rollout Actions
	for _, name := range slices.Sorted(maps.Keys(nodes.busy)) {
		step, busy := set.syncNode(nodes, name, surge > 0)
		actions.add(step.Actions)
		rollout.add(step.rollout)
		if step.takesSlot {
			inProgress++
		}
		if !busy {
			delete(nodes.busy, name)
		}
	}
	// The missing pods come first, so one that is refused halts the rollout.
	if len(actions.Create) > 0 {
		return actions
	}
	actions.add(rollout)
	for room := cmp.Or(surge, unavailable) - inProgress; room > 0 && !set.onDelete(); room-- {
		name, old := nodes.nextOutdated(set.s)
		switch {
		case old == nil:
			return actions
		case surge == 0:
			actions.Delete = append(actions.Delete, old)
		default:
			actions.Create = append(actions.Create, nodes.newPod(set.s, name))
		}
		nodes.busy[name] = true
	}
	return actions
}

// A nodeStep is what a DaemonSet does on one node, whatever happens on the others.
type nodeStep struct {
	Actions
	// rollout replaces an old pod that is unavailable.
	rollout Actions
	// takesSlot is set if the node counts against the rollout's limit.
	takesSlot bool
}

// syncNode also reports whether the node must be looked at again, even if its pods do not change.
func (set daemonSet) syncNode(nodes *daemonNodes, name string, surges bool) (step nodeStep, busy bool) {
	on := nodes.podsOn(set.s, name)
	step.Delete = state.AsObjects(on.surplus)
	node := nodes.byName[name]
	switch {
	case !node.mayStay:
		step.Delete = append(step.Delete, on.active()...)
	case on.updated == nil && on.old == nil:
		if node.wanted && !on.terminating && len(on.surplus) == 0 {
			step.Create = []state.Object{nodes.newPod(set.s, name)}
		}
		step.takesSlot = !surges && (node.wanted || on.terminating)
	case on.old == nil:
		step.takesSlot = !surges && !state.Available(on.updated)
	case on.updated != nil && !surges:
		step.Delete, step.takesSlot = append(step.Delete, on.updated), true
	case on.updated != nil && state.Available(on.updated):
		step.Delete = append(step.Delete, on.old)
	case on.updated != nil:
		step.takesSlot = true
	case set.onDelete() || surges && !node.wanted:
	case state.Available(on.old):
		nodes.queue(name)
	case surges: // The old pod is of no use, so its successor need not wait for a slot.
		step.rollout.Create = []state.Object{nodes.newPod(set.s, name)}
	default:
		step.rollout.Delete, step.takesSlot = []state.Object{on.old}, true
	}
	return step, step.takesSlot || len(step.Create)+len(step.Delete)+len(step.rollout.Create) > 0
}

func (set daemonSet) pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec) {
	return set.Spec.Selector, &set.Spec.Template
}

func (set daemonSet) status(m *Manager) Status {
	nodes := m.nodesOf(set)
	status := Status{Desired: nodes.desired}
	for name, node := range nodes.byName {
		on := nodes.podsOn(set.s, name)
		switch {
		case !node.wanted:
		case !isUnavailable(on.updated):
			status.Ready, status.Updated = status.Ready+1, status.Updated+1
		case !isUnavailable(on.old):
			status.Ready++
		}
	}
	if set.onDelete() {
		status.Held, status.HeldBy = status.Ready-status.Updated, HoldOnDelete
	}
	return status
}

// revisionLabels returns the labels that mark a pod as made from the set's template.
func (set daemonSet) revisionLabels() map[string]string {
	marks := map[string]string{}
	if generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		marks[templateGenerationLabel] = generation
	}
	if newest := newestRevision(set.s, set.DaemonSet); newest != nil {
		marks[appsv1.ControllerRevisionHashLabelKey] = newest.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	return marks
}

// isUpdated takes the set's revisionLabels. Either of them will do.
func (set daemonSet) isUpdated(pod *v1.Pod, marks map[string]string) bool {
	for key, value := range marks {
		if pod.Labels[key] == value {
			return true
		}
	}
	switch status := &set.Status; {
	case marks[appsv1.ControllerRevisionHashLabelKey] != "":
		return false
	case len(marks) == 0 || pod.Labels[templateGenerationLabel] == "":
		return resembles(pod, &set.Spec.Template)
	default: // After a rollback, a pod of an earlier generation is up to date, which only the status shows.
		return status.UpdatedNumberScheduled > 0 && status.UpdatedNumberScheduled >= status.CurrentNumberScheduled
	}
}

func (set daemonSet) adopt() []state.Object {
	return adoptPods(set.s, set.DaemonSet, "apps/v1", set.Spec.Selector)
}

func (set daemonSet) templateOf(pod *v1.Pod) *v1.PodTemplateSpec {
	if set.isUpdated(pod, set.revisionLabels()) {
		return &set.Spec.Template
	}
	return TemplateIn(state.Get[*appsv1.ControllerRevision](set.s, set.Namespace, set.Name+"-"+pod.Labels[appsv1.ControllerRevisionHashLabelKey]))
}

func (daemonSet) replicas() int { return 0 }

func (daemonSet) scaled(int32) state.Object { return nil }

// revised returns the set with its next generation, and the revision of its template.
func (set daemonSet) revised() []state.Object {
	revised := *set.DaemonSet
	generation := strconv.Itoa(numberIn(set.DaemonSet, appsv1.DeprecatedTemplateGeneration) + 1)
	revised.Annotations = merge.Maps(set.Annotations, map[string]string{appsv1.DeprecatedTemplateGeneration: generation})
	return []state.Object{&revised, revise(set.s, &revised, &set.Spec.Template)}
}
