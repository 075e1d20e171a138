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
//
// # Which pods and nodes count
//
// Each of a constraint's matchLabelKeys that the pod has adds "key = the pod's value"
// to its selector. A nil or empty selector counts 0 pods in every domain.
//
// Default constraints and selector spread use one selector, and ignore matchLabelKeys.
// It requires the label pairs of every Service that selects the pod, and the selector
// of the pod's ReplicationController, ReplicaSet or StatefulSet, which is found by
// name. A ReplicationController's pairs replace Service pairs with the same key. Any
// other owner, a missing one or an invalid selector adds nothing.
//
// A domain is the nodes that have the same value of the topology key. Its count comes
// from all its eligible nodes, whichever nodes are candidates. A node is eligible for a
// constraint if:
//
//   - it has the keys of all the hard constraints, or for a soft constraint of all the
//     soft ones. The system defaults do not require this;
//   - it matches the pod's node selector and required affinity, unless
//     nodeAffinityPolicy is Ignore;
//   - the pod tolerates its NoSchedule and NoExecute taints, if nodeTaintsPolicy is
//     Honor.
//
// # Filter
//
// A node is refused if it lacks the key, or if
//
//	count + self − minimum > maxSkew
//
// Here self is 1 if the selector matches the pod to place, which an empty selector does
// and a nil one does not. The minimum is the lowest count of an eligible domain, or 0
// while there are fewer of those than minDomains. Preemption can help only with skew.
//
// # Score
//
//	penalty = round(Σ (count × ln(size + 2) + maxSkew − 1))
//	score   = floor(100 × (highest + lowest − penalty) / highest)
//
// The sum is over the soft constraints, and size is the number of domains among the
// candidates. Highest and lowest are over the candidates' penalties; if highest is 0,
// the score is 100. For kubernetes.io/hostname, each candidate is a domain of its own.
// A candidate that lacks a soft key scores 0 and is left out. Under the system defaults
// it is scored without that constraint, and all such nodes together add 1 to size.
//
// # Selector spread
//
//	node  = (M − count) / M, where M is the highest count among the candidates
//	zone  = (Z − total) / Z, where Z is the highest total among their zones
//	score = floor(100 × (node + 2 × zone) / 3)
//
// A fraction is 1 if its divisor is 0. A zone is the pair of region and zone labels,
// where the deprecated failure-domain.beta.kubernetes.io labels win if present. A node
// with neither is in no zone, and scores floor(100 × node).
package topologyspread
