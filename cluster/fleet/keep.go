package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// The marks by which users keep Karpenter and cluster-autoscaler from a node or a pod.
const (
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

func whyKept(node *v1.Node, pods []*v1.Pod) string {
	// Karpenter also takes a duration, which may not have run out.
	forbids := func(meta *metav1.ObjectMeta, key string) bool {
		return cmp.Or(meta.Annotations[key], "false") != "false"
	}
	for _, key := range []string{doNotDisrupt, scaleDownDisabled} {
		if forbids(&node.ObjectMeta, key) {
			return "it has the annotation " + key
		}
	}
	if metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") || metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/master") {
		return "it runs the control plane"
	}
	for _, pod := range pods {
		switch {
		case isEnding(pod):
		case forbids(&pod.ObjectMeta, doNotDisrupt):
			return fmt.Sprintf("its pod %s/%s has the annotation %s", pod.Namespace, pod.Name, doNotDisrupt)
		case pod.Annotations[safeToEvict] == "false":
			return fmt.Sprintf("its pod %s/%s has the annotation %s=false", pod.Namespace, pod.Name, safeToEvict)
		}
	}
	return ""
}

// localVolumes returns, by node, a volume that has a claim and that only this node can reach. It
// would be lost with the node, even if no pod uses it now. An ephemeral volume goes with its pod anyway.
func localVolumes(snap *cluster.Snapshot) map[string]string {
	type label struct{ key, value string }
	nodesWith, volumes := map[label][]string{}, map[string]string{}
	for _, node := range snap.Nodes() {
		for key, value := range node.Labels {
			if !strings.HasSuffix(key, "zone") && !strings.HasSuffix(key, "region") {
				nodesWith[label{key, value}] = append(nodesWith[label{key, value}], node.Name)
			}
		}
	}
	for _, volume := range snap.Objects().PersistentVolumes {
		ref, affinity := volume.Spec.ClaimRef, volume.Spec.NodeAffinity
		if ref == nil || affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
			continue
		}
		if claim := snap.Claim(ref.Namespace, ref.Name); claim != nil && cmp.Or(metav1.GetControllerOf(claim), new(metav1.OwnerReference)).Kind == "Pod" {
			continue
		}
		term := affinity.Required.NodeSelectorTerms[0]
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if r.Operator != v1.NodeSelectorOpIn || len(r.Values) != 1 {
				continue
			}
			if nodes := nodesWith[label{r.Key, r.Values[0]}]; len(nodes) == 1 {
				volumes[nodes[0]] = volume.Name
			} else if r.Key == metav1.ObjectNameField {
				volumes[r.Values[0]] = volume.Name
			}
		}
	}
	return volumes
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
