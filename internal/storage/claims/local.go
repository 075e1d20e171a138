package claims

import (
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LocalVolumes returns, by node, the volumes that have a claimRef and that only this node can
// reach, sorted by name. Their data is lost with the node, even if no pod uses them now. A disk in a
// zone with just one node is not local, since a new node in that zone would reach it.
func LocalVolumes(volumes iter.Seq[*v1.PersistentVolume], nodes func() []*v1.Node) map[string][]*v1.PersistentVolume {
	local, nodesByKey := map[string][]*v1.PersistentVolume{}, map[string]map[string][]string{}
	for volume := range volumes {
		for key, value := range requiredLabels(volume) {
			if nodesByKey[key] == nil {
				nodesByKey[key] = nodesByValue(nodes(), key)
			}
			if names := nodesByKey[key][value]; len(names) == 1 {
				local[names[0]] = append(local[names[0]], volume)
				break
			}
		}
	}
	for _, list := range local {
		slices.SortFunc(list, func(a, b *v1.PersistentVolume) int { return strings.Compare(a.Name, b.Name) })
	}
	return local
}

// requiredLabels yields the labels, other than zones and regions, that a node must have to reach a claimed volume.
func requiredLabels(volume *v1.PersistentVolume) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		affinity := volume.Spec.NodeAffinity
		if volume.Spec.ClaimRef == nil || affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
			return
		}
		term := affinity.Required.NodeSelectorTerms[0]
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			isPlace := strings.HasSuffix(r.Key, "zone") || strings.HasSuffix(r.Key, "region")
			if r.Operator == v1.NodeSelectorOpIn && len(r.Values) == 1 && !isPlace && !yield(r.Key, r.Values[0]) {
				return
			}
		}
	}
}

// nodesByValue groups the nodes' names by their value of a label, or of the field metadata.name.
func nodesByValue(nodes []*v1.Node, key string) map[string][]string {
	names := map[string][]string{}
	for _, node := range nodes {
		value, has := node.Labels[key]
		if key == metav1.ObjectNameField {
			value, has = node.Name, true
		}
		if has {
			names[value] = append(names[value], node.Name)
		}
	}
	return names
}

// IsEphemeral reports whether a claim, which may be nil, is deleted together with its pod.
func IsEphemeral(claim *v1.PersistentVolumeClaim) bool {
	if claim == nil {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Kind == "Pod"
}
