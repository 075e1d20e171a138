package cluster

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of workload whose pods this package can make.
const (
	kindDeployment            = "Deployment"
	kindReplicaSet            = "ReplicaSet"
	kindReplicationController = "ReplicationController"
	kindStatefulSet           = "StatefulSet"
	kindDaemonSet             = "DaemonSet"
	kindJob                   = "Job"
)

// maxReplicas is the most pods that Kubernetes supports in one cluster.
const maxReplicas = 150_000

// A Workload names a controller of pods.
type Workload struct {
	// Kind is as in a manifest, such as "StatefulSet".
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns "Kind/namespace/name".
func (w Workload) String() string { return w.Kind + "/" + w.Namespace + "/" + w.Name }

// WorkloadOf returns the pod's controller, or that controller's Deployment. For a
// pod without a controller it returns the pod itself, with the kind "Pod".
func (s *Snapshot) WorkloadOf(pod *v1.Pod) Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return Workload{"Pod", pod.Namespace, pod.Name}
	}
	if owner.Kind != kindReplicaSet {
		return Workload{owner.Kind, pod.Namespace, owner.Name}
	}
	set := get[*appsv1.ReplicaSet](s, pod.Namespace, owner.Name)
	if set != nil && metav1.GetControllerOfNoCopy(set) != nil {
		owner = metav1.GetControllerOfNoCopy(set)
	}
	// A Deployment names its ReplicaSets after itself and their pods' hash.
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); set == nil && ok {
		return Workload{kindDeployment, pod.Namespace, name}
	}
	return Workload{owner.Kind, pod.Namespace, owner.Name}
}

// A Backlog is the pods that need a node, admitted and ready for [Snapshot.Place].
type Backlog struct {
	// Pods are those that wait already, and those that their controllers would create.
	Pods []*v1.Pod
	// Snapshot has what the controllers would create beside the new pods, such as a
	// StatefulSet's claims, but not those pods.
	Snapshot *Snapshot
	// NotChecked names the rollouts that the change would start. None is played through.
	NotChecked []string
}

// BacklogOf returns the pods that a Deployment, ReplicaSet, ReplicationController,
// StatefulSet, DaemonSet or Job lacks, and those of its pods that have no node. A pod
// that has a node stays, even if its template is old. An error wraps
// [ErrMissingObject] or [ErrInvalidWorkload].
func (s *Snapshot) BacklogOf(w Workload) (*Backlog, error) {
	c, err := s.controllerOf(w)
	if err != nil {
		return nil, err
	}
	active := s.activePods(c)
	if err := c.validate(len(active)); err != nil {
		return nil, fmt.Errorf("%w: %s %w", ErrInvalidWorkload, w, err)
	}
	var created Objects
	switch object := c.object.(type) {
	case *appsv1.Deployment:
		created = s.deploymentPods(c, object)
	case *appsv1.StatefulSet:
		created = s.statefulSetPods(c, object)
	case *appsv1.DaemonSet:
		created.Pods = s.daemonSetPods(c, s.Nodes())
	default:
		created.Pods = s.replicas(c, s.podFrom(c))
	}
	created = s.Admit(created)
	pods := append(c.stillWaiting(active), created.Pods...)
	created.Pods = nil
	return &Backlog{Pods: pods, Snapshot: s.With(created)}, nil
}

// Scale is [Snapshot.BacklogOf] after a workload has been given this many replicas,
// or a Job this parallelism. It removes no pods.
func (s *Snapshot) Scale(w Workload, replicas int32) (*Backlog, error) {
	c, err := s.controllerOf(w)
	if err != nil {
		return nil, err
	}
	var scaled Objects
	switch object := c.object.(type) {
	case *appsv1.Deployment:
		scaled.Deployments = []*appsv1.Deployment{new(*object)}
		scaled.Deployments[0].Spec.Replicas = &replicas
	case *appsv1.ReplicaSet:
		scaled.ReplicaSets = []*appsv1.ReplicaSet{new(*object)}
		scaled.ReplicaSets[0].Spec.Replicas = &replicas
	case *v1.ReplicationController:
		scaled.ReplicationControllers = []*v1.ReplicationController{new(*object)}
		scaled.ReplicationControllers[0].Spec.Replicas = &replicas
	case *appsv1.StatefulSet:
		scaled.StatefulSets = []*appsv1.StatefulSet{new(*object)}
		scaled.StatefulSets[0].Spec.Replicas = &replicas
	case *batchv1.Job:
		scaled.Jobs = []*batchv1.Job{new(*object)}
		scaled.Jobs[0].Spec.Parallelism = &replicas
	default:
		return nil, fmt.Errorf("%w: %s has a pod on each node, and no number of replicas", ErrInvalidWorkload, w)
	}
	return s.With(scaled).followBudgets(s, s.activePods(c), time.Time{}).BacklogOf(w)
}
