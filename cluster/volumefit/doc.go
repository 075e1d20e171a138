// Package volumefit says on which nodes a pod can have its volumes. It is these
// plugins of kube-scheduler v1.37:
//
//   - VolumeRestrictions: disks and ReadWriteOncePod claims that another pod holds;
//   - NodeVolumeLimits: how many volumes a CSI driver can attach to a node;
//   - VolumeBinding: where bound volumes are, and where the other claims can be
//     matched to an Available volume or provisioned. It also scores;
//   - VolumeZone: the zone labels of bound volumes.
//
// Like kube-scheduler, it checks each claim against a driver's capacity on its
// own. Package localstorage adds up a pod's claims and those in flight. Package
// cluster runs both together with the other plugins.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
//
// # Claims
//
// A claim is bound if it names a volume, and has the annotation
// pv.kubernetes.io/bind-completed or the phase Bound. An unbound claim must wait for a
// node. It gives [ErrClaimNotReady] if it names a volume, has no class, or its class is
// missing or binds immediately.
//
// A node that cannot reach a bound volume gets [ReasonVolumeAffinity]. A bound volume
// that is missing is an error, or for an ephemeral claim [ReasonVolumeMissing].
//
// The unbound claims choose volumes in order of size, smallest first. A claim for which
// a suitable volume is reserved by claimRef takes no other. Any other claim takes the
// smallest volume left that:
//
//   - is Available, is not being deleted, has no claimRef, and can be reached from the
//     node;
//   - has the claim's class, volumeMode and VolumeAttributesClass, all its access
//     modes, and at least its size;
//   - matches the claim's selector.
//
// A claim without a match needs a class with a provisioner whose allowedTopologies
// admit the node, and must not have selected another node. Otherwise the reason is
// [ReasonNoVolume]. If the CSIDriver sets storageCapacity, a CSIStorageCapacity of the
// class must cover the node and hold the claim, by its maximumVolumeSize or else its
// capacity. Otherwise the reason is [ReasonNoSpace].
//
// # Conflicts, limits and zones
//
// A pod counts from when it is on a node until it has finished. Two pods on a node
// cannot have the same inline EBS volume, nor the same GCE, iSCSI or RBD disk if either
// writes.
//
// The volumes that count against a node's limit are the distinct ones of its pods and
// its VolumeAttachments. A claim without a volume counts as one, for its class's
// provisioner. In-tree EBS, GCE, Azure Disk, Cinder and Portworx volumes count for
// their CSI drivers. [ReasonNoDriver] is given only if the CSIDriver sets
// preventPodSchedulingIfMissing.
//
// A volume's label may list several zones, as in a__b. A node with no zone or region
// label at all passes VolumeZone.
//
// # Score
//
// For each class of the pod's unbound claims, the utilization is their requests as a
// percentage of the matched volumes' sizes. If no claim is matched on the node, it is a
// percentage of the reported capacity. The score is the mean, over the classes, of
// [Options.Shape] at that utilization. By default that is 100 − utilization.
package volumefit
