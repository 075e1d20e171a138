package controllers

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A statefulSet keeps a pod for each ordinal. There is no surge: a pod is deleted, and
// made again under its name once it is completely gone.
type statefulSet struct {
	s *state.State
	*appsv1.StatefulSet
}

func (set statefulSet) replicas() int { return replicasOf(set.Spec.Replicas) }

func (set statefulSet) isOrdered() bool {
	return set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (set statefulSet) firstOrdinal() int {
	return int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

func (set statefulSet) rolling() appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// partition counts the pods, from the first ordinal on, that a rollout leaves alone.
func (set statefulSet) partition() int { return int(ptr.Deref(set.rolling().Partition, 0)) }

func (set statefulSet) onDelete() bool {
	return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func retentionOf(set *appsv1.StatefulSet) appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
}

// pods returns a slot for each ordinal that should have a pod, nil where it has none,
// and the surplus pods, highest first.
func (set statefulSet) pods() (slots, surplus []*v1.Pod) {
	slots, first := make([]*v1.Pod, set.replicas()), set.firstOrdinal()
	for pod := range set.s.PodsOf(state.RefOf(set.StatefulSet)) {
		switch ordinal, ok := ordinalIn(set.Name, pod); {
		case !ok:
		case ordinal >= first && ordinal < first+len(slots):
			slots[ordinal-first] = pod
		default:
			surplus = append(surplus, pod)
		}
	}
	slices.SortFunc(surplus, func(a, b *v1.Pod) int { return CompareByOrdinal(b, a) })
	return slots, surplus
}

// sync creates the missing pods, then removes the surplus, and then updates.
func (set statefulSet) sync(m *Manager) (actions Actions) {
	slots, surplus := set.pods()
	for i, pod := range slots {
		switch {
		case pod == nil:
			actions.Create = append(actions.Create, set.newPod(m, i)...)
		case podstate.Finished(pod) && !podstate.Terminating(pod):
			actions.Delete = append(actions.Delete, pod)
		}
		if set.isOrdered() && (pod == nil || !state.Available(pod)) {
			return actions
		}
	}
	// In parallel too, a pod that is refused holds back all that follows.
	if len(actions.Create) > 0 {
		return actions
	}
	for i, pod := range surplus {
		// In order, an unready pod may go only if it is the lowest one that is not ready.
		waits := set.isOrdered() && !state.Available(pod) && slices.ContainsFunc(surplus[i+1:], isUnavailable)
		if !podstate.Terminating(pod) && !waits {
			actions.Delete = append(actions.Delete, pod)
			if retentionOf(set.StatefulSet).WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
				actions.Delete = append(actions.Delete, set.claimsOf(pod.Name)...)
			}
		}
		if set.isOrdered() {
			return actions
		}
	}
	if !set.onDelete() {
		actions.Delete = append(actions.Delete, set.nextToUpdate(slots)...)
	}
	if set.Status.CurrentRevision != set.Status.UpdateRevision && !slices.ContainsFunc(slots, func(pod *v1.Pod) bool { return isUnavailable(pod) || !set.isUpdated(pod) }) {
		done := *set.StatefulSet
		done.Status.CurrentRevision = done.Status.UpdateRevision
		actions.Update = append(actions.Update, &done)
	}
	return actions
}

// isUnavailable is true for nil.
func isUnavailable(pod *v1.Pod) bool { return pod == nil || !state.Available(pod) }

// nextToUpdate returns the outdated pods that a rolling update deletes now.
func (set statefulSet) nextToUpdate(slots []*v1.Pod) (deleted []state.Object) {
	room := max(1, scaledValue(set.rolling().MaxUnavailable, intstr.FromInt32(1), len(slots), false))
	for _, pod := range slots {
		if isUnavailable(pod) {
			room--
		}
	}
	for _, pod := range slices.Backward(slots[min(set.partition(), len(slots)):]) {
		switch {
		case pod == nil || !podstate.Active(pod):
		case !state.Available(pod): // It costs no availability.
			if !set.isUpdated(pod) {
				deleted = append(deleted, pod)
			}
		case room > 0 && !set.isUpdated(pod):
			deleted, room = append(deleted, pod), room-1
		}
	}
	return deleted
}

func (set statefulSet) isUpdated(pod *v1.Pod) bool {
	hash, labelled := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if set.Status.UpdateRevision == "" || !labelled && set.Status.CurrentRevision == set.Status.UpdateRevision {
		return resembles(pod, &set.Spec.Template)
	}
	return hash == set.Status.UpdateRevision
}

func (set statefulSet) pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec) {
	return set.Spec.Selector, &set.Spec.Template
}

func (set statefulSet) status(*Manager) Status {
	slots, surplus := set.pods()
	status := Status{Desired: len(slots)}
	for i, pod := range slots {
		switch {
		case isUnavailable(pod):
			status.Waiting = cmp.Or(status.Waiting, pod)
			continue
		case set.isUpdated(pod):
			status.Updated++
		case set.onDelete():
			status.Held, status.HeldBy = status.Held+1, HoldOnDelete
		case i < set.partition():
			status.Held, status.HeldBy = status.Held+1, HoldPartition
		}
		status.Ready++
	}
	for _, pod := range surplus {
		if state.Available(pod) {
			status.Ready++
		}
	}
	return status
}

func (set statefulSet) adopt() []state.Object {
	return slices.DeleteFunc(adoptPods(set.s, set.StatefulSet, "apps/v1", set.Spec.Selector), func(pod state.Object) bool {
		_, isMember := ordinalIn(set.Name, pod)
		return !isMember
	})
}

func (set statefulSet) templateOf(pod *v1.Pod) *v1.PodTemplateSpec {
	if set.isUpdated(pod) {
		return &set.Spec.Template
	}
	return TemplateIn(state.Get[*appsv1.ControllerRevision](set.s, set.Namespace, pod.Labels[appsv1.ControllerRevisionHashLabelKey]))
}

func (set statefulSet) scaled(replicas int32) state.Object {
	scaled := *set.StatefulSet
	scaled.Spec.Replicas = &replicas
	return &scaled
}

// revised returns the set with a new update revision. It also keeps the template that
// the set had before, from which pods below a partition are still made.
func (set statefulSet) revised(before *v1.PodTemplateSpec) []state.Object {
	revised, s := *set.StatefulSet, set.s
	outgoing := cmp.Or(set.Status.UpdateRevision, set.likelyRevision(), set.Name+"-old")
	stored := []state.Object{&revised}
	if state.Get[*appsv1.ControllerRevision](s, set.Namespace, outgoing) == nil {
		stored = append(stored, newRevision(&revised, outgoing, before, 0))
		s = s.Put(stored[1])
	}
	incoming := revise(s, &revised, &set.Spec.Template)
	revised.Status.CurrentRevision, revised.Status.UpdateRevision = cmp.Or(set.Status.CurrentRevision, outgoing), incoming.Name
	return append(stored, incoming)
}
