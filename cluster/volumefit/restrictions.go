package volumefit

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

func (e *Evaluation) filterRestrictions(row int32) Reason {
	switch {
	case e.diskUsers.At(row) > 0:
		return ReasonDiskInUse
	case e.claimUsers > 0:
		return ReasonClaimInUse
	default:
		return ReasonFits
	}
}

func (e *Evaluation) restricted() bool { return len(e.disks) > 0 || e.claimUsers > 0 }

// conflicts reports whether two pods on one node cannot have these two volumes.
func conflicts(a, b *v1.Volume) bool {
	switch {
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		return a.GCEPersistentDisk.PDName == b.GCEPersistentDisk.PDName && eitherWrites(a.GCEPersistentDisk.ReadOnly, b.GCEPersistentDisk.ReadOnly)
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && eitherWrites(a.ISCSI.ReadOnly, b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		return sameImage(a.RBD, b.RBD) && eitherWrites(a.RBD.ReadOnly, b.RBD.ReadOnly)
	default:
		return false
	}
}

func eitherWrites(aReadOnly, bReadOnly bool) bool { return !aReadOnly || !bReadOnly }

func sameImage(a, b *v1.RBDVolumeSource) bool {
	const defaultPool = "rbd"
	sameCluster := slices.ContainsFunc(a.CephMonitors, func(monitor string) bool { return slices.Contains(b.CephMonitors, monitor) })
	return sameCluster && cmp.Or(a.RBDPool, defaultPool) == cmp.Or(b.RBDPool, defaultPool) && a.RBDImage == b.RBDImage
}

func (n *needs) listRestrictions(uses []use) {
	for i := range n.pod.Spec.Volumes {
		if volume := &n.pod.Spec.Volumes[i]; core.IsDisk(volume) {
			n.disks = append(n.disks, volume)
		}
	}
	for _, u := range uses {
		exclusive := !u.ephemeral && slices.Contains(u.claim.Spec.AccessModes, v1.ReadWriteOncePod)
		if exclusive && !slices.Contains(n.exclusiveClaims, u.name) {
			n.exclusiveClaims = append(n.exclusiveClaims, u.name)
		}
	}
}

// countUsers counts the snapshot's pods that hold the pod's disks and claims.
func (e *Evaluation) countUsers(b *immutable.Batch) {
	for _, name := range e.exclusiveClaims {
		for _, uses := range e.index.Mounts.Users(types.NamespacedName{Namespace: e.pod.Namespace, Name: name}) {
			e.claimUsers += uses
		}
	}
	if len(e.disks) == 0 {
		return
	}
	for entry := range e.index.Mounts.WithDisks() {
		if e.sharedDisk(e.index.Pods.Value(entry)) != nil {
			*e.diskUsers.Slot(b, e.index.RowOf(entry))++
		}
	}
}

// sharedDisk returns the first of the pod's disks that the other pod holds, or nil.
func (n *needs) sharedDisk(other *v1.Pod) *v1.Volume {
	for _, disk := range n.disks {
		for i := range other.Spec.Volumes {
			if conflicts(disk, &other.Spec.Volumes[i]) {
				return disk
			}
		}
	}
	return nil
}

// exclusiveUses counts the other pod's uses of the pod's ReadWriteOncePod claims.
func (n *needs) exclusiveUses(other *v1.Pod) (uses int32) {
	for i := range other.Spec.Volumes {
		source := other.Spec.Volumes[i].PersistentVolumeClaim
		if source != nil && other.Namespace == n.pod.Namespace && slices.Contains(n.exclusiveClaims, source.ClaimName) {
			uses++
		}
	}
	return uses
}
