package state

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A podIndex finds the pods that controllers and preemption ask for. The core index
// finds pods by name, node and label.
type podIndex struct {
	byController immutable.Groups[Ref, *v1.Pod]
	// nominees are the waiting pods, by the node that is nominated for them.
	nominees    immutable.Groups[string, *v1.Pod]
	terminating immutable.Map[*v1.Pod, struct{}]
	// byPriority counts, on each node, the pods that take room there.
	byPriority immutable.Map[int32, immutable.Counts[string]]
}

// replace follows a change to the pod of one name. Either may be nil.
func (x *podIndex) replace(b *immutable.Batch, old, pod *v1.Pod) {
	if old != nil {
		x.byController.Remove(b, ControllerOf(old), old)
		x.terminating.Delete(b, old)
		if isNominee(old) {
			x.nominees.Remove(b, old.Status.NominatedNodeName, old)
		}
	}
	if pod != nil {
		x.byController.Add(b, ControllerOf(pod), pod)
		if podstate.Terminating(pod) {
			x.terminating.Set(b, pod, struct{}{})
		}
		if isNominee(pod) {
			x.nominees.Add(b, pod.Status.NominatedNodeName, pod)
		}
	}
	if before, after := standingOf(old), standingOf(pod); before != after {
		x.count(b, before, -1)
		x.count(b, after, +1)
	}
}

func isNominee(pod *v1.Pod) bool {
	return pod.Status.NominatedNodeName != "" && pod.Spec.NodeName == "" && !podstate.Finished(pod)
}

// A standing is where a pod takes room, and with what priority. It is zero if it takes none.
type standing struct {
	node     string
	priority int32
}

func standingOf(pod *v1.Pod) standing {
	if pod == nil || pod.Spec.NodeName == "" || podstate.Finished(pod) {
		return standing{}
	}
	return standing{pod.Spec.NodeName, podstate.Priority(pod)}
}

func (x *podIndex) count(b *immutable.Batch, s standing, delta int32) {
	if s != (standing{}) {
		immutable.Edit(b, &x.byPriority, s.priority, func(nodes *immutable.Counts[string]) { nodes.Add(b, s.node, delta) })
	}
}

// Pod returns the pod of this namespace and name, or nil.
func (s *State) Pod(namespace, name string) *v1.Pod {
	return s.Core.Pods.Value(s.Core.Pods.Find(types.NamespacedName{Namespace: namespace, Name: name}))
}

// PodsOn returns the pods bound to a node, sorted. Those of the node "" have none.
func (s *State) PodsOn(node string) (pods []*v1.Pod) {
	for _, pod := range s.Core.Pods.On(node) {
		pods = append(pods, pod)
	}
	slices.SortFunc(pods, Compare)
	return pods
}

// PodsOf yields the pods of a controller, in no particular order. A Ref with only a
// namespace has the pods there that have no controller.
func (s *State) PodsOf(controller Ref) iter.Seq[*v1.Pod] {
	return s.pods.byController.Members(controller)
}

// Controllers yields the controllers that have pods, in no particular order.
func (s *State) Controllers() iter.Seq[Ref] { return s.pods.byController.Keys() }

// CountPodsOf counts the pods of [State.PodsOf].
func (s *State) CountPodsOf(controller Ref) int { return s.pods.byController.Count(controller) }

// PodsIn yields the pods of a namespace, in no particular order.
func (s *State) PodsIn(namespace string) iter.Seq[*v1.Pod] {
	return s.PodsSelected(namespace, new(metav1.LabelSelector))
}

// PodsSelected yields the pods of a namespace that a selector matches, in no
// particular order. A nil or invalid selector matches none.
func (s *State) PodsSelected(namespace string, labels *metav1.LabelSelector) iter.Seq[*v1.Pod] {
	return func(yield func(*v1.Pod) bool) {
		parsed, _ := selector.Parse(labels)
		for entry := range s.Core.Pods.Namespace(namespace).Selected(parsed) {
			if !yield(s.Core.Pods.Value(entry)) {
				return
			}
		}
	}
}

// Terminating returns the pods that are being deleted, sorted.
func (s *State) Terminating() []*v1.Pod { return slices.SortedFunc(s.pods.terminating.Keys(), Compare) }

// NominatedNodes yields the nodes for which some waiting pod is nominated.
func (s *State) NominatedNodes() iter.Seq[string] { return s.pods.nominees.Keys() }

// Nominees returns the waiting pods that are nominated for a node, sorted.
func (s *State) Nominees(node string) []*v1.Pod {
	return slices.SortedFunc(s.pods.nominees.Members(node), Compare)
}

// PodsBelow yields the pods that take room on a node and have a lower priority than
// this, in no particular order.
func (s *State) PodsBelow(priority int32) iter.Seq[*v1.Pod] {
	return func(yield func(*v1.Pod) bool) {
		for _, node := range slices.Compact(slices.Sorted(s.NodesWithPodsBelow(priority))) {
			for entry, pod := range s.Core.Pods.On(node) {
				if entry.Placed() && podstate.Priority(pod) < priority && !yield(pod) {
					return
				}
			}
		}
	}
}

// NodesWithPodsBelow yields the nodes on which a pod of a lower priority than this takes
// room, in no particular order. A node may come more than once.
func (s *State) NodesWithPodsBelow(priority int32) iter.Seq[string] {
	return func(yield func(string) bool) {
		for lower, nodes := range s.pods.byPriority.All() {
			if lower >= priority {
				continue
			}
			for node := range nodes.All() {
				if !yield(node) {
					return
				}
			}
		}
	}
}

// BoundTo returns the pod, or a shallow copy of it, with this spec.nodeName.
func BoundTo(pod *v1.Pod, node string) *v1.Pod {
	if pod.Spec.NodeName == node {
		return pod
	}
	bound := *pod
	bound.Spec.NodeName = node
	return &bound
}

// Available reports whether a pod serves: it is ready, and not on its way out. A pod
// that has a node and says nothing of its readiness, as in a file written by hand, does.
func Available(pod *v1.Pod) bool {
	if pod.Spec.NodeName == "" || !podstate.Active(pod) {
		return false
	}
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1.PodReady {
			return c.Status == v1.ConditionTrue
		}
	}
	return pod.Status.Phase != v1.PodPending
}
