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
package volumefit
