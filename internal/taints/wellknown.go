package taints

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// The keys of well-known taints start with these.
var (
	startupKeys = []string{
		v1.TaintNodeNotReady, v1.TaintNodeNetworkUnavailable, "node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized",
		"ignore-taint.cluster-autoscaler.kubernetes.io/", "startup-taint.cluster-autoscaler.kubernetes.io/", "karpenter.sh/unregistered", "readiness.k8s.io/",
	}
	removalKeys        = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupt"}
	otherTransientKeys = []string{
		v1.TaintNodeUnschedulable, v1.TaintNodeUnreachable, v1.TaintNodeOutOfService, v1.TaintNodeMemoryPressure, v1.TaintNodeDiskPressure, v1.TaintNodePIDPressure,
		"node.cloudprovider.kubernetes.io/", "DeletionCandidateOfClusterAutoscaler",
		"status-taint.cluster-autoscaler.kubernetes.io/",
	}
)

// IsStartup reports whether a new node has this taint until it is ready for pods.
func IsStartup(taint v1.Taint) bool {
	// Cilium and the CSI drivers of AWS end their keys alike.
	return strings.HasSuffix(taint.Key, "/agent-not-ready") || startsWithAny(taint.Key, startupKeys)
}

// IsRemoval reports whether an autoscaler sets this taint once it has begun to remove a node.
func IsRemoval(taint v1.Taint) bool { return startsWithAny(taint.Key, removalKeys) }

// IsTransient reports whether the taint surely describes a node's state and not its type: its
// start, its health or its removal.
func IsTransient(taint v1.Taint) bool {
	return IsStartup(taint) || IsRemoval(taint) || startsWithAny(taint.Key, otherTransientKeys)
}

// IsSystem reports whether the taint seems meant to keep all ordinary pods from a node: it is
// transient, or marks the control plane. It also guesses from words in the key, so use it only
// where a wrong yes does no harm.
func IsSystem(taint v1.Taint) bool {
	return IsTransient(taint) || slices.ContainsFunc(systemWords, func(word string) bool { return strings.Contains(taint.Key, word) })
}

var systemWords = []string{
	"node.kubernetes.io/", "not-ready", "notready", "uninitialized", "unregistered", "ToBeDeleted", "cluster-autoscaler.kubernetes.io/", "termination", "shutdown",
	"control-plane", "controlplane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd", "CriticalAddonsOnly",
}

func startsWithAny(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
