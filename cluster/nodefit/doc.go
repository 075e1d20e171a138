// Package nodefit says whether a pod fits a node and how well, by the checks that
// concern that node alone. It is these plugins of kube-scheduler v1.37:
//
//   - NodeName, NodeUnschedulable, NodePorts and NodeDeclaredFeatures, which filter;
//   - TaintToleration, NodeAffinity and NodeResourcesFit, which filter and score;
//   - NodeResourcesBalancedAllocation and ImageLocality, which score.
//
// A pod takes room on its node until it has finished, so a terminating one still
// counts. Package cluster runs these plugins together with the others.
//
// Snapshots and evaluations never change, and are safe for concurrent use.
//
// # Filter
//
// [Reason] lists the checks in order. An empty or malformed required term matches no
// node. Two host ports conflict if they have the same port and protocol, and either the
// same address or one of them is on all addresses. The ports of sidecars count, and
// those of other init containers do not. A request of 0 fits even an overfull node.
// Nominated pods are not counted: use package cluster, or [Evaluation.WithPod].
//
// A node passes unchecked if it was written by hand, with no status, UID or creation
// time. It also passes if it has none of an extended resource that a DeviceClass
// provides. Package cluster leaves that case to devicefit, and its scores then count
// the devices. [Evaluation.NotChecked] reports both cases.
//
// # Requests
//
// The resources are CPU, memory, ephemeral storage, huge pages, attachable-volumes-*
// and any name with a slash. [RequestParts] has the formula for a pod's request.
//
//   - A pod-level request for CPU, memory or huge pages replaces those of the
//     containers.
//   - As the API server would, this package takes a limit without a request as the
//     request, and gives a pod with hostNetwork its host ports.
//   - A placed pod that is being resized holds the largest of three sums: what it asks
//     for, what it was granted, and what it runs with. If the resize is Infeasible, the
//     first is left out. These are the rules of v1.37 with any k8s.io/api, but the
//     pod-level status is read only if your version has those fields.
//   - A node without allocatable amounts offers its capacity.
//
// # Scores
//
// Each plugin gives 0 to 100, and one that does not apply counts as 0. Below, "highest"
// is over the nodes given.
//
//   - TaintToleration: 100 − 100 × n / highest, for n PreferNoSchedule taints that are
//     not tolerated.
//   - NodeAffinity: 100 × w / highest, for the weight w of the preferred terms that
//     match.
//   - NodeResourcesFit: the weighted mean over the resources, of the percentage that
//     would be free ([LeastAllocated]) or requested ([MostAllocated]).
//     [RequestedToCapacityRatio] reads the latter off its shape, and leaves out a
//     resource that scores 0. A container that names no CPU or memory counts as 100m
//     and 200Mi, unless its pod has pod-level resources and names that resource
//     elsewhere. The pod to place counts without its pod-level requests.
//     [Explanation.Utilization] follows both rules.
//   - NodeResourcesBalancedAllocation: 50 + (50 + after − before) / 2. After and before
//     are 100 × (1 − σ) with and without the pod, where σ is the standard deviation of
//     the fractions requested. A pod that requests none of the resources is not scored.
//   - ImageLocality: 0 up to 23Mi of the pod's images, rising to 100 at 1000Mi for each
//     container and image volume. An image counts by its size times the share of nodes
//     that have it.
//
// Both resource scores leave out a resource that the node lacks. They also leave out
// one that the pod does not request, unless it is CPU, memory or ephemeral storage.
package nodefit
