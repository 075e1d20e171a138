// Package cluster answers the whole question: where does this pod go?
//
// A [Snapshot] holds a cluster's objects, and [Snapshot.Decide] runs
// kube-scheduler's default profile over it as one pure function:
//
//	snap := cluster.NewSnapshot(cluster.Objects{Nodes: nodes, Pods: pods})
//	decision, err := snap.Decide(ctx, pod, cluster.Options{})
//	node, ok := decision.Best()
//
// The verdicts, scores and summary are those of kube-scheduler v1.37 with its
// default feature gates. The storage policies join in where their objects are
// present, and a [Policy] of your own through [Snapshot.WithPolicy].
//
// [Snapshot.Place], [Snapshot.Grow], [Snapshot.Drain] and [Snapshot.Preempt] ask what
// if. Each answer holds the snapshot that results. [Snapshot.Apply] and
// [Snapshot.Scale] make the pods of workloads for them.
//
// Snapshots and decisions never change, and are safe for concurrent use.
package cluster
