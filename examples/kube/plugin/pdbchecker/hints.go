package pdbchecker

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// hints tells the search what the preemptor lacks on the node, which must still have
// all its pods. An overstated lack would hide victims, and a profile may ignore some
// resources or all. So a resource counts only if the node was refused for it.
func (t *trial) hints(refusal *fwk.Status) *pdb.Hints {
	// A pod that is being resized already holds part of what it requests.
	if refusal == nil || refusal.Plugin() != noderesources.Name || adapter.OnlyResizes(t.preemptor) {
		return nil
	}
	options := noderesources.ResourceRequestsOptions{EnablePodLevelResources: feature.DefaultFeatureGate.Enabled(features.PodLevelResources)}
	lacking := map[v1.ResourceName]int64{}
	for _, short := range noderesources.Fits(t.preemptor, t.nodeWithNominees(), nil, options) {
		if slices.Contains(refusal.Reasons(), short.Reason) {
			lacking[short.ResourceName] = short.Requested - (short.Capacity - short.Used)
		}
	}
	return &pdb.Hints{Lacking: lacking, Frees: t.frees}
}

// nodeWithNominees returns the node as the filters see it: with the nominated pods
// that the preemptor has to leave room for.
func (t *trial) nodeWithNominees() fwk.NodeInfo {
	nominees := t.handle.NominatedPodsForNode(t.node.Node().Name)
	if len(nominees) == 0 {
		return t.node
	}
	node := t.node.Snapshot()
	for _, nominee := range nominees {
		pod := nominee.GetPod()
		if pod.UID != t.preemptor.UID && corev1helpers.PodPriority(pod) >= corev1helpers.PodPriority(t.preemptor) {
			node.AddPodInfo(nominee)
		}
	}
	return node
}

// frees returns what the scheduler has counted against the node for a candidate.
func (t *trial) frees(candidate *v1.Pod, name v1.ResourceName) int64 {
	held := t.infos[candidate].CalculateResource().Resource
	switch name {
	case v1.ResourcePods:
		return 1
	case v1.ResourceCPU:
		return held.GetMilliCPU()
	case v1.ResourceMemory:
		return held.GetMemory()
	case v1.ResourceEphemeralStorage:
		return held.GetEphemeralStorage()
	default:
		return held.GetScalarResources()[name]
	}
}
