package controllers

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A Manager runs the controllers for one simulation. It holds what they saw when they
// were first woken, since the pods that show it may be gone by the time it is needed,
// and work that need not be repeated.
type Manager struct {
	now time.Time
	// siblings are by workload.
	siblings map[state.Ref]*siblings
	// prototypes are pods without a name, by the template that they are made from.
	prototypes map[revision]*v1.Pod
	// newSets holds the name of each Deployment's new ReplicaSet.
	newSets   map[*appsv1.Deployment]string
	daemons   map[state.Ref]*daemonNodes
	templates map[*appsv1.ControllerRevision]*v1.PodTemplateSpec
}

// NewManager takes the current time, if that is known.
func NewManager(now time.Time) *Manager {
	return &Manager{
		now: now, siblings: map[state.Ref]*siblings{}, prototypes: map[revision]*v1.Pod{},
		newSets: map[*appsv1.Deployment]string{}, daemons: map[state.Ref]*daemonNodes{},
		templates: map[*appsv1.ControllerRevision]*v1.PodTemplateSpec{},
	}
}

// Watch must be called before anything about a workload changes. It returns the state
// in which the workload has adopted what it would.
func (m *Manager) Watch(s *state.State, w state.Ref) *state.State {
	if c := find(s, w); c != nil {
		s = s.Put(c.adopt()...)
	}
	m.siblings[w] = observeSiblings(s, w)
	return s
}

// Sync returns what a workload's controller does next. If the state lacks that
// controller, each of the lost pods is replaced by a copy.
func (m *Manager) Sync(s *state.State, w state.Ref, lost []*v1.Pod) Actions {
	if c := find(s, w); c != nil {
		return c.sync(m)
	}
	// The ReplicaSets of a custom kind, such as an Argo Rollout, still look after their pods.
	var actions Actions
	sets := map[state.Ref]bool{}
	lost = slices.DeleteFunc(slices.Clone(lost), func(pod *v1.Pod) bool {
		owner := state.ControllerOf(pod)
		c := find(s, owner)
		if c != nil && !sets[owner] {
			sets[owner] = true
			actions.add(c.sync(m))
		}
		return c != nil
	})
	actions.add(copiesOf(s, lost))
	return actions
}

// Status returns a workload's status. It is not known if the state lacks its controller.
func (m *Manager) Status(s *state.State, w state.Ref) (status Status, known bool) {
	if c := find(s, w); c != nil {
		return c.status(m), true
	}
	return status, false
}

// PodChanged must be told of each pod that is created, changed or removed.
func (m *Manager) PodChanged(pod *v1.Pod) {
	if nodes := m.daemons[state.ControllerOf(pod)]; nodes != nil {
		nodes.note(pod)
	}
}

// NodesChanged must be called when nodes come, go or change.
func (m *Manager) NodesChanged() { clear(m.daemons) }

// A revision names a template of one controller.
type revision struct {
	controller state.Ref
	hash       string
	// template tells a changed template from the last, for kinds that have no hash.
	template *v1.PodTemplateSpec
}

// prototype returns a controller's pod, still without a name. It has what admission
// visibly added to the workload's other pods. Callers must copy it.
func (m *Manager) prototype(s *state.State, owner state.Object, apiVersion string, template *v1.PodTemplateSpec) *v1.Pod {
	key := revision{controller: state.RefOf(owner), template: template}
	if pod := m.prototypes[key]; pod != nil {
		return pod
	}
	pod := podOf(owner.GetNamespace(), template)
	pod.OwnerReferences = []metav1.OwnerReference{controllerRef(owner, apiVersion)}
	if siblings := m.siblings[TopOf(owner)]; siblings != nil {
		siblings.addTo(s, pod)
	}
	m.prototypes[key] = pod
	return pod
}

func podOf(namespace string, template *v1.PodTemplateSpec) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
		Status:     v1.PodStatus{Phase: v1.PodPending},
	}
}

// replicas returns n copies of a pod, to be named by this prefix and a number.
func replicas(prototype *v1.Pod, prefix string, n int) []state.Object {
	pods := make([]state.Object, n)
	for i := range pods {
		pod := *prototype
		pod.GenerateName = prefix
		pods[i] = &pod
	}
	return pods
}

func controllerRef(owner state.Object, apiVersion string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: state.KindOf(owner), Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}
}

// adoptPods returns the pods without a controller that the selector matches, with this owner.
func adoptPods(s *state.State, owner state.Object, apiVersion string, selector *metav1.LabelSelector) (adopted []state.Object) {
	if s.CountPodsOf(state.Ref{Namespace: owner.GetNamespace()}) == 0 {
		return nil
	}
	for pod := range s.PodsSelected(owner.GetNamespace(), selector) {
		if state.ControllerOf(pod).Kind == "" && !podstate.Terminating(pod) {
			adopted = append(adopted, ownedBy(pod, controllerRef(owner, apiVersion)))
		}
	}
	return adopted
}

// ownedBy returns a copy of the pod that has this controller in place of any other.
func ownedBy(pod *v1.Pod, owner metav1.OwnerReference) *v1.Pod {
	owned := *pod
	others := slices.DeleteFunc(slices.Clone(pod.OwnerReferences), func(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) })
	owned.OwnerReferences = slices.Concat(others, []metav1.OwnerReference{owner})
	return &owned
}

// countPods counts the pods of a controller that are active, and those that are available.
func countPods(s *state.State, controller state.Ref) (active, available int) {
	for pod := range s.PodsOf(controller) {
		if podstate.Active(pod) {
			active++
		}
		if state.Available(pod) {
			available++
		}
	}
	return active, available
}

// replicasOf returns spec.replicas, whose default is 1.
func replicasOf(replicas *int32) int { return int(ptr.Deref(replicas, 1)) }

// scaledValue returns a number, or a percentage of the total. An invalid one counts as 0.
func scaledValue(value *intstr.IntOrString, byDefault intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(value, &byDefault), total, roundUp)
	return n
}
