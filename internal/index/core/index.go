// Package core is the index of nodes and pods under the policies that place a
// pod. A policy used alone keeps an index of its own. In a cluster all of them
// read one, so each pod is filed once and a node has the same row for all.
package core

import (
	"cmp"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Parts says which of an index's optional parts are kept. The first update of an
// empty index decides that for all the indexes that come from it.
type Parts uint8

// The parts.
const (
	PodLabels Parts = 1 << iota
	Usage
	Terms
	Mounts

	AllParts = PodLabels | Usage | Terms | Mounts
)

// An Index never changes. The zero Index is empty.
type Index struct {
	parts Parts
	Nodes nodeset.Table
	// Pods holds every pod. The rest count only those that are placed on a node
	// of the table.
	Pods   podindex.Index[*v1.Pod]
	Usage  usage.Index
	Terms  affinity.Index
	Mounts MountIndex
}

// With returns an index in which the nodes and pods are added or replaced.
func (x *Index) With(parts Parts, nodes []*v1.Node, pods []*v1.Pod) *Index {
	if len(nodes)+len(pods) == 0 {
		return x
	}
	u := x.update(parts)
	u.Nodes.Put(u.batch, nodes, u.nodeChanged)
	for pod := range object.NonNil(pods) {
		u.putPod(pod, pod.Spec.NodeName)
	}
	return u.Index
}

// Without returns an index without the nodes and pods of these names. The pods
// of a removed node stay, and count again if it returns.
func (x *Index) Without(parts Parts, nodes []*v1.Node, pods []*v1.Pod) *Index {
	if len(nodes)+len(pods) == 0 {
		return x
	}
	u := x.update(parts)
	u.Nodes.Delete(u.batch, nodes, u.nodeChanged)
	for pod := range object.NonNil(pods) {
		u.deletePod(u.Pods.Find(object.Key(pod)))
	}
	return u.Index
}

// WithNode returns an index in which the node is added or replaced and holds
// exactly these pods. It writes only what differs, since schedulers hand over a
// whole node for each pod that they place.
func (x *Index) WithNode(parts Parts, node *v1.Node, pods []*v1.Pod) *Index {
	if node == nil {
		return x
	}
	u := x.update(parts)
	u.Nodes.Put(u.batch, []*v1.Node{node}, u.nodeChanged)
	unlisted := make(map[*v1.Pod]*podindex.Entry, len(pods))
	for entry, pod := range x.Pods.On(node.Name) {
		unlisted[pod] = entry
	}
	var changed []*v1.Pod
	for pod := range object.NonNil(pods) {
		if unlisted[pod] == nil {
			changed = append(changed, pod)
		}
		delete(unlisted, pod)
	}
	for _, entry := range unlisted {
		u.deletePod(entry)
	}
	if u.repeatsAName(changed, node.Name) {
		changed = pods // so that the last of a name wins
	}
	for pod := range object.NonNil(changed) {
		u.putPod(pod, node.Name)
	}
	return u.Index
}

// An update is an index that is being written.
type update struct {
	*Index
	batch *immutable.Batch
}

func (x *Index) update(parts Parts) update {
	next := *x
	next.parts = cmp.Or(x.parts, parts)
	return update{&next, new(immutable.Batch)}
}

// repeatsAName reports whether one of the pods has the name of one that stays on the node.
func (u update) repeatsAName(pods []*v1.Pod, node string) bool {
	return slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
		held := u.Pods.Find(object.Key(pod))
		return held != nil && held.Node == node
	})
}

func (u update) nodeChanged(row int32, old, node *v1.Node) {
	if u.parts&Usage != 0 {
		u.Usage.ReplaceNode(u.batch, row, old, node)
	}
	switch {
	case old == nil:
		u.countPodsOn(node.Name, +1)
	case node == nil:
		u.countPodsOn(old.Name, -1)
	}
}

func (u update) countPodsOn(node string, sign int32) {
	for entry, pod := range u.Pods.On(node) {
		u.countPod(u.parts, entry, pod, sign)
		if sign > 0 {
			u.setSpot(entry, u.spotOf(entry, pod))
		} else {
			u.setSpot(entry, podindex.Nowhere())
		}
	}
}

func (u update) putPod(pod *v1.Pod, node string) {
	filed := podindex.EntryOf(pod, node)
	if u.parts&PodLabels == 0 {
		filed.Labels = nil
	}
	oldEntry := u.Pods.Find(filed.NamespacedName)
	old := u.Pods.Value(oldEntry)
	entry, parts := u.Pods.Put(u.batch, filed, pod), u.parts
	if entry == oldEntry {
		parts = partsThatDiffer(parts, old, pod)
	}
	u.countPod(parts, oldEntry, old, -1)
	u.countPod(parts, entry, pod, +1)
	u.setSpot(entry, u.spotOf(entry, pod))
}

// partsThatDiffer returns those of the parts in which two versions of a pod may count
// differently, given that their labels are equal. A new status mostly leaves none.
func partsThatDiffer(parts Parts, old, pod *v1.Pod) Parts {
	if parts&Usage != 0 && usage.Same(old, pod) {
		parts &^= Usage
	}
	if parts&Terms != 0 && object.IsManifest(old) == object.IsManifest(pod) && reflect.DeepEqual(old.Spec.Affinity, pod.Spec.Affinity) {
		parts &^= Terms
	}
	if parts&Mounts != 0 && reflect.DeepEqual(&old.Spec.Volumes, &pod.Spec.Volumes) {
		parts &^= Mounts
	}
	return parts
}

func (u update) setSpot(entry *podindex.Entry, spot podindex.Spot) {
	if u.parts&PodLabels != 0 {
		u.Pods.SetSpot(u.batch, entry, spot)
	}
}

func (u update) deletePod(entry *podindex.Entry) {
	u.countPod(u.parts, entry, u.Pods.Value(entry), -1)
	u.Pods.Delete(u.batch, entry)
}

// countPod adds a pod to these parts, or for sign -1 takes it out. The entry may be nil.
func (u update) countPod(parts Parts, entry *podindex.Entry, pod *v1.Pod, sign int32) {
	row := u.RowOf(entry)
	if row == nodeset.None {
		return
	}
	if parts&Usage != 0 {
		u.Usage.CountPod(u.batch, row, pod, sign)
	}
	if parts&Terms != 0 {
		u.Terms.CountPod(u.batch, affinity.Owner{Entry: entry, Row: row}, pod, sign)
	}
	if parts&Mounts != 0 {
		u.Mounts.countPod(u.batch, row, entry, pod, sign)
	}
}

// spotOf takes a pod with its entry, or nil for both.
func (x *Index) spotOf(entry *podindex.Entry, pod *v1.Pod) podindex.Spot {
	if row := x.RowOf(entry); row != nodeset.None {
		return podindex.Spot{Row: row, Terminating: podstate.Terminating(pod)}
	}
	return podindex.Nowhere()
}

// RowOf returns the row in which a pod takes up room, or None. The entry may be nil.
func (x *Index) RowOf(entry *podindex.Entry) int32 {
	if !entry.Placed() {
		return nodeset.None
	}
	return x.Nodes.Row(entry.Node)
}
