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
package podaffinity
