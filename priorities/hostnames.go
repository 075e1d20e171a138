package priorities

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// hostnames finds the node of a volume. open-local's volumes select it by its hostname
// label, which need not be its name. Only the nodes where the two differ are indexed.
type hostnames struct {
	byNode immutable.Map[string, string]
	nodes  immutable.Groups[string, string]
}

// set gives the node a hostname, or with "" takes it away. It returns the nodes whose
// volumes may now belong to another.
func (h *hostnames) set(b *immutable.Batch, node, hostname string) (affected []string) {
	if hostname == node {
		hostname = ""
	}
	old := h.byNode.At(node)
	if old == hostname {
		return nil
	}
	if old != "" {
		h.byNode.Delete(b, node)
		h.nodes.Remove(b, old, node)
		affected = append(affected, node)
	}
	if hostname != "" {
		affected = append(affected, h.node(hostname))
		h.byNode.Set(b, node, hostname)
		h.nodes.Add(b, hostname, node)
	}
	return affected
}

// node returns the first by name to have the hostname, or else the node of that name.
func (h *hostnames) node(hostname string) (first string) {
	for node := range h.nodes.Members(hostname) {
		first = min(cmp.Or(first, node), node)
	}
	return cmp.Or(first, hostname)
}

// nodeOf returns the node that the volume's affinity names first, or "".
func (h *hostnames) nodeOf(volume *v1.PersistentVolume) string {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return ""
	}
	for _, term := range affinity.Required.NodeSelectorTerms {
		if hostname := requiredValue(term.MatchExpressions, v1.LabelHostname); hostname != "" {
			return h.node(hostname)
		}
		if name := requiredValue(term.MatchFields, metav1.ObjectNameField); name != "" {
			return name
		}
	}
	return ""
}

func requiredValue(requirements []v1.NodeSelectorRequirement, key string) string {
	i := slices.IndexFunc(requirements, func(r v1.NodeSelectorRequirement) bool {
		return r.Key == key && r.Operator == v1.NodeSelectorOpIn && len(r.Values) > 0
	})
	if i < 0 {
		return ""
	}
	return requirements[i].Values[0]
}
