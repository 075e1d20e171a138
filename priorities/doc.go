// Package priorities checks fit and scores nodes for pods that use open-local
// volumes, and never promises the same space twice.
//
// The filter places all of a pod's volumes together, on volume groups, mount
// points and devices. The score adds up a list of [PrioritizeFunc] values: by
// default open-local's own [CapacityMatch], [CountMatch] and [NodeAntiAffinity].
//
//	snap := priorities.NewSnapshot(objects)
//	eval, err := snap.Evaluate(pod, priorities.Options{})
//	fits := eval.Feasible()
//	reservation, err := eval.Reserve(fits[0])
//	snap = snap.With(priorities.Objects{Reservations: []*priorities.Reservation{reservation}})
//
// Snapshots and evaluations never change, and are safe for concurrent use.
//
// # Space in flight
//
// A node's report gives its whole capacity, from which existing volumes are subtracted
// here. Until a claim's volume is in the snapshot, its space is counted by its
// [Reservation] or else by its annotation volume.kubernetes.io/selected-node, which
// survives a restart. That charge is left out when the claim's own pod is evaluated.
//
// # Pools
//
// A volume group offers its allocatable size, and a device or mount point its total.
// Read-only ones are left out, and so are mount points that are not ext3, ext4 or xfs.
//
// A PersistentVolume in any phase takes space, unless it is a read-only snapshot. Its
// node is the one whose name or kubernetes.io/hostname label its affinity asks for. Its
// pool comes from the annotation csi.aliyun.com/pv-allocated, or else from its
// attributes. An inline volume takes space until its pod has finished.
//
// # What a pod needs
//
// A pod needs space for its inline volumes, and once for each unbound claim of
// open-local's classes, including generic ephemeral ones. An inline volume must have a
// vgName, and its size must be positive, or left out for 1Gi. A claim's size is its
// request, or else its limit. A mediaType must be ssd or hdd. LVM claims without a
// vgName are placed in the pod's order, and of two equal groups the first by name is
// taken.
//
// A claim that is restored from a read-only VolumeSnapshot takes no space, but ties the
// pod to the node of the snapshot's source claim, which must exist. A claim also ties
// the pod to a node if it has selected that node, or another pod has reserved it there.
// A bound claim does not: that is left to its volume's node affinity.
//
// Annotated claims that name no group are charged after those that do, in order of
// namespace and name. The driver may choose another pool for them. If another pod has
// reserved a pool for one of this pod's claims, or the claim's volume is made but not
// yet bound, the claim stays in that pool.
package priorities
