package pdb

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins, so give each
// copy of a template a name of its own.
type Objects struct {
	Budgets []*policyv1.PodDisruptionBudget

	// Pods matter only to [Options.Recount], [Snapshot.Status] and [Snapshot.PodsOf].
	Pods []*v1.Pod

	// The rest matter only to [Snapshot.Status]. A controller must have the UID
	// that its pods name, unless one of the two is empty, as in a manifest.
	Deployments            []*appsv1.Deployment
	ReplicaSets            []*appsv1.ReplicaSet
	StatefulSets           []*appsv1.StatefulSet
	ReplicationControllers []*v1.ReplicationController
	// Scales are the scale subresources of custom controllers. A Scale does not
	// name its controller's kind, so its UID is part of its identity.
	Scales []*autoscalingv1.Scale
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	budgets     budgetIndex
	pods        podindex.Index[*v1.Pod] // in every phase, as a budget's status counts them all
	controllers controllerIndex
	// healthy is kept up at each change, so that a recount is one look-up.
	healthy immutable.Map[*budget, int64]
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for api := range object.NonNil(objects.Budgets) {
		next.putBudget(b, api)
	}
	for pod := range object.NonNil(objects.Pods) {
		next.putPod(b, pod, pod.Spec.NodeName)
	}
	for key, c := range controllersIn(objects) {
		next.controllers.Set(b, key, c)
	}
	return &next
}

// Without returns a snapshot without the objects of these namespaces and names.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for api := range object.NonNil(objects.Budgets) {
		next.deleteBudget(b, object.Key(api))
	}
	for pod := range object.NonNil(objects.Pods) {
		next.deletePod(b, next.pods.Find(object.Key(pod)))
	}
	for key := range controllersIn(objects) {
		next.controllers.Delete(b, key)
	}
	return &next
}

// WithNode returns a snapshot in which the node holds exactly these pods,
// whatever their spec.nodeName says. Only the node's name is read, so a node
// is removed by giving it no pods.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	next, b := *s, new(immutable.Batch)
	for _, entry := range s.pods.Leaving(node.Name, pods) {
		next.deletePod(b, entry)
	}
	for pod := range object.NonNil(pods) {
		next.putPod(b, pod, node.Name)
	}
	return &next
}
