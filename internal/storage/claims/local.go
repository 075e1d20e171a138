package claims

import (
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A LocalVolume is on the disks of some nodes: one, or several if it has replicas.
type LocalVolume struct {
	*v1.PersistentVolume
	Nodes []string
}

// LocalVolumes returns, sorted by name, the local volumes with data that someone may want. That
// is lost with their nodes, even if no pod uses it now. claimOf may return nil.
func LocalVolumes(volumes iter.Seq[*v1.PersistentVolume], nodes func() []*v1.Node, claimOf func(namespace, name string) *v1.PersistentVolumeClaim) (local []LocalVolume) {
	nodesByKey := map[string]map[string][]string{}
	nodesWith := func(key, value string) []string {
		if nodesByKey[key] == nil {
			nodesByKey[key] = nodesByValue(nodes(), key)
		}
		return nodesByKey[key][value]
	}
	for volume := range volumes {
		ref := volume.Spec.ClaimRef
		isBeingDeleted := volume.Status.Phase == v1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == v1.PersistentVolumeReclaimDelete
		if ref == nil || isBeingDeleted {
			continue
		}
		if holders := holdersOf(volume, nodesWith); len(holders) > 0 && !IsEphemeral(claimOf(ref.Namespace, ref.Name)) {
			local = append(local, LocalVolume{volume, holders})
		}
	}
	slices.SortFunc(local, func(a, b LocalVolume) int { return strings.Compare(a.Name, b.Name) })
	return local
}

// holdersOf returns the nodes that a volume's affinity names. It returns nil if a new node could
// reach the volume too, as for a disk in a zone.
func holdersOf(volume *v1.PersistentVolume, nodesWith func(key, value string) []string) (holders []string) {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	isDisk := volume.Spec.Local != nil || volume.Spec.HostPath != nil // Such a volume is local, whatever label finds its node.
	for _, term := range affinity.Required.NodeSelectorTerms {
		listing := slices.DeleteFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r v1.NodeSelectorRequirement) bool { return r.Operator != v1.NodeSelectorOpIn })
		i := slices.IndexFunc(listing, func(r v1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField || object.IsNodeNameKey(r.Key)
		})
		if i < 0 && (!isDisk || len(listing) == 0) {
			return nil
		}
		r := listing[max(i, 0)]
		for _, value := range r.Values {
			holders = append(holders, nodesWith(r.Key, value)...)
		}
	}
	return holders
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
