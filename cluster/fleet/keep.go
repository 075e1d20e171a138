package fleet

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// scaleDownDisabled keeps cluster-autoscaler from a node, as [podstate.DoNotDisrupt] does Karpenter.
const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

func whyKept(node *v1.Node, pods []*v1.Pod) string {
	for _, key := range []string{podstate.DoNotDisrupt, scaleDownDisabled} {
		if cmp.Or(node.Annotations[key], "false") != "false" {
			return "it has the annotation " + key
		}
	}
	if object.IsControlPlane(node) {
		return "it runs the control plane"
	}
	for _, pod := range pods {
		if annotation := podstate.Protection(pod); annotation != "" && podstate.Active(pod) {
			return fmt.Sprintf("its pod %s/%s has the annotation %s", pod.Namespace, pod.Name, annotation)
		}
	}
	return ""
}

// keptNodes says why each node must stay for a reason that holds throughout a pass.
func (c *consolidation) keptNodes() map[string]string {
	kept := dataOnNodes(c.snap)
	for _, node := range c.start.Nodes() {
		switch {
		case isGoing(node):
			kept[node.Name] = "it is being deleted already"
		case c.isStarting(node):
			kept[node.Name] = "it is still starting"
		case c.Keep != nil:
			kept[node.Name] = cmp.Or(c.Keep(node), kept[node.Name])
		}
	}
	return kept
}

// dataOnNodes says, by node, what data would be lost with it. An ephemeral volume goes with its pod anyway.
func dataOnNodes(snap *cluster.Snapshot) map[string]string {
	data, all, byName := map[string]string{}, snap.Objects().PersistentVolumes, map[string]*v1.PersistentVolume{}
	for _, volume := range all {
		byName[volume.Name] = volume
	}
	for _, node := range snap.Nodes() {
		for _, pod := range movable(snap, node.Name) {
			names := claims.HostPathData(pod, func(name string) *v1.PersistentVolume {
				if claim := snap.Claim(pod.Namespace, name); claim != nil {
					return byName[claim.Spec.VolumeName]
				}
				return nil
			})
			if len(names) > 0 && pod.Annotations[podstate.SafeToEvict] != "true" {
				data[node.Name] = fmt.Sprintf("its pod %s keeps data in the hostPath volume %s", object.Key(pod), names[0])
			}
		}
	}
	for _, volume := range slices.Backward(claims.LocalVolumes(slices.Values(all), snap.Nodes, snap.Claim)) {
		for _, node := range volume.Nodes {
			data[node] = "it holds the local volume " + volume.Name
		}
	}
	return data
}

// emptiedDomain returns a domain over which a moved pod must spread, and which has no node left, or "".
// The scheduler would forget such a domain, so the constraint would hold and protect nothing.
func emptiedDomain(removed []*node, after *cluster.Snapshot) string {
	nodes, checked := after.Nodes(), map[string]bool{}
	for _, n := range removed {
		for _, pod := range n.pods {
			key := spreadKeyOf(pod)
			if domain := key + "=" + n.labels[key]; n.labels[key] != "" && !checked[domain] {
				if checked[domain] = true; !slices.ContainsFunc(nodes, func(other *v1.Node) bool { return other.Labels[key] == n.labels[key] }) {
					return domain
				}
			}
		}
	}
	return ""
}
