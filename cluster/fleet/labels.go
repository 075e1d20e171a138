package fleet

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// withOS takes a machine for one that runs Linux, unless it says otherwise. Every real node has the label.
func withOS(template *v1.Node) *v1.Node {
	if template.Labels[v1.LabelOSStable] != "" {
		return template
	}
	node := *template
	node.Labels = labels.Merge(node.Labels, labels.Set{v1.LabelOSStable: "linux"})
	return &node
}

// unjudgedDaemons finds the DaemonSets that need a label which real nodes have and the offers
// lack. They would seem to take no room on a new node.
func unjudgedDaemons(snap *cluster.Snapshot, offers []offer) (doubts []verdict.Finding) {
	objects := snap.Objects()
	isMissing := func(key string) bool {
		has := func(node *v1.Node) bool { return labels.Set(node.Labels).Has(key) }
		onAllNodes := len(objects.Nodes) > 0 && !slices.ContainsFunc(objects.Nodes, func(node *v1.Node) bool { return !has(node) })
		return key != v1.LabelHostname && (key == v1.LabelArchStable || onAllNodes) && !slices.ContainsFunc(offers, func(o offer) bool { return has(o.Node) })
	}
	for _, daemons := range objects.DaemonSets {
		keys := labelsNeeded(&daemons.Spec.Template.Spec)
		if i := slices.IndexFunc(keys, isMissing); i >= 0 {
			f := verdict.NotChecked(verdict.Unsupported, verdict.EffectUnknown, fmt.Sprintf("whether it runs on new nodes, as the catalogue has no column %s", keys[i]))
			f.Object, doubts = "DaemonSet/"+daemons.Namespace+"/"+daemons.Name, append(doubts, f)
		}
	}
	return doubts
}

// labelsNeeded returns the keys of the node labels that a pod asks to be there.
func labelsNeeded(spec *v1.PodSpec) []string {
	keys := slices.Sorted(maps.Keys(spec.NodeSelector))
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, r := range term.MatchExpressions {
				if r.Operator != v1.NodeSelectorOpNotIn && r.Operator != v1.NodeSelectorOpDoesNotExist {
					keys = append(keys, r.Key)
				}
			}
		}
	}
	return keys
}
