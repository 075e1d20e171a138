package pdb

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// A podIndex finds pods by name, by label and by node. It holds pods in every
// phase, as a budget's status counts them all.
type podIndex struct {
	namespaces immutable.Map[string, namespacePods]
	byNode     immutable.Groups[string, types.NamespacedName]
}

type namespacePods struct {
	byName  immutable.Map[string, placedPod]
	byLabel selector.Labelled
}

// A placedPod is a pod and its node. The zero placedPod stands for no pod.
type placedPod struct {
	*v1.Pod
	node string
}

func (x *podIndex) get(key types.NamespacedName) placedPod {
	return x.namespaces.At(key.Namespace).byName.At(key.Name)
}

// replace puts pod in the place of old. Either may be the zero placedPod.
func (x *podIndex) replace(b *immutable.Batch, key types.NamespacedName, old, pod placedPod) {
	if old.node != pod.node {
		if old.node != "" {
			x.byNode.Remove(b, old.node, key)
		}
		if pod.node != "" {
			x.byNode.Add(b, pod.node, key)
		}
	}
	ns := x.namespaces.Slot(b, key.Namespace)
	if !maps.Equal(old.labels(), pod.labels()) {
		ns.byLabel.Relabel(b, key.Name, old.labels(), pod.labels())
	}
	if pod.Pod != nil {
		ns.byName.Set(b, key.Name, pod)
	} else if ns.byName.Delete(b, key.Name); ns.byName.Len() == 0 {
		x.namespaces.Delete(b, key.Namespace)
	}
}

func (p placedPod) labels() map[string]string {
	if p.Pod == nil {
		return nil
	}
	return p.Labels
}

// leaving returns the node's pods that are not among those staying.
func (x *podIndex) leaving(node string, staying []*v1.Pod) []types.NamespacedName {
	stays := make(map[types.NamespacedName]bool, len(staying))
	for pod := range object.NonNil(staying) {
		stays[object.Key(pod)] = true
	}
	var keys []types.NamespacedName
	for key := range x.byNode.Members(node) {
		if !stays[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// selected yields the namespace's pods that match, in no particular order.
func (x *podIndex) selected(namespace string, sel selector.Selector) iter.Seq[*v1.Pod] {
	ns := x.namespaces.At(namespace)
	return func(yield func(*v1.Pod) bool) {
		for name := range ns.byLabel.Shortlist(sel, ns.byName.Keys()) {
			if pod := ns.byName.At(name); sel.Matches(pod.Labels) && !yield(pod.Pod) {
				return
			}
		}
	}
}
