// Package cluster says where a pod goes, and what a change to a cluster would do.
//
// A [Snapshot] holds a cluster's objects, and [Snapshot.Decide] runs
// kube-scheduler's default profile over it as one pure function:
//
//	snap := cluster.NewSnapshot(cluster.Objects{Nodes: nodes, Pods: pods})
//	decision, err := snap.Decide(ctx, pod, cluster.Options{})
//	node, ok := decision.Best()
//
// The filters, scores and summary are those of kube-scheduler v1.37 with its
// default feature gates. The storage policies join in where their objects are
// present, and a [Policy] of your own through [Snapshot.WithPolicy].
//
// [Snapshot.Simulate] makes a [Change], such as [Apply] or [DrainNodes], and plays the
// cluster forward until nothing moves. Its [Result] has a verdict, the findings that lead
// to it, and the snapshot at the end. [Snapshot.Place], [Snapshot.Grow] and
// [Snapshot.Drain] are narrower questions to the same simulation. [Snapshot.Preempt] and
// [Snapshot.PlaceGang] find victims that break no budget.
//
// Snapshots and decisions never change, and are safe for concurrent use.
package cluster
