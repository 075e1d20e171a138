package controllers

import (
	"iter"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// adopt takes over the ReplicaSets that have no owner. It also makes up a ReplicaSet for
// pods whose own is not in the input, since everything else here uses ReplicaSets.
func (d deployment) adopt() (adopted []state.Object) {
	selects, _ := selector.Parse(d.Spec.Selector) // An invalid one selects nothing.
	for _, set := range state.Children[*appsv1.ReplicaSet](d.s, state.Ref{Namespace: d.Namespace}) {
		if selects.Matches(set.Labels) {
			set = new(*set)
			set.OwnerReferences = append(slices.Clip(set.OwnerReferences), controllerRef(d.Deployment, "apps/v1"))
			adopted = append(adopted, set)
		}
	}
	made := map[string]*appsv1.ReplicaSet{}
	// One set at most has the Deployment's template, and none if its status says that no pod has.
	hasCurrent := d.Status.ObservedGeneration > 0 && d.Status.Replicas > 0 && d.Status.UpdatedReplicas == 0
	for _, pod := range slices.SortedFunc(d.strayPods(), youngerPodFirst) {
		owner := state.ControllerOf(pod)
		name := owner.Name
		if owner.Kind != state.KindReplicaSet {
			name = d.Name + "-old"
		}
		set := made[name]
		if set == nil {
			template := templateLike(pod)
			if !hasCurrent && resembles(pod, &d.Spec.Template) {
				template, hasCurrent = d.Spec.Template, true
			}
			set = d.setOf(name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], template)
			set.Spec.Replicas, made[name], adopted = new(int32), set, append(adopted, set)
		}
		if owner.Kind != state.KindReplicaSet {
			adopted = append(adopted, ownedBy(pod, controllerRef(set, "apps/v1")))
		} else {
			set.UID = metav1.GetControllerOfNoCopy(pod).UID
		}
		if podstate.Active(pod) {
			*set.Spec.Replicas++
		}
	}
	return adopted
}

// strayPods yields the Deployment's pods that no ReplicaSet of the input accounts for. In
// a file written by hand, they may name the Deployment itself, or no owner at all.
func (d deployment) strayPods() iter.Seq[*v1.Pod] {
	w := state.RefOf(d.Deployment)
	hasSets := len(state.Children[*appsv1.ReplicaSet](d.s, w)) > 0
	return func(yield func(*v1.Pod) bool) {
		for pod := range d.s.PodsSelected(d.Namespace, d.Spec.Selector) {
			owner := state.ControllerOf(pod)
			lacksSet := owner.Kind == state.KindReplicaSet && Find(d.s, owner) == nil && (WorkloadOf(d.s, pod) == w || !hasSets && strings.HasPrefix(owner.Name, d.Name))
			writtenByHand := owner == w || owner.Kind == "" && !hasSets && object.IsManifest(pod)
			if (lacksSet || writtenByHand) && !yield(pod) {
				return
			}
		}
	}
}
