// Package localstorage finds the nodes that can hold all of a pod's local volumes
// together, and never promises the same space twice.
//
// It reads Carina's reports (LVM groups, raw disks, bcache) and, for any other
// CSI driver, CSIStorageCapacity objects. What differs between drivers is one row of
// a table: see [Driver].
//
//	snap := localstorage.NewSnapshot(objects)
//	eval, err := snap.Evaluate(pod, localstorage.Options{Now: now})
//	fits := eval.Feasible()
//	reservation, err := eval.Reserve(fits[0])
//	snap = snap.With(localstorage.Objects{Reservations: []*localstorage.Reservation{reservation}})
//
// Snapshots and evaluations never change, and are safe for concurrent use.
//
// # Space in flight
//
// A driver's report lags behind the scheduler's decisions. A claim's space is counted
// by the first of these that it has, except when its own pod is evaluated:
//
//  1. a [Reservation], until the claim is bound and its volume is in the snapshot;
//  2. the annotation volume.kubernetes.io/selected-node, for the same time;
//  3. a volume younger than [Options.GracePeriod], unless its pool's report is
//     known to show it.
//
// The last two come from the cluster's own objects, so they survive a restart.
//
// # Which pool is charged
//
// A reservation is charged to the pool that the driver is expected to take. Annotated
// claims are placed by the driver's rule, in order of namespace and name; one that no
// pool holds is charged to the largest. A young volume is charged to its own pool or,
// if that is unknown, to every pool that might hold it. If a reservation or a
// LogicVolume names the pool of one of the pod's own claims, the claim stays in that
// pool.
//
// A volume without a creation time is never young. With no [Options.Now] and no volume
// at all in the snapshot, an annotation is charged only until its claim is bound. The
// time of a report is Carina's status.syncTime, or that of the managedFields entry that
// owns a CSIStorageCapacity's capacity.
//
// # Carina's volumes
//
// Each volume is rounded up to whole GiB, at least 1, and its cache is rounded down. A
// class is invalid if it names no group, or if its cache ratio is malformed or gives
// less than 1 GiB. An LVM group must hold the sum of its volumes.
//
// In a raw group, exclusive volumes are placed first and then the rest, largest first.
// A node fits if each volume finds a disk when it takes the smallest that holds it. An
// exclusive volume needs a disk that no LogicVolume names, and leaves no room there for
// others. Under [Spreadout] the driver takes the disk with the most room instead, so
// space in flight is charged to that one.
//
// # Other drivers' volumes
//
// Each CSIStorageCapacity of a claim's class whose nodeTopology selects the node is a
// pool. One that selects several nodes is shared by them.
//
//   - A volume that is alone in its pool gets VolumeBinding's verdict: it must fit
//     maximumVolumeSize if that is set, or else capacity.
//   - Otherwise the pool's volumes, with those in flight, must also fit its capacity
//     together, if it has one. They go largest first, each to the smallest pool that
//     holds it.
//   - A volume that is checked alone (see [Driver.OneAtATimeIf]) is not charged to
//     other classes either.
//   - A claim needs no space on a node where an Available volume matches its size,
//     modes and selector, unless it has selected a node already. [Evaluation.Reserve]
//     holds that volume, so that the next claim is checked without it.
package localstorage
