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
// # Space in flight
//
// A driver's report lags behind the scheduler's decisions. Each claim is charged
// for the first of these that it has, and never against its own demand:
//
//  1. a [Reservation], until the claim is bound and its volume is in the snapshot;
//  2. the annotation volume.kubernetes.io/selected-node, for as long;
//  3. a volume younger than [Options.GracePeriod], unless its pool's report is
//     known to show it.
//
// The last two come from the cluster's own objects, so they survive a restart.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
package localstorage
