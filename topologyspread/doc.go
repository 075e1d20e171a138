// Package topologyspread spreads pods over nodes and zones as kube-scheduler
// does, from an index instead of a scan of every pod.
//
// [Snapshot.Evaluate] is the PodTopologySpread plugin of Kubernetes v1.37:
// hard constraints filter, soft ones score, and a pod with neither gets the
// cluster's defaults. [Snapshot.EvaluateSelectorSpread] is its predecessor,
// DefaultPodTopologySpread, which only scores.
//
//	snap := topologyspread.NewSnapshot(topologyspread.Objects{Nodes: nodes, Pods: pods})
//	eval, err := snap.Evaluate(pod, topologyspread.Options{})
//	fits := eval.Feasible()
//	scores := eval.Score(fits)
//
// A pod counts if it is on a node, is in the namespace of the pod to place, is
// selected, and is neither terminating nor finished.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
package topologyspread
