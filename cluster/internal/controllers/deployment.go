package controllers

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// The annotations that the Deployment controller keeps on its ReplicaSets.
const (
	revisionAnnotation        = "deployment.kubernetes.io/revision"
	desiredReplicasAnnotation = "deployment.kubernetes.io/desired-replicas"
	maxReplicasAnnotation     = "deployment.kubernetes.io/max-replicas"
)

// A deployment moves pods from old ReplicaSets to the one that has its template.
type deployment struct {
	s *state.State
	*appsv1.Deployment
}

// A sizedSet is one of a Deployment's ReplicaSets, with the size that it is to have.
type sizedSet struct {
	*appsv1.ReplicaSet
	size              int
	active, available int
}

func (d deployment) replicas() int { return replicasOf(d.Spec.Replicas) }

func (d deployment) recreates() bool {
	return d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

// limits returns how many pods a rollout may add, and how many may be unavailable.
func (d deployment) limits() (surge, unavailable int) {
	if d.recreates() {
		return 0, 0
	}
	rolling, quarter := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	surge = scaledValue(rolling.MaxSurge, quarter, d.replicas(), true)
	unavailable = scaledValue(rolling.MaxUnavailable, quarter, d.replicas(), false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, d.replicas())
}

// sets returns the Deployment's ReplicaSets, oldest first, and the new one among them or nil.
func (d deployment) sets(m *Manager) (sets []*sizedSet, current *sizedSet) {
	for _, set := range state.Children[*appsv1.ReplicaSet](d.s, state.RefOf(d.Deployment)) {
		active, available := countPods(d.s, state.RefOf(set))
		sets = append(sets, &sizedSet{set, replicasOf(set.Spec.Replicas), active, available})
	}
	slices.SortStableFunc(sets, olderFirst)
	known, remembered := m.newSets[d.Deployment]
	for _, set := range sets {
		if set.Name == known || !remembered && admission.SameTemplate(&set.Spec.Template, &d.Spec.Template) {
			m.newSets[d.Deployment] = set.Name
			return sets, set
		}
	}
	return sets, nil
}

// olderFirst takes a set without a creation time for one that has just been made.
func olderFirst(a, b *sizedSet) int {
	first, second := a.CreationTimestamp.Time, b.CreationTimestamp.Time
	if first.IsZero() != second.IsZero() {
		return second.Compare(first)
	}
	return cmp.Or(first.Compare(second), cmp.Compare(numberIn(a, revisionAnnotation), numberIn(b, revisionAnnotation)))
}

// numberIn returns an annotation's number, or 0.
func numberIn(o state.Object, annotation string) int {
	n, _ := strconv.Atoi(o.GetAnnotations()[annotation])
	return n
}

func (d deployment) sync(m *Manager) (actions Actions) {
	sets, current := d.sets(m)
	// The sets' own controller goes first, so that sizes are judged by pods that match them.
	for _, set := range slices.Backward(sets) {
		actions.add(newReplicaSet(d.s, set.ReplicaSet).resize(m, set.active))
	}
	if len(actions.Delete) > 0 {
		return actions
	}
	scaling := d.Spec.Paused || slices.ContainsFunc(sets, d.isSizedForOtherReplicas)
	switch {
	case scaling:
		d.scale(sets, current)
	case d.recreates() && d.stopOld(sets, current):
	case current == nil:
		actions.Create = append(actions.Create, d.newSet(sets))
	case d.recreates():
		current.size = d.replicas()
	default:
		d.roll(sets, current)
	}
	for _, set := range sets {
		if set.size != replicasOf(set.Spec.Replicas) || scaling && d.isSizedForOtherReplicas(set) {
			actions.Update = append(actions.Update, d.resized(set.ReplicaSet, set.size))
		}
	}
	return actions
}

func (d deployment) isSizedForOtherReplicas(set *sizedSet) bool {
	return set.size > 0 && metav1.HasAnnotation(set.ObjectMeta, desiredReplicasAnnotation) && numberIn(set, desiredReplicasAnnotation) != d.replicas()
}

func (d deployment) resized(set *appsv1.ReplicaSet, size int) *appsv1.ReplicaSet {
	surge, _ := d.limits()
	set = new(*set)
	set.Spec.Replicas = new(int32(size))
	set.Annotations = merge.Maps(set.Annotations, map[string]string{
		desiredReplicasAnnotation: strconv.Itoa(d.replicas()), maxReplicasAnnotation: strconv.Itoa(d.replicas() + surge),
	})
	return set
}

// stopOld empties the old sets, and reports whether any of their pods is still there.
func (d deployment) stopOld(sets []*sizedSet, current *sizedSet) (busy bool) {
	for _, set := range sets {
		if set == current {
			continue
		}
		busy, set.size = busy || set.size > 0, 0
		for pod := range d.s.PodsOf(state.RefOf(set.ReplicaSet)) {
			busy = busy || !podstate.Finished(pod)
		}
	}
	return busy
}

// roll takes one step of a rolling update.
func (d deployment) roll(sets []*sizedSet, current *sizedSet) {
	replicas, total, available := d.replicas(), 0, 0
	surge, unavailable := d.limits()
	for _, set := range sets {
		total, available = total+set.size, available+set.available
	}
	if grown := min(replicas, current.size+max(0, replicas+surge-total)); grown != current.size {
		current.size = grown
		return
	}
	old := slices.DeleteFunc(slices.Clone(sets), func(set *sizedSet) bool { return set == current })
	minAvailable := replicas - unavailable
	spare := total - current.size + current.available - minAvailable
	if spare <= 0 {
		return
	}
	// Old pods that are unavailable go first, since that costs no availability.
	for _, set := range old {
		n := min(spare, max(0, set.size-set.available))
		set.size, spare = set.size-n, spare-n
	}
	spare = max(0, available-minAvailable)
	for _, set := range old {
		n := min(spare, set.size)
		set.size, spare = set.size-n, spare-n
	}
}

// newSet returns an empty ReplicaSet for the Deployment's template.
func (d deployment) newSet(sets []*sizedSet) *appsv1.ReplicaSet {
	hash := newHash(func(hash string) bool { return state.Get[*appsv1.ReplicaSet](d.s, d.Namespace, d.Name+"-"+hash) != nil })
	latest := 0
	for _, set := range sets {
		latest = max(latest, numberIn(set, revisionAnnotation))
	}
	set := d.setOf(d.Name+"-"+hash, hash, d.Spec.Template)
	set.Annotations = map[string]string{revisionAnnotation: strconv.Itoa(latest + 1)}
	return d.resized(set, 0)
}

func (d deployment) setOf(name, hash string, template v1.PodTemplateSpec) *appsv1.ReplicaSet {
	selector := ptr.Deref(d.Spec.Selector, metav1.LabelSelector{MatchLabels: template.Labels})
	if hash != "" {
		label := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}
		selector.MatchLabels, template.Labels = merge.Maps(selector.MatchLabels, label), merge.Maps(template.Labels, label)
	}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: name, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{controllerRef(d.Deployment, "apps/v1")},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: &selector, Template: template},
	}
}

func (d deployment) pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec) {
	return d.Spec.Selector, &d.Spec.Template
}

func (d deployment) status(m *Manager) Status {
	sets, current := d.sets(m)
	status := Status{Desired: d.replicas()}
	for _, set := range sets {
		status.Ready += set.available
	}
	if current != nil {
		status.Updated = current.available
	}
	status.Overdue = slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ProgressDeadlineExceeded" })
	if d.Spec.Paused {
		status.Held, status.HeldBy = status.Ready-status.Updated, HoldPaused
	}
	if d.recreates() {
		pods := Pods(d.s, state.RefOf(d.Deployment))
		if i := slices.IndexFunc(pods, podstate.Terminating); i >= 0 {
			status.Waiting = pods[i]
		}
	}
	return status
}

// templateOf returns nil, since a Deployment's pods are those of its ReplicaSets.
func (d deployment) templateOf(*v1.Pod) *v1.PodTemplateSpec { return nil }

func (d deployment) scaled(replicas int32) state.Object {
	scaled := *d.Deployment
	scaled.Spec.Replicas = &replicas
	return &scaled
}
