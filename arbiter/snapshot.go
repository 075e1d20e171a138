package arbiter

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes []*v1.Node
	// Pods matter to node.cpuReq, node.memReq and [Options.EstimateNewPods].
	Pods []*v1.Pod

	Scores     []*Score
	Schedulers []*Scheduler
	Indicants  []*ObservabilityIndicant
	// Metrics can be used with Indicants or without them, and are keyed by node.
	Metrics []*NodeMetrics
}

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	nodes     nodeIndex
	pods      podIndex
	indicants indicantIndex
	scripts   scriptIndex
}

// NewSnapshot indexes the objects. It compiles no script: a [Score] is compiled
// once, when it first runs, so one that is never chosen can do no harm.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for node := range object.NonNil(objects.Nodes) {
		next.nodes.put(b, node)
	}
	for pod := range object.NonNil(objects.Pods) {
		next.putPod(b, pod, pod.Spec.NodeName)
	}
	next.indicants.put(b, objects, func(node string) { next.nodes.touch(b, node) })
	next.scripts.put(b, objects)
	return &next
}

// Without returns a snapshot without the objects of these namespaces and
// names. The pods and metrics of a removed node stay, and count again if it
// returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for node := range object.NonNil(objects.Nodes) {
		next.nodes.Delete(b, node.Name)
	}
	for pod := range object.NonNil(objects.Pods) {
		next.deletePod(b, next.pods.Find(object.Key(pod)))
	}
	next.indicants.delete(b, objects, func(node string) { next.nodes.touch(b, node) })
	next.scripts.delete(b, objects)
	return &next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says. Its metrics stay.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	next, b := *s, new(immutable.Batch)
	next.nodes.put(b, node)
	for _, entry := range s.pods.Leaving(node.Name, pods) {
		next.deletePod(b, entry)
	}
	for pod := range object.NonNil(pods) {
		next.putPod(b, pod, node.Name)
	}
	return &next
}

func (s *Snapshot) putPod(b *immutable.Batch, pod *v1.Pod, node string) {
	old := s.pods.Find(object.Key(pod))
	changed := s.pods.put(b, pod, node)
	if !changed {
		return
	}
	s.nodes.touch(b, node)
	if old != nil {
		s.nodes.touch(b, old.Node)
	}
}

func (s *Snapshot) deletePod(b *immutable.Batch, entry *podindex.Entry) {
	if entry != nil {
		s.pods.Delete(b, entry)
		s.nodes.touch(b, entry.Node)
	}
}
