package parity

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// drawUpdate removes some of the objects, and brings in some of another
// scenario's. Scenarios use the same names, so many of those are replacements.
func drawUpdate(t *rapid.T, snap *cluster.Snapshot, o *cluster.Objects, other cluster.Objects) *cluster.Snapshot {
	var gone, come cluster.Objects
	gone.Nodes, come.Nodes = drawChanges(t, &o.Nodes, other.Nodes)
	gone.Pods, come.Pods = drawChanges(t, &o.Pods, other.Pods)
	gone.Services, come.Services = drawChanges(t, &o.Services, other.Services)
	gone.ReplicaSets, come.ReplicaSets = drawChanges(t, &o.ReplicaSets, other.ReplicaSets)
	gone.PersistentVolumeClaims, come.PersistentVolumeClaims = drawChanges(t, &o.PersistentVolumeClaims, other.PersistentVolumeClaims)
	gone.PersistentVolumes, come.PersistentVolumes = drawChanges(t, &o.PersistentVolumes, other.PersistentVolumes)
	gone.StorageClasses, come.StorageClasses = drawChanges(t, &o.StorageClasses, other.StorageClasses)
	gone.CSIDrivers, come.CSIDrivers = drawChanges(t, &o.CSIDrivers, other.CSIDrivers)
	gone.CSINodes, come.CSINodes = drawChanges(t, &o.CSINodes, other.CSINodes)
	gone.VolumeAttachments, come.VolumeAttachments = drawChanges(t, &o.VolumeAttachments, other.VolumeAttachments)
	// A namespace outlasts its pods.
	if rarely(t, "relabel the namespaces") {
		o.Namespaces, come.Namespaces = other.Namespaces, other.Namespaces
	}
	// These change all at once. If two covered one node, kube-scheduler would score
	// it by whichever came first in a map.
	if rarely(t, "new capacities") {
		gone.CSIStorageCapacities, come.CSIStorageCapacities = o.CSIStorageCapacities, other.CSIStorageCapacities
		o.CSIStorageCapacities = other.CSIStorageCapacities
	}
	return snap.Without(gone).With(come)
}

// drawChanges changes the list, and returns what it removed and then put in. It
// never empties one: the library takes a kind of which there is no object as left
// out of the input, and says that it did not check it.
func drawChanges[T metav1.Object](t *rapid.T, list *[]T, others []T) (gone, come []T) {
	remove := func(o T) {
		*list = slices.DeleteFunc(slices.Clone(*list), func(held T) bool {
			return held.GetNamespace() == o.GetNamespace() && held.GetName() == o.GetName()
		})
	}
	if len(*list) > 1 && rarely(t, "remove") {
		gone = append(gone, pick(t, "gone", *list...))
		remove(gone[0])
	}
	for _, o := range others {
		if rarely(t, "put") {
			remove(o)
			*list, come = append(*list, o), append(come, o)
		}
	}
	return gone, come
}
