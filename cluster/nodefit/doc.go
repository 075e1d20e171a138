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
package nodefit
