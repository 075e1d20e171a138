package cluster

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A Snapshot is an immutable index of a cluster. The zero Snapshot is empty.
type Snapshot struct {
	index          core.Index
	store          store
	carinaConfig   *localstorage.Config
	storageDrivers map[string]localstorage.Driver
	// nominees are the waiting pods for which a node has been nominated.
	nominees immutable.Map[types.NamespacedName, *v1.Pod]

	// These hold no nodes or pods. Each is put over index to evaluate a pod.
	nodeFit        nodefit.Snapshot
	podAffinity    podaffinity.Snapshot
	volumeFit      volumefit.Snapshot
	topologySpread topologyspread.Snapshot
	budgets        budgetIndex

	// These are nil while their drivers report nothing.
	localStorage *localstorage.Snapshot
	priorities   *priorities.Snapshot

	joined []joinedPolicy
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of
// the same namespace and name. It shares the rest with s, so its cost follows
// the size of the change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	next.index = *s.index.With(core.AllParts, objects.Nodes, objects.Pods)
	for pod := range object.NonNil(objects.Pods) {
		if pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != "" && !podstate.Finished(pod) {
			next.nominees.Set(b, object.Key(pod), pod)
		} else {
			next.nominees.Delete(b, object.Key(pod))
		}
	}
	if next.store.put(b, &objects) {
		next.nodeFit = *s.nodeFit.With(objects.forNodeFit())
		next.podAffinity = *s.podAffinity.With(objects.forPodAffinity())
		next.volumeFit = *s.volumeFit.With(objects.forVolumeFit())
		next.topologySpread = *s.topologySpread.With(objects.forTopologySpread())
		next.budgets.put(b, objects.Budgets)
	}
	if objects.CarinaConfig != nil {
		next.carinaConfig = objects.CarinaConfig
	}
	if len(objects.StorageDrivers) > 0 {
		next.storageDrivers = withDefaults(maps.Clone(objects.StorageDrivers), s.storageDrivers)
	}
	next.addToStorage(&objects)
	next.updateJoined(&objects, new(Objects))
	return &next
}

// Without returns a snapshot without the objects of these namespaces and names.
// One that has a UID removes only the object with that UID, so a late deletion
// does not take away a successor. The pods of a removed node stay, and count again
// if it returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	objects.Nodes = held(objects.Nodes, func(node *v1.Node) *v1.Node { return s.Node(node.Name) })
	objects.Pods = held(objects.Pods, func(pod *v1.Pod) *v1.Pod { return s.Pod(pod.Namespace, pod.Name) })
	next.index = *s.index.Without(core.AllParts, objects.Nodes, objects.Pods)
	for _, pod := range objects.Pods {
		next.nominees.Delete(b, object.Key(pod))
	}
	if next.store.take(b, &objects) {
		next.nodeFit = *s.nodeFit.Without(objects.forNodeFit())
		next.podAffinity = *s.podAffinity.Without(objects.forPodAffinity())
		next.volumeFit = *s.volumeFit.Without(objects.forVolumeFit())
		next.topologySpread = *s.topologySpread.Without(objects.forTopologySpread())
		next.budgets.remove(b, objects.Budgets)
	}
	if objects.CarinaConfig != nil {
		objects.CarinaConfig, next.carinaConfig = s.carinaConfig, nil
	}
	if len(objects.StorageDrivers) > 0 {
		next.storageDrivers = withoutKeys(s.storageDrivers, objects.StorageDrivers)
	}
	next.removeFromStorage(&objects)
	next.updateJoined(new(Objects), &objects)
	return &next
}

// held returns, once each, the snapshot's own objects that a removal names.
func held[T any, P interface {
	*T
	metav1.Object
}](named []*T, find func(*T) *T) (found []*T) {
	seen := map[*T]bool{nil: true}
	for o := range object.NonNil(named) {
		if own := find(o); !seen[own] && sameIncarnation(P(o), P(own)) {
			found, seen[own] = append(found, own), true
		}
	}
	return found
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods. For a pod whose spec.nodeName says otherwise, it holds a
// copy that names the node.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	listed := make(map[types.NamespacedName]*v1.Pod, len(pods))
	for pod := range object.NonNil(pods) {
		listed[object.Key(pod)] = boundTo(pod, node.Name)
	}
	var leaving []*v1.Pod
	for entry, pod := range s.index.Pods.On(node.Name) {
		switch listed[entry.NamespacedName] {
		case nil:
			leaving = append(leaving, pod)
		case pod:
			delete(listed, entry.NamespacedName)
		}
	}
	if len(leaving) > 0 {
		slices.SortFunc(leaving, compareObjects)
		s = s.Without(Objects{Pods: leaving})
	}
	return s.With(Objects{Nodes: []*v1.Node{node}, Pods: slices.SortedFunc(maps.Values(listed), compareObjects)})
}

// boundTo returns the pod, or a shallow copy of it, with this spec.nodeName.
func boundTo(pod *v1.Pod, node string) *v1.Pod {
	if pod.Spec.NodeName == node {
		return pod
	}
	bound := *pod
	bound.Spec.NodeName = node
	return &bound
}
