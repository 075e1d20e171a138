package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Apply adds manifests, as kubectl apply would. It returns the pods that then need a
// node: those among the manifests, and the [Snapshot.BacklogOf] each workload. A pod,
// claim or Job that the snapshot has already stays as it is, and a workload that
// names no number of replicas keeps its own.
func (s *Snapshot) Apply(manifests Objects) (*Backlog, error) {
	workloads := workloadsIn(&manifests)
	pods, claims := manifests.Pods, manifests.PersistentVolumeClaims
	manifests.Pods, manifests.PersistentVolumeClaims = nil, nil
	backlog := s.With(s.mergedWithHeld(manifests)).withNewPodsAndClaims(pods, claims)

	var running []*v1.Pod
	for _, w := range workloads {
		if old, err := s.controllerOf(w); err == nil {
			applied, _ := backlog.Snapshot.controllerOf(w)
			active := s.activePods(old)
			if len(active) > 0 && !sameShape(old.template, applied.template) {
				backlog.NotChecked = append(backlog.NotChecked, fmt.Sprintf("the rollout of %s, whose template changes: its present pods stay as they are", w))
			}
			running = append(running, active...)
		}
	}
	backlog.Snapshot = backlog.Snapshot.followBudgets(s, running, time.Time{})
	for _, w := range workloads {
		own, err := backlog.Snapshot.BacklogOf(w)
		if err != nil {
			return nil, err
		}
		backlog.Snapshot, backlog.Pods = own.Snapshot, append(backlog.Pods, own.Pods...)
		if len(backlog.Pods) > maxReplicas {
			return nil, fmt.Errorf("%w: the manifests ask for more than %d pods", ErrInvalidWorkload, maxReplicas)
		}
	}
	// Two workloads may select one waiting pod that has no owner.
	seen := map[*v1.Pod]bool{}
	backlog.Pods = slices.DeleteFunc(backlog.Pods, func(pod *v1.Pod) bool {
		again := seen[pod]
		seen[pod] = true
		return again
	})
	return backlog, nil
}

// mergedWithHeld keeps what an apply would keep of the snapshot's own objects.
func (s *Snapshot) mergedWithHeld(o Objects) Objects {
	o.Deployments = mergeEach(s, o.Deployments, func(applied, held *appsv1.Deployment) {
		applied.UID, applied.Spec.Replicas = held.UID, cmp.Or(applied.Spec.Replicas, held.Spec.Replicas)
	})
	o.ReplicaSets = mergeEach(s, o.ReplicaSets, func(applied, held *appsv1.ReplicaSet) {
		applied.UID, applied.Spec.Replicas = held.UID, cmp.Or(applied.Spec.Replicas, held.Spec.Replicas)
	})
	o.ReplicationControllers = mergeEach(s, o.ReplicationControllers, func(applied, held *v1.ReplicationController) {
		applied.UID, applied.Spec.Replicas = held.UID, cmp.Or(applied.Spec.Replicas, held.Spec.Replicas)
	})
	o.StatefulSets = mergeEach(s, o.StatefulSets, func(applied, held *appsv1.StatefulSet) {
		applied.UID, applied.Spec.Replicas, applied.Status = held.UID, cmp.Or(applied.Spec.Replicas, held.Spec.Replicas), held.Status
	})
	o.Jobs = mergeEach(s, o.Jobs, func(applied, held *batchv1.Job) { *applied = *held })
	o.Budgets = slices.Collect(object.NonNil(o.Budgets))
	for i, budget := range o.Budgets {
		// An exported budget brings a status that is not of its new spec.
		o.Budgets[i] = &policyv1.PodDisruptionBudget{TypeMeta: budget.TypeMeta, ObjectMeta: budget.ObjectMeta, Spec: budget.Spec}
	}
	return o
}

// mergeEach calls merge with a copy of each manifest that has a namesake in the snapshot.
func mergeEach[T any, P interface {
	*T
	metav1.Object
}](s *Snapshot, manifests []P, merge func(applied, held P)) (merged []P) {
	for _, applied := range manifests {
		if applied == nil {
			continue
		}
		if held := get[P](s, applied.GetNamespace(), applied.GetName()); held != nil {
			applied = new(*applied)
			merge(applied, held)
		}
		merged = append(merged, applied)
	}
	return merged
}

// withNewPodsAndClaims admits those that the snapshot lacks.
func (s *Snapshot) withNewPodsAndClaims(pods []*v1.Pod, claims []*v1.PersistentVolumeClaim) *Backlog {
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
	return &Backlog{Pods: pods, Snapshot: s.With(created)}
}

// sameShape compares the parts of two templates that the API server does not default,
// since only one of them has been through it.
func sameShape(a, b *v1.PodTemplateSpec) bool {
	shape := func(t *v1.PodTemplateSpec) v1.PodTemplateSpec {
		spec := v1.PodSpec{
			NodeName: t.Spec.NodeName, NodeSelector: t.Spec.NodeSelector, Affinity: t.Spec.Affinity, Tolerations: t.Spec.Tolerations,
			TopologySpreadConstraints: t.Spec.TopologySpreadConstraints, Resources: t.Spec.Resources,
			PriorityClassName: t.Spec.PriorityClassName, RuntimeClassName: t.Spec.RuntimeClassName,
		}
		for _, c := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
			spec.Containers = append(spec.Containers, v1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources})
		}
		for _, volume := range t.Spec.Volumes {
			spec.Volumes = append(spec.Volumes, v1.Volume{Name: volume.Name})
		}
		return v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.Labels}, Spec: spec}
	}
	return equality.Semantic.DeepEqual(shape(a), shape(b))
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
	for controller := range object.NonNil(o.ReplicationControllers) {
		add(kindReplicationController, controller)
	}
	for job := range object.NonNil(o.Jobs) {
		add(kindJob, job)
	}
	return workloads
}
