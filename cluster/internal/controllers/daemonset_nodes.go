package controllers

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// OfferAnnotation marks a node that only stands for a zone in which nodes can be added.
// It gets no daemons.
const OfferAnnotation = "schedpolicy/offer"

// daemonNodes is a DaemonSet's view of the nodes. A rollout takes a step for each node,
// so each step must look only at the nodes where something is going on.
type daemonNodes struct {
	set daemonSet
	// prototype is the set's pod, and marks are its revisionLabels.
	prototype *v1.Pod
	marks     map[string]string
	byName    map[string]*daemonNode
	desired   int
	// busy are the nodes to look at, and outdated those whose pod waits for its turn.
	busy     map[string]bool
	outdated []string
}

type daemonNode struct {
	// wanted is set if the node should get a pod, and mayStay if it may keep one.
	wanted, mayStay bool
	queued          bool
	// pods names all that the node has had.
	pods []string
}

func (m *Manager) nodesOf(set daemonSet) *daemonNodes {
	w := state.RefOf(set.DaemonSet)
	if nodes := m.daemons[w]; nodes != nil && nodes.set.DaemonSet == set.DaemonSet {
		return nodes
	}
	nodes := &daemonNodes{set: set, marks: set.revisionLabels(), byName: map[string]*daemonNode{}, busy: map[string]bool{}}
	nodes.prototype = m.daemonPrototype(set)
	suits := newSuitability(nodes.prototype)
	for _, node := range set.s.Nodes() {
		if wanted, mayStay := suits(node); mayStay && !metav1.HasAnnotation(node.ObjectMeta, OfferAnnotation) {
			nodes.byName[node.Name], nodes.busy[node.Name] = &daemonNode{wanted: wanted, mayStay: true}, true
			if wanted {
				nodes.desired++
			}
		}
	}
	for pod := range set.s.PodsOf(w) {
		nodes.note(pod)
	}
	m.daemons[w] = nodes
	return nodes
}

// note marks the node of a pod that has changed.
func (nodes *daemonNodes) note(pod *v1.Pod) {
	name := DaemonNode(pod)
	if nodes.byName[name] == nil {
		nodes.byName[name] = new(daemonNode)
	}
	if node := nodes.byName[name]; !slices.Contains(node.pods, pod.Name) {
		node.pods = append(node.pods, pod.Name)
	}
	nodes.busy[name] = true
}

// daemonPods are a DaemonSet's pods on one node.
type daemonPods struct {
	// updated and old are active, or nil.
	updated, old *v1.Pod
	// surplus are further active pods, and those that have finished.
	surplus     []*v1.Pod
	terminating bool
}

func (on daemonPods) active() []state.Object {
	return state.AsObjects(slices.DeleteFunc([]*v1.Pod{on.updated, on.old}, func(pod *v1.Pod) bool { return pod == nil }))
}

func (nodes *daemonNodes) podsOn(s *state.State, node string) (on daemonPods) {
	for _, name := range slices.Sorted(slices.Values(nodes.byName[node].pods)) {
		pod := s.Pod(nodes.set.Namespace, name)
		if pod == nil {
			continue
		}
		slot := &on.old
		if nodes.set.isUpdated(pod, nodes.marks) {
			slot = &on.updated
		}
		switch {
		case podstate.Terminating(pod):
			on.terminating = true
		case podstate.Finished(pod) || *slot != nil:
			on.surplus = append(on.surplus, pod)
		default:
			*slot = pod
		}
	}
	return on
}

func (nodes *daemonNodes) queue(name string) {
	if node := nodes.byName[name]; !node.queued {
		node.queued, nodes.outdated = true, append(nodes.outdated, name)
	}
}

// nextOutdated takes from the queue a node that has just an old pod, which is available.
func (nodes *daemonNodes) nextOutdated(s *state.State) (node string, old *v1.Pod) {
	for len(nodes.outdated) > 0 {
		node, nodes.outdated = nodes.outdated[0], nodes.outdated[1:]
		nodes.byName[node].queued = false
		if on := nodes.podsOn(s, node); on.updated == nil && !isUnavailable(on.old) {
			return node, on.old
		}
	}
	return "", nil
}

// newPod gives the pod its node's name, with a number if the node has had a pod of that name.
func (nodes *daemonNodes) newPod(s *state.State, node string) *v1.Pod {
	pod := daemonFor(nodes.prototype, nodes.set.Name, node)
	if s.Pod(pod.Namespace, pod.Name) != nil || slices.Contains(nodes.byName[node].pods, pod.Name) {
		pod.Name, pod.GenerateName = "", pod.Name+"-new-"
	}
	return pod
}
