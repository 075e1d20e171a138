package controllers

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// A replicaSet keeps a number of equal pods. It stands for a ReplicationController too.
type replicaSet struct {
	s          *state.State
	object     state.Object
	apiVersion string
	size       int
	selector   *metav1.LabelSelector
	template   *v1.PodTemplateSpec
	// prefix starts the names of new pods. Workloads of two kinds may share a name, so it has the kind.
	prefix string
}

func newReplicaSet(s *state.State, set *appsv1.ReplicaSet) replicaSet {
	r := replicaSet{s, set, "apps/v1", replicasOf(set.Spec.Replicas), set.Spec.Selector, &set.Spec.Template, set.Name + "-rs-new-"}
	if owner := state.ControllerOf(set); owner.Kind != "" {
		r.prefix = owner.Name + "-new-"
	}
	return r
}

func newReplicationController(s *state.State, rc *v1.ReplicationController) replicaSet {
	template := cmp.Or(rc.Spec.Template, new(v1.PodTemplateSpec))
	selector := &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
	if len(selector.MatchLabels) == 0 {
		selector.MatchLabels = template.Labels
	}
	return replicaSet{s, rc, "v1", replicasOf(rc.Spec.Replicas), selector, template, rc.Name + "-rc-new-"}
}

func (r replicaSet) adopt() []state.Object { return adoptPods(r.s, r.object, r.apiVersion, r.selector) }

func (r replicaSet) replicas() int { return r.size }

func (r replicaSet) pattern() (*metav1.LabelSelector, *v1.PodTemplateSpec) {
	return r.selector, r.template
}

func (r replicaSet) templateOf(*v1.Pod) *v1.PodTemplateSpec { return r.template }

func (r replicaSet) scaled(replicas int32) state.Object {
	if rc, ok := r.object.(*v1.ReplicationController); ok {
		rc = new(*rc)
		rc.Spec.Replicas = &replicas
		return rc
	}
	set, _ := r.object.(*appsv1.ReplicaSet)
	set = new(*set)
	set.Spec.Replicas = &replicas
	return set
}

func (r replicaSet) sync(m *Manager) Actions {
	active, _ := countPods(r.s, state.RefOf(r.object))
	return r.resize(m, active)
}

// resize creates or deletes pods, given how many are active.
func (r replicaSet) resize(m *Manager, active int) Actions {
	switch {
	case active < r.size:
		return Actions{Create: replicas(m.prototype(r.s, r.object, r.apiVersion, r.template), r.prefix, r.size-active)}
	case active > r.size:
		return Actions{Delete: firstToGo(r.s, state.RefOf(r.object), TopOf(r.object), active-r.size, m.now)}
	default:
		return Actions{}
	}
}

func (r replicaSet) status(*Manager) Status {
	_, available := countPods(r.s, state.RefOf(r.object))
	return Status{Desired: r.size, Ready: available, Updated: available}
}

// CreateError returns what the real controller of a ReplicaSet, or of one of a Deployment's, last
// reported of a pod that it could not create, and such a pod. That is nil without an error.
func CreateError(s *state.State, w state.Ref) (message string, refused *v1.Pod) {
	sets := state.Children[*appsv1.ReplicaSet](s, w)
	if own, isSet := Find(s, w).(*appsv1.ReplicaSet); isSet {
		sets = append(sets, own)
	}
	for _, set := range sets {
		for _, c := range set.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == v1.ConditionTrue && replicasOf(set.Spec.Replicas) > 0 {
				refused = podOf(set.Namespace, &set.Spec.Template)
				refused.Name = set.Name
				return c.Message, refused
			}
		}
	}
	return "", nil
}
