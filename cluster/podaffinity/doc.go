// Package podaffinity places pods near to and away from other pods. It is the
// InterPodAffinity plugin of kube-scheduler v1.37, served from two indexes: one
// finds the pods that a term selects, and one the terms that select a pod. No
// evaluation scans the cluster's pods.
//
// A pod counts from when it is on a node until it has finished, so a terminating
// one still attracts and repels. Package cluster runs this plugin together with
// the others.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
//
// # Terms
//
// A term selects the pods that match its labelSelector in the namespaces that it
// covers. A nil selector matches no pod, and an empty one matches all. A term covers
// the namespaces that it lists and those that its namespaceSelector matches. With
// neither, it covers its own pod's namespace.
//
// The API server merges matchLabelKeys and mismatchLabelKeys into the selector when it
// creates a pod. So this package merges them only for a pod with no UID and no creation
// time. If a placed pod has a malformed selector, the whole list of terms that holds it
// is ignored, such as all of that pod's required anti-affinity.
//
// # Filter
//
// A domain is the nodes that have the same value of a term's topologyKey. A node
// without the key is in no domain, and its pods do not count for that term. Nominated
// pods are not counted: use package cluster, or [Evaluation.WithPod].
//
//   - [ReasonAffinity]: for some required affinity term, the node lacks the key, or its
//     domain has no pod that matches all of those terms. See [Explanation.First] for
//     the exception. Preemption cannot help.
//   - [ReasonAntiAffinity]: a required anti-affinity term selects a pod in the node's
//     domain.
//   - [ReasonExistingAntiAffinity]: a pod in the node's domain has required
//     anti-affinity that selects the pod to place.
//
// # Score
//
// Each placed pod adds to the sum of every node in its domain. A preferred term of
// either pod that selects the other adds its weight, or subtracts it for anti-affinity.
// A required affinity term of the placed pod adds [Options.HardPodAffinityWeight].
//
//	score = floor(100 × ((sum − lowest) / (highest − lowest)))
//
// As in Kubernetes, the division is in floating point, so a sum of 29 between 0 and 100
// scores 28.
package podaffinity
