package usage

import (
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Tracked reports whether kube-scheduler counts requests for a resource.
func Tracked(name v1.ResourceName) bool {
	return Basic(name) || strings.Contains(string(name), "/") || hugePages(name) ||
		strings.HasPrefix(string(name), v1.ResourceAttachableVolumesPrefix)
}

// Basic reports whether the resource is one that every node has.
func Basic(name v1.ResourceName) bool {
	return name == v1.ResourceCPU || name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage
}

// Extended reports whether the resource is defined outside Kubernetes.
func Extended(name v1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), v1.ResourceDefaultNamespacePrefix)
}

// InBytes reports whether the resource is a number of bytes.
func InBytes(name v1.ResourceName) bool {
	return name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage || hugePages(name)
}

func hugePages(name v1.ResourceName) bool {
	return strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
}

// podLevel reports whether a pod can request the resource as a whole.
func podLevel(name v1.ResourceName) bool {
	return name == v1.ResourceCPU || name == v1.ResourceMemory || hugePages(name)
}
