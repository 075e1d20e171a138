package cluster

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// The kinds of workload whose pods this package can make.
const (
	kindDeployment  = "Deployment"
	kindReplicaSet  = "ReplicaSet"
	kindStatefulSet = "StatefulSet"
	kindDaemonSet   = "DaemonSet"
	kindJob         = "Job"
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

// MissingPods returns the pods that a Deployment, ReplicaSet, StatefulSet,
// DaemonSet or Job lacks, admitted and ready for [Snapshot.Place]. The snapshot
// returned has what the controller would create beside them, such as a
// StatefulSet's claims, but not the pods.
//
// A pod that exists is not missing, even if it waits for a node or has an older
// template: no rollout is played through. An error wraps [ErrMissingObject] or
// [ErrInvalidWorkload].
func (s *Snapshot) MissingPods(w Workload) (*Snapshot, []*v1.Pod, error) {
	c, err := s.controllerOf(w)
	if err != nil {
		return nil, nil, err
	}
	if c.replicas < 0 || c.replicas > maxReplicas {
		return nil, nil, fmt.Errorf("%w: %s asks for %d pods, and the limit is %d", ErrInvalidWorkload, w, c.replicas, maxReplicas)
	}
	if len(c.template.Spec.Containers) == 0 && c.replicas > len(s.activePods(c)) {
		return nil, nil, fmt.Errorf("%w: %s has no template with containers", ErrInvalidWorkload, w)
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
	pods := created.Pods
	created.Pods = nil
	return s.With(created), pods, nil
}

// Scale is [Snapshot.MissingPods] after a Deployment, ReplicaSet or StatefulSet has
// been given this many replicas, or a Job this parallelism. It removes no pods.
func (s *Snapshot) Scale(w Workload, replicas int32) (*Snapshot, []*v1.Pod, error) {
	c, err := s.controllerOf(w)
	if err != nil {
		return nil, nil, err
	}
	var scaled Objects
	switch object := c.object.(type) {
	case *appsv1.Deployment:
		scaled.Deployments = []*appsv1.Deployment{new(*object)}
		scaled.Deployments[0].Spec.Replicas = &replicas
	case *appsv1.ReplicaSet:
		scaled.ReplicaSets = []*appsv1.ReplicaSet{new(*object)}
		scaled.ReplicaSets[0].Spec.Replicas = &replicas
	case *appsv1.StatefulSet:
		scaled.StatefulSets = []*appsv1.StatefulSet{new(*object)}
		scaled.StatefulSets[0].Spec.Replicas = &replicas
	case *batchv1.Job:
		scaled.Jobs = []*batchv1.Job{new(*object)}
		scaled.Jobs[0].Spec.Parallelism = &replicas
	default:
		return nil, nil, fmt.Errorf("%w: %s has a pod on each node, and no number of replicas", ErrInvalidWorkload, w)
	}
	return s.With(scaled).MissingPods(w)
}

// Apply adds manifests, as kubectl apply would. It returns the pods that then need a
// node: those among the manifests, and the [Snapshot.MissingPods] of the workloads.
// A pod or claim that the snapshot has already stays as it is.
func (s *Snapshot) Apply(manifests Objects) (*Snapshot, []*v1.Pod, error) {
	pods, claims := manifests.Pods, manifests.PersistentVolumeClaims
	manifests.Pods, manifests.PersistentVolumeClaims = nil, nil
	s = s.With(manifests)

	var created Objects
	for claim := range object.NonNil(claims) {
		switch {
		case get[*v1.PersistentVolumeClaim](s, claim.Namespace, claim.Name) != nil:
			continue
		case claim.Status.Phase != v1.ClaimBound:
			claim = s.planClaim(keyOf(claim), claim.ObjectMeta, claim.Spec)
		}
		created.PersistentVolumeClaims = append(created.PersistentVolumeClaims, claim)
	}
	for pod := range object.NonNil(pods) {
		if s.Pod(pod.Namespace, pod.Name) == nil {
			created.Pods = append(created.Pods, pod)
		}
	}
	created = s.Admit(created)
	pods, created.Pods = created.Pods, nil
	s = s.With(created)

	for _, w := range workloadsIn(&manifests) {
		next, missing, err := s.MissingPods(w)
		if err != nil {
			return nil, nil, err
		}
		s, pods = next, append(pods, missing...)
		if len(pods) > maxReplicas {
			return nil, nil, fmt.Errorf("%w: the manifests ask for more than %d pods", ErrInvalidWorkload, maxReplicas)
		}
	}
	return s, pods, nil
}

// workloadsIn lists each workload once, but for the ReplicaSets of Deployments.
// DaemonSets come first, since their pods have no other node to go to.
func workloadsIn(o *Objects) (workloads []Workload) {
	seen := map[Workload]bool{}
	add := func(kind string, o metav1.Object) {
		if w := (Workload{kind, o.GetNamespace(), o.GetName()}); !seen[w] {
			workloads, seen[w] = append(workloads, w), true
		}
	}
	for set := range object.NonNil(o.DaemonSets) {
		add(kindDaemonSet, set)
	}
	for set := range object.NonNil(o.StatefulSets) {
		add(kindStatefulSet, set)
	}
	for deployment := range object.NonNil(o.Deployments) {
		add(kindDeployment, deployment)
	}
	for set := range object.NonNil(o.ReplicaSets) {
		if metav1.GetControllerOfNoCopy(set) == nil {
			add(kindReplicaSet, set)
		}
	}
	for job := range object.NonNil(o.Jobs) {
		add(kindJob, job)
	}
	return workloads
}
