// Package assume keeps a decision in force until the cluster has caught up with it. A
// controller that binds a pod hears of that from its informers only later, and meanwhile
// they may bring updates that do not show the binding yet.
package assume

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// A Set holds the objects that are assumed to have changed. It forks by assignment, and
// the zero Set is empty.
type Set struct {
	objects immutable.Map[state.Ref, assumption]
	byPod   immutable.Groups[types.NamespacedName, state.Ref]
}

type assumption struct {
	pod types.NamespacedName
	// assumed is the object in the state. actual is what the cluster last said, or nil.
	assumed, actual state.Object
}

// Assume returns the state with the objects that a pod's placement changes, the pod included.
func (set Set) Assume(s *state.State, pod types.NamespacedName, changed []state.Object) (Set, *state.State) {
	b := new(immutable.Batch)
	for _, o := range changed {
		ref := state.RefOf(o)
		a, shared := set.objects.Get(ref)
		if !shared {
			a = assumption{pod: pod, actual: s.Like(o)}
			set.byPod.Add(b, pod, ref)
		}
		a.assumed = o
		set.objects.Set(b, ref, a)
	}
	return set, s.Put(changed...)
}

// Forget returns the state with what the cluster last said of a pod and its reservations.
func (set Set) Forget(s *state.State, pod types.NamespacedName) (Set, *state.State) {
	var undo state.Change
	before, b := set, new(immutable.Batch)
	for ref := range before.byPod.Members(pod) {
		a := before.objects.At(ref)
		set.end(b, ref)
		if a.actual == nil {
			undo.Without = append(undo.Without, a.assumed)
		} else {
			undo.With = append(undo.With, a.actual)
		}
	}
	return set, s.Changed(undo)
}

func (set *Set) end(b *immutable.Batch, ref state.Ref) {
	set.byPod.Remove(b, set.objects.At(ref).pod, ref)
	set.objects.Delete(b, ref)
}

// With is [state.State.With], except that an update which does not show an assumed change
// yet does not undo it.
func (set Set) With(s *state.State, updates state.Objects) (Set, *state.State) {
	if set.objects.Len() == 0 {
		return set, s.With(updates)
	}
	kept, b := state.Objects{Nodes: updates.Nodes}, new(immutable.Batch)
	for _, o := range slices.Concat(state.AsObjects(updates.Pods), updates.Others) {
		ref := state.RefOf(o)
		a, isAssumed := set.objects.Get(ref)
		switch {
		case !isAssumed:
			kept.Add(o)
		case a.assumed.GetUID() != "" && a.assumed.GetUID() != o.GetUID(), set.shows(o, a):
			set.end(b, ref)
			kept.Add(o)
		default:
			a.actual = o
			if pod, isPod := o.(*v1.Pod); isPod { // Its other changes, such as labels, count at once.
				a.assumed = state.BoundTo(pod, s.Pod(pod.Namespace, pod.Name).Spec.NodeName)
				kept.Add(a.assumed)
			}
			set.objects.Set(b, ref, a)
		}
	}
	return set, s.With(kept)
}

// shows reports whether the cluster has recorded a placement in this object.
func (set Set) shows(o state.Object, a assumption) bool {
	switch o := o.(type) {
	case *v1.Pod:
		return o.Spec.NodeName != ""
	case *v1.PersistentVolumeClaim:
		return o.Spec.VolumeName != "" || claims.SelectedNode(o) != ""
	case *v1.PersistentVolume:
		return o.Spec.ClaimRef != nil
	case *resourcev1.ResourceClaim:
		return o.Status.Allocation != nil
	default: // Of any other kind, an update is believed once the pod is bound.
		_, waiting := set.objects.Get(state.Ref{Kind: state.KindPod, Namespace: a.pod.Namespace, Name: a.pod.Name})
		return !waiting
	}
}

// Without is [state.State.Without]. A pod that goes takes its reservations with it.
func (set Set) Without(s *state.State, objects state.Objects) (Set, *state.State) {
	next := s.Without(objects)
	if set.objects.Len() == 0 {
		return set, next
	}
	for _, o := range slices.Concat(objects.Others, state.AsObjects(objects.Pods)) {
		if next.Like(o) != nil {
			continue // It named an earlier object of that name.
		}
		if _, isAssumed := set.objects.Get(state.RefOf(o)); isAssumed {
			set.end(new(immutable.Batch), state.RefOf(o))
		}
		if _, isPod := o.(*v1.Pod); isPod {
			set, next = set.Forget(next, object.Key(o))
		}
	}
	return set, next
}
