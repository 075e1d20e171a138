// Package controllers plays Kubernetes' workload controllers. Each reads a state, and
// returns the objects that it would create, update and delete next. It is called again
// after those changes, until it wants none.
//
// A kind of workload is one file with a type that implements controller. This file lists
// the kinds, in controllerOf, Find and All.
package controllers

import (
	"errors"
	"iter"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// Actions are what a controller wants to do. It creates objects in the order given. A
// pod with only a generateName is yet to get its number.
type Actions struct{ Create, Update, Delete []state.Object }

func (a *Actions) add(more Actions) {
	a.Create, a.Update, a.Delete = append(a.Create, more.Create...), append(a.Update, more.Update...), append(a.Delete, more.Delete...)
}

// Status is how far a workload is from what it should be.
type Status struct {
	// Ready counts the ready pods of all revisions, and Updated those of the newest.
	Desired, Ready, Updated int
	// Held is how many pods the strategy leaves on an older template, and HeldBy why.
	Held   int
	HeldBy Hold
	// Waiting is a pod that keeps the controller from going on, such as the first of a
	// StatefulSet that is not ready. It may be nil.
	Waiting *v1.Pod
	// Failed is set for a Job that has failed, or is sure to.
	Failed bool
	// Overdue is set if the real controller has reported that its rollout makes no progress.
	Overdue bool
}

// A Hold is a setting that keeps pods on an older template.
type Hold string

// The holds.
const (
	HoldPaused    Hold = "it is paused"
	HoldOnDelete  Hold = "its update strategy is OnDelete"
	HoldPartition Hold = "it has a partition"
)

// A controller is a workload of one kind, in one state.
type controller interface {
	// adopt returns the objects that the controller takes over, with their new owner.
	adopt() []state.Object
	sync(m *Manager) Actions
	status(m *Manager) Status
	replicas() int
	// pattern returns the selector and the template of its pods.
	pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec)
	// templateOf returns the template that one of its pods was made from, or nil if that is not known.
	templateOf(pod *v1.Pod) *v1.PodTemplateSpec
	// scaled returns the workload with this many replicas, or nil if it has no such number.
	scaled(replicas int32) state.Object
}

// controllerOf returns nil for an object that is no workload.
func controllerOf(s *state.State, o state.Object) controller {
	switch o := o.(type) {
	case *appsv1.Deployment:
		return deployment{s, o}
	case *appsv1.ReplicaSet:
		return newReplicaSet(s, o)
	case *v1.ReplicationController:
		return newReplicationController(s, o)
	case *appsv1.StatefulSet:
		return statefulSet{s, o}
	case *appsv1.DaemonSet:
		return daemonSet{s, o}
	case *batchv1.Job:
		return job{s, o}
	default:
		return nil
	}
}

// find returns the controller of a workload. It returns nil if the state lacks the
// workload, or has only an outline of it from which no pod can be made.
func find(s *state.State, w state.Ref) controller {
	c := controllerOf(s, Find(s, w))
	if c == nil {
		return nil
	}
	if _, template := c.pattern(); len(template.Spec.Containers) == 0 {
		return nil
	}
	return c
}

// CheckPattern says why a workload can make no pods. It returns nil if it can.
func CheckPattern(workload state.Object) error {
	labels, template := controllerOf(nil, workload).pattern()
	parsed, _ := selector.Parse(labels) // An invalid one selects nothing.
	switch {
	case len(template.Spec.Containers) == 0:
		return errors.New("has no template with containers")
	case labels != nil && !parsed.Matches(template.Labels):
		return errors.New("has a selector that does not match its template's labels")
	default:
		return nil
	}
}

// Find returns the workload of this name, a CronJob included, or nil.
func Find(s *state.State, w state.Ref) state.Object {
	switch w.Kind {
	case state.KindDeployment:
		return get[*appsv1.Deployment](s, w)
	case state.KindReplicaSet:
		return get[*appsv1.ReplicaSet](s, w)
	case state.KindReplicationController:
		return get[*v1.ReplicationController](s, w)
	case state.KindStatefulSet:
		return get[*appsv1.StatefulSet](s, w)
	case state.KindDaemonSet:
		return get[*appsv1.DaemonSet](s, w)
	case state.KindJob:
		return get[*batchv1.Job](s, w)
	case state.KindCronJob:
		return get[*batchv1.CronJob](s, w)
	default:
		return nil
	}
}

// get returns a nil interface, not a nil pointer, for an object that the state lacks.
func get[O interface {
	comparable
	state.Object
}](s *state.State, w state.Ref) state.Object {
	var none O
	if o := state.Get[O](s, w.Namespace, w.Name); o != none {
		return o
	}
	return nil
}

// All returns the state's workloads, sorted by name. CronJobs are not among them.
func All(s *state.State) []state.Object {
	all := slices.Concat(
		allOf[*appsv1.Deployment](s), allOf[*appsv1.ReplicaSet](s), allOf[*v1.ReplicationController](s),
		allOf[*appsv1.StatefulSet](s), allOf[*appsv1.DaemonSet](s), allOf[*batchv1.Job](s),
	)
	slices.SortStableFunc(all, state.Compare)
	return all
}

func allOf[O state.Object](s *state.State) []state.Object {
	return state.AsObjects(slices.Collect(state.All[O](s)))
}

// HasTemplate reports whether the state has the template of a pod's controller.
func HasTemplate(s *state.State, pod *v1.Pod) bool { return find(s, state.ControllerOf(pod)) != nil }

// Replicas returns how many pods a workload asks for. That is 0 for a DaemonSet, whose
// pods depend on the nodes, and for a workload that the state lacks.
func Replicas(s *state.State, w state.Ref) int {
	if c := find(s, w); c != nil {
		return c.replicas()
	}
	return 0
}

// IsWorkload reports whether the object is one whose controller makes pods.
func IsWorkload(o state.Object) bool { return controllerOf(nil, o) != nil }

// Scaled returns the workload with this many replicas, or a Job with this parallelism.
// It returns nil for a kind that has no such number.
func Scaled(o state.Object, replicas int32) state.Object {
	if c := controllerOf(nil, o); c != nil {
		return c.scaled(replicas)
	}
	return nil
}

// WorkloadOf returns the pod's controller, or that controller's Deployment. For a pod
// without a controller it returns the pod itself.
func WorkloadOf(s *state.State, pod *v1.Pod) state.Ref {
	owner := state.ControllerOf(pod)
	if owner.Kind == "" {
		return state.Ref{Kind: state.KindPod, Namespace: pod.Namespace, Name: pod.Name}
	}
	if owner.Kind != state.KindReplicaSet {
		return owner
	}
	if set := state.Get[*appsv1.ReplicaSet](s, owner.Namespace, owner.Name); set != nil {
		return TopOf(set)
	}
	// A Deployment names its ReplicaSets after itself and their pods' hash.
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
		return state.Ref{Kind: state.KindDeployment, Namespace: owner.Namespace, Name: name}
	}
	return owner
}

// Responsible is [WorkloadOf], but it names a Deployment only if the state shows which
// pods that has.
func Responsible(s *state.State, pod *v1.Pod) state.Ref {
	owner, w := state.ControllerOf(pod), WorkloadOf(s, pod)
	if owner.Kind == state.KindReplicaSet && Find(s, owner) == nil && find(s, w) == nil {
		return owner
	}
	return w
}

// TopOf returns the workload that decides on this one's pods: a ReplicaSet's Deployment,
// or else the workload itself.
func TopOf(o state.Object) state.Ref {
	if _, isSet := o.(*appsv1.ReplicaSet); isSet {
		if owner := state.ControllerOf(o); owner.Kind != "" {
			return owner
		}
	}
	return state.RefOf(o)
}

// EachPod yields the pods of a workload, in no particular order. Those of a bare pod are that pod.
func EachPod(s *state.State, w state.Ref) iter.Seq[*v1.Pod] {
	return func(yield func(*v1.Pod) bool) {
		if w.Kind == state.KindPod {
			if pod := s.Pod(w.Namespace, w.Name); pod != nil && !yield(pod) {
				return
			}
		}
		owners := []state.Ref{w}
		for _, set := range state.Children[*appsv1.ReplicaSet](s, w) {
			owners = append(owners, state.RefOf(set))
		}
		for _, owner := range owners {
			for pod := range s.PodsOf(owner) {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// Pods returns those pods, sorted.
func Pods(s *state.State, w state.Ref) []*v1.Pod {
	return slices.SortedFunc(EachPod(s, w), CompareByOrdinal)
}

// Dependents returns what the garbage collector deletes with a workload, pods included.
func Dependents(s *state.State, o state.Object) (dependents []state.Object) {
	w := state.RefOf(o)
	children := slices.Concat(
		state.AsObjects(state.Children[*appsv1.ReplicaSet](s, w)), state.AsObjects(state.Children[*batchv1.Job](s, w)),
		state.AsObjects(state.Children[*appsv1.ControllerRevision](s, w)),
	)
	for _, child := range children {
		dependents = append(append(dependents, child), Dependents(s, child)...)
	}
	for _, pod := range slices.SortedFunc(s.PodsOf(w), state.Compare) {
		dependents = append(dependents, pod)
		if set, ok := o.(*appsv1.StatefulSet); ok && retentionOf(set).WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			dependents = append(dependents, statefulSet{s, set}.claimsOf(pod.Name)...)
		}
	}
	return dependents
}
