package priorities

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/placement"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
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
	spdkNodes immutable.Map[string, bool]

	volumeSnapshots immutable.Map[types.NamespacedName, VolumeSnapshotSpec]
	// readOnly tells whether each VolumeSnapshotClass makes read-only snapshots.
	readOnly immutable.Map[string, bool]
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
	for report := range object.NonNil(objects.NodeLocalStorages) {
		next.ledger.PutReport(b, report.Name, report.reports())
		if report.Spec.SPDKConfig.DeviceType != "" {
			next.spdkNodes.Set(b, report.Name, true)
		} else {
			next.spdkNodes.Delete(b, report.Name)
		}
	}
	for pod := range object.NonNil(objects.Pods) {
		next.putPod(b, pod, pod.Spec.NodeName)
	}
	for snapshot := range object.NonNil(objects.VolumeSnapshots) {
		next.volumeSnapshots.Set(b, object.Key(snapshot), snapshot.Spec)
	}
	for class := range object.NonNil(objects.VolumeSnapshotClasses) {
		next.readOnly.Set(b, class.Name, class.Parameters[readOnlyKey] == "true")
	}
	next.ledger.Put(b, objects.common(), useOf)
	return &next
}

// Without returns a snapshot without the objects of these namespaces and names.
// What refers to a removed object stays, and counts again if that returns.
func (s *Snapshot) Without(objects Objects) *Snapshot {
	next, b := *s, new(immutable.Batch)
	for report := range object.NonNil(objects.NodeLocalStorages) {
		next.ledger.DeleteReport(b, report.Name)
		next.spdkNodes.Delete(b, report.Name)
	}
	for pod := range object.NonNil(objects.Pods) {
		next.ledger.DeletePod(b, object.Key(pod))
	}
	for snapshot := range object.NonNil(objects.VolumeSnapshots) {
		next.volumeSnapshots.Delete(b, object.Key(snapshot))
	}
	for class := range object.NonNil(objects.VolumeSnapshotClasses) {
		next.readOnly.Delete(b, class.Name)
	}
	next.ledger.Delete(b, objects.common())
	return &next
}

// WithNode returns a snapshot in which the node is added or replaced and holds
// exactly these pods, whatever their spec.nodeName says.
func (s *Snapshot) WithNode(node *v1.Node, pods []*v1.Pod) *Snapshot {
	if node == nil {
		return s
	}
	next, b := *s, new(immutable.Batch)
	next.ledger.DeletePodsOn(b, node.Name)
	for pod := range object.NonNil(pods) {
		next.putPod(b, pod, node.Name)
	}
	next.ledger.Put(b, placement.Objects{Nodes: []*v1.Node{node}}, useOf)
	return &next
}

// SpentReservations returns the reservations that hold nothing any more: all their
// claims are bound and the volumes are in the snapshot, and if they have inline
// volumes, so is the pod, on a node. Pass them to [Snapshot.Without]: one that is
// kept holds space again when its claim or pod goes.
func (s *Snapshot) SpentReservations() []*Reservation { return s.ledger.Spent() }

func (s *Snapshot) putPod(b *immutable.Batch, pod *v1.Pod, node string) {
	var inline []Volume
	for volume := range inlineVolumes(pod) {
		if v, err := parseInline(volume); err == nil {
			inline = append(inline, v)
		}
	}
	switch {
	case node == "" || len(inline) == 0:
		s.ledger.DeletePod(b, object.Key(pod))
	case podstate.Finished(pod):
		s.ledger.PutPod(b, object.Key(pod), node, nil)
	default:
		s.ledger.PutPod(b, object.Key(pod), node, inline)
	}
}
