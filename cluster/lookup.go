package cluster

import (
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// Node returns the node of this name, or nil.
func (s *Snapshot) Node(name string) *v1.Node { return s.state().Node(name) }

// Nodes returns the nodes, sorted by name.
func (s *Snapshot) Nodes() []*v1.Node { return s.state().Nodes() }

// Pod returns the pod of this namespace and name, or nil.
func (s *Snapshot) Pod(namespace, name string) *v1.Pod { return s.state().Pod(namespace, name) }

// PodsOn returns the pods bound to a node, finished ones too, sorted by namespace and name.
// PodsOn("") returns the pods that have no node.
func (s *Snapshot) PodsOn(node string) []*v1.Pod { return s.state().PodsOn(node) }

// Claim returns the PersistentVolumeClaim of this namespace and name, or nil.
func (s *Snapshot) Claim(namespace, name string) *v1.PersistentVolumeClaim {
	return volumes.Claim(s.state(), namespace, name)
}

// Budget returns the PodDisruptionBudget of this namespace and name, or nil.
func (s *Snapshot) Budget(namespace, name string) *policyv1.PodDisruptionBudget {
	return state.Get[*policyv1.PodDisruptionBudget](s.state(), namespace, name)
}

// Objects returns all that the snapshot holds, each kind sorted by namespace and
// name. It takes time in proportion to their number.
func (s *Snapshot) Objects() Objects { return objectsOf(s.state().Objects()) }

// Requests returns what a pod takes from its node, as the scheduler counts it: with its
// init containers, sidecars and overhead, and 1 for "pods". A manifest is admitted first.
func (s *Snapshot) Requests(pod *v1.Pod) v1.ResourceList {
	pod, _ = admission.Pod(s.state(), pod) // A pod that admission refuses is counted as it was given.
	requests := v1.ResourceList{}
	for _, name := range append(usage.Requested(pod), v1.ResourcePods) {
		if n := usage.Of(pod, name).Requested; n > 0 {
			requests[name] = quantityOf(name, n)
		}
	}
	return requests
}

// Free returns what is left of each of a node's allocatable resources. An amount is
// negative if the node is overcommitted. It returns nil for an unknown node.
func (s *Snapshot) Free(node string) v1.ResourceList {
	index := &s.state().Core
	row := index.Nodes.Row(node)
	if row == nodeset.None {
		return nil
	}
	free := v1.ResourceList{}
	for name := range usage.Offered(index.Nodes.Node(row)) {
		if column := index.Usage.Resource(name); usage.Tracked(name) || name == v1.ResourcePods {
			free[name] = quantityOf(name, column.At(row).Allocatable-column.At(row).Requested)
		}
	}
	return free
}

// quantityOf takes millicores for CPU, and whole units for the rest.
func quantityOf(name v1.ResourceName, n int64) resource.Quantity {
	switch {
	case name == v1.ResourceCPU:
		return *resource.NewMilliQuantity(n, resource.DecimalSI)
	case usage.InBytes(name):
		return *resource.NewQuantity(n, resource.BinarySI)
	default:
		return *resource.NewQuantity(n, resource.DecimalSI)
	}
}

// Alike reports whether two pods are sure to get the same decision and the same
// victims from this snapshot, as the waiting replicas of one ReplicaSet do. With a
// policy of your own, which may read anything, no two pods are.
func (s *Snapshot) Alike(a, b *v1.Pod) bool {
	return a != nil && b != nil && s.scheduler(new(Options)).Alike(s.state(), a, b)
}
