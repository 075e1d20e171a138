package topologyspread

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A podIndex holds the pods that can count, by namespace and label and by node.
type podIndex struct {
	namespaces immutable.Map[string, namespacePods]
	byNode     immutable.Groups[string, *placedPod]
}

// A placedPod is all that spreading needs to know of a pod.
type placedPod struct {
	node            string
	labels          map[string]string
	namespace, name string
}

type namespacePods struct {
	byName  immutable.Map[string, *placedPod]
	byLabel immutable.Map[string, labelPods]
	perNode immutable.Map[string, int32]
}

// labelPods are the pods that have one label key.
type labelPods struct {
	byValue immutable.Groups[string, *placedPod]
	total   int
}

func canCount(pod *v1.Pod) bool {
	return !podstate.Terminating(pod) && !podstate.Finished(pod)
}

// find returns the entry of the pod's namespace and name, or nil.
func (x *podIndex) find(pod *v1.Pod) *placedPod {
	return x.namespaces.At(pod.Namespace).byName.At(pod.Name)
}

// put records the pod as being on node, or forgets it if it cannot count.
func (x *podIndex) put(b *immutable.Batch, pod *v1.Pod, node string) {
	old := x.find(pod)
	if old.standsFor(pod, node) {
		return
	}
	if old != nil {
		x.remove(b, old)
	}
	if node != "" && canCount(pod) {
		x.add(b, &placedPod{node: node, labels: pod.Labels, namespace: pod.Namespace, name: pod.Name})
	}
}

func (p *placedPod) standsFor(pod *v1.Pod, node string) bool {
	return p != nil && p.node == node && canCount(pod) && maps.Equal(p.labels, pod.Labels)
}

func (x *podIndex) delete(b *immutable.Batch, pod *v1.Pod) {
	if old := x.find(pod); old != nil {
		x.remove(b, old)
	}
}

// replaceNode writes only what differs, since schedulers hand over a whole
// node for each pod that they place.
func (x *podIndex) replaceNode(b *immutable.Batch, node string, pods []*v1.Pod) {
	unlisted := make(map[types.NamespacedName]*placedPod, x.byNode.Count(node))
	for old := range x.byNode.Members(node) {
		unlisted[types.NamespacedName{Namespace: old.namespace, Name: old.name}] = old
	}
	for pod := range object.NonNil(pods) {
		if !unlisted[object.Key(pod)].standsFor(pod, node) {
			x.put(b, pod, node)
		}
		delete(unlisted, object.Key(pod))
	}
	for _, old := range unlisted {
		x.remove(b, old)
	}
}

func (x *podIndex) add(b *immutable.Batch, pod *placedPod) {
	x.byNode.Add(b, pod.node, pod)
	ns := x.namespaces.Slot(b, pod.namespace)
	ns.byName.Set(b, pod.name, pod)
	*ns.perNode.Slot(b, pod.node)++
	for key, value := range pod.labels {
		label := ns.byLabel.Slot(b, key)
		label.byValue.Add(b, value, pod)
		label.total++
	}
}

// remove undoes add, and leaves no empty entry behind.
func (x *podIndex) remove(b *immutable.Batch, pod *placedPod) {
	x.byNode.Remove(b, pod.node, pod)
	ns := x.namespaces.Slot(b, pod.namespace)
	if ns.byName.Len() == 1 {
		x.namespaces.Delete(b, pod.namespace)
		return
	}
	ns.byName.Delete(b, pod.name)
	onNode := ns.perNode.Slot(b, pod.node)
	if *onNode--; *onNode == 0 {
		ns.perNode.Delete(b, pod.node)
	}
	for key, value := range pod.labels {
		label := ns.byLabel.Slot(b, key)
		label.byValue.Remove(b, value, pod)
		if label.total--; label.total == 0 {
			ns.byLabel.Delete(b, key)
		}
	}
}
