package priorities

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// Objects is what a snapshot is made of. The objects are neither copied nor
// changed, and the caller must not change them afterwards. Nil entries are
// skipped, and of two with one namespace and name the last wins.
type Objects struct {
	Nodes                  []*v1.Node
	PersistentVolumeClaims []*v1.PersistentVolumeClaim
	PersistentVolumes      []*v1.PersistentVolume
	StorageClasses         []*storagev1.StorageClass
	// Reservations are keyed by pod: With holds them, and Without releases them.
	Reservations []*Reservation

	NodeLocalStorages []*NodeLocalStorage
	// Pods matter only for their inline volumes.
	Pods []*v1.Pod

	// These matter only to claims that are restored from a snapshot.
	VolumeSnapshots       []*VolumeSnapshot
	VolumeSnapshotClasses []*VolumeSnapshotClass
}

func (o Objects) common() placement.Objects {
	return placement.Objects{Nodes: o.Nodes, Claims: o.PersistentVolumeClaims, Volumes: o.PersistentVolumes, Classes: o.StorageClasses, Reservations: o.Reservations}
}

// A Snapshot is an immutable index of a cluster's storage. The zero Snapshot is
// empty.
type Snapshot struct {
	ledger    placement.Ledger
	hostnames hostnames
	spdkNodes immutable.Map[string, bool]

	volumeSnapshots immutable.Map[types.NamespacedName, VolumeSnapshotSpec]
	// readOnly tells whether each VolumeSnapshotClass makes read-only snapshots.
	readOnly immutable.Map[string, bool]
}

// NewSnapshot indexes the objects.
func NewSnapshot(objects Objects) *Snapshot {
	return new(Snapshot).With(objects)
}

// With returns a snapshot in which the objects are added, or replace those of the same
// namespace and name. It shares the rest with s, so its cost depends on the size of the
// change.
func (s *Snapshot) With(objects Objects) *Snapshot {
	return s.updated(func(u *update) { u.put(objects) })
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	return s.updated(func(u *update) { u.delete(objects) })
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	return s.updated(func(u *update) {
		u.changes.DeletePodsOn(node.Name)
		for pod := range object.NonNil(pods) {
			u.putPod(pod, node.Name)
		}
		u.put(Objects{Nodes: []*v1.Node{node}})
	})
}

// SpentReservations returns the reservations that hold nothing any more: all their
// claims are bound and the volumes are in the snapshot, and if they have inline
// volumes, so is the pod, on a node. Pass them to [Snapshot.Without]: one that is
// kept holds space again when its claim or pod goes.
func (s *Snapshot) SpentReservations() []*Reservation { return s.ledger.Spent() }

func (s *Snapshot) policy() placement.Policy {
	return placement.Policy{Claim: s.takenByClaim, Volume: s.takenByVolume, Unplaced: awaitsItsPool}
}
