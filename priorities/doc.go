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
// # Space in flight
//
// A node's report gives its whole capacity, from which existing volumes are
// subtracted here. Until a claim's volume is in the snapshot, the claim is charged
// for its [Reservation] or else for its annotation
// volume.kubernetes.io/selected-node, which survives a restart. It is never charged
// against its own demand.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
package priorities
