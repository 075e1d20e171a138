package framework

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A NodeTemplate is a node that stands for a type of which more can be added.
type NodeTemplate struct {
	Node *v1.Node
	// topologyKeys are those of the node's CSI drivers.
	topologyKeys []string
}

// NewNodeTemplate takes a node that need not be in the state.
func NewNodeTemplate(s *state.State, node *v1.Node) *NodeTemplate {
	t := &NodeTemplate{Node: node}
	if csiNode := state.Get[*storagev1.CSINode](s, "", node.Name); csiNode != nil {
		for _, driver := range csiNode.Spec.Drivers {
			t.topologyKeys = append(t.topologyKeys, driver.TopologyKeys...)
		}
	}
	return t
}

// NamesTheNode reports whether a label holds the node's own name, as the hostname label and
// openebs.io/nodename do. A copy needs its own value for such a label. Comparing the value with
// the name is not enough, since a template may be named after its pool or instance type.
func (t *NodeTemplate) NamesTheNode(key, value string) bool {
	isName := value != "" && (value == t.Node.Name || value == t.Node.Labels[v1.LabelHostname])
	return isName && (object.IsNodeNameKey(key) || slices.Contains(t.topologyKeys, key))
}

// Relabel returns a copy of the labels in which those that name the template have this name.
func (t *NodeTemplate) Relabel(labels map[string]string, name string) map[string]string {
	labels = maps.Clone(labels)
	for key, value := range labels {
		if t.NamesTheNode(key, value) {
			labels[key] = name
		}
	}
	return labels
}
