package fleet

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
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
	if metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") || metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/master") {
		return "it runs the control plane"
	}
	for _, pod := range pods {
		if annotation := podstate.Protection(pod); annotation != "" && podstate.Active(pod) {
			return fmt.Sprintf("its pod %s/%s has the annotation %s", pod.Namespace, pod.Name, annotation)
		}
	}
	return ""
}

// localVolumes names, by node, a volume that would be lost with it. An ephemeral one goes with its pod anyway.
func localVolumes(snap *cluster.Snapshot) map[string]string {
	names := map[string]string{}
	for node, volumes := range claims.LocalVolumes(slices.Values(snap.Objects().PersistentVolumes), snap.Nodes) {
		for _, volume := range slices.Backward(volumes) {
			if ref := claims.Ref(volume); !claims.IsEphemeral(snap.Claim(ref.Namespace, ref.Name)) {
				names[node] = volume.Name
			}
		}
	}
	return names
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
