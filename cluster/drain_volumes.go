package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// withVolumesProvisioned binds each of the pods' claims that is being provisioned,
// as after Place, to the volume that it is about to get. Such a claim holds its pod
// to one node, and the volume may well serve a whole zone.
func (s *Snapshot) withVolumesProvisioned(pods []*v1.Pod, now time.Time) (next *Snapshot, gaps []string) {
	for _, pod := range pods {
		for i := range pod.Spec.Volumes {
			name, _ := claims.NameOf(pod, &pod.Spec.Volumes[i])
			claim := get[*v1.PersistentVolumeClaim](s, pod.Namespace, name)
			if claim == nil || claim.Spec.VolumeName != "" {
				continue
			}
			node, class := s.Node(claim.Annotations[claims.SelectedNodeAnnotation]), get[*storagev1.StorageClass](s, "", claims.ClassName(claim))
			if node == nil || class == nil {
				continue
			}
			keys, guessed := s.topologyKeys(class, node)
			if guessed {
				gaps = append(gaps, fmt.Sprintf("how far new volumes of the StorageClass %q reach, which is taken to be their zone: no CSINode says", class.Name))
			}
			claim = new(*claim)
			volume := bindVolume(claim, newVolume(claim, class, node, keys, now))
			s = s.With(Objects{PersistentVolumeClaims: []*v1.PersistentVolumeClaim{claim}, PersistentVolumes: []*v1.PersistentVolume{volume}})
		}
	}
	return s, gaps
}

// topologyKeys returns the labels that a node must share with this one to reach the
// volumes that the class makes here.
func (s *Snapshot) topologyKeys(class *storagev1.StorageClass, node *v1.Node) (keys []string, guessed bool) {
	if csiNode := get[*storagev1.CSINode](s, "", node.Name); csiNode != nil {
		for _, driver := range csiNode.Spec.Drivers {
			if driver.Name == class.Provisioner {
				return driver.TopologyKeys, false
			}
		}
	}
	if class.Provisioner == carinaDriver || isOpenLocal(class.Provisioner) {
		return []string{v1.LabelHostname}, false
	}
	for capacity := range all[*storagev1.CSIStorageCapacity](s) {
		if sel, _ := selector.Parse(capacity.NodeTopology); capacity.StorageClassName == class.Name && sel.Matches(node.Labels) {
			return slices.Sorted(maps.Keys(capacity.NodeTopology.MatchLabels)), false
		}
	}
	return []string{v1.LabelTopologyZone}, true
}

func newVolume(claim *v1.PersistentVolumeClaim, class *storagev1.StorageClass, node *v1.Node, keys []string, now time.Time) v1.PersistentVolume {
	name := fmt.Sprintf("pvc-%s.%s", claim.Namespace, claim.Name)
	volume := v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now)},
		Spec: v1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: class.Name,
			VolumeMode: new(ptr.Deref(claim.Spec.VolumeMode, v1.PersistentVolumeFilesystem)),
		},
	}
	volume.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: name, VolumeAttributes: class.Parameters}
	var term v1.NodeSelectorTerm
	for _, key := range keys {
		if value, ok := node.Labels[key]; ok {
			term.MatchExpressions = append(term.MatchExpressions, v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}})
		}
	}
	if len(term.MatchExpressions) > 0 {
		volume.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}}
	}
	return volume
}
