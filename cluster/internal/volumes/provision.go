package volumes

import (
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Provision returns a claim that is being provisioned, bound to the volume that it is
// about to get. Until then the claim holds every pod to one node, though the volume may
// serve a whole zone. It returns nothing for any other claim. The volume's
// date should come from [CreationTime].
func Provision(s *state.State, claim *v1.PersistentVolumeClaim, created func() time.Time) (changed []state.Object, findings []verdict.Finding) {
	node, class := s.Node(claims.SelectedNode(claim)), ClassOf(s, claim)
	if claim.Spec.VolumeName != "" || node == nil || !provisions(class) {
		return nil, nil
	}
	keys, guessed := topologyKeys(s, class, node)
	if guessed {
		what := fmt.Sprintf("how far new volumes of the StorageClass %q reach, which is taken to be their zone: no CSINode says", class.Name)
		findings = append(findings, verdict.NotChecked(verdict.MissingKind, verdict.EffectNone, what))
	}
	return bound(claim, newVolume(claim, class, node, keys, created())), findings
}

// CreationTime returns the date for the volumes that a simulation makes. No report of
// free space is later, whatever the clock says, since none shows such a volume.
// Without a clock it is the earliest that the state allows, so that young volumes stay young.
func CreationTime(s *state.State, now time.Time) time.Time {
	times := []time.Time{now, time.Unix(0, 0)}
	for volume := range state.All[*v1.PersistentVolume](s) {
		times = append(times, volume.CreationTimestamp.Time)
	}
	for report := range state.All[*localstorage.NodeStorageResource](s) {
		const lead = 3 * time.Second // Carina's report is assumed to show volumes that are this much newer.
		times = append(times, report.Status.SyncTime.Add(lead))
	}
	for report := range state.All[*storagev1.CSIStorageCapacity](s) {
		for _, fields := range report.ManagedFields {
			times = append(times, ptr.Deref(fields.Time, metav1.Time{}).Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// IsSimulated reports whether [Provision] made the volume.
func IsSimulated(volume *v1.PersistentVolume) bool {
	claim := volume.Spec.ClaimRef
	return claim != nil && volume.Name == volumeName(claim.Namespace, claim.Name)
}

// volumeName differs from that of a real volume, which has the claim's UID in it.
func volumeName(namespace, claim string) string { return "pvc-" + namespace + "." + claim }

// topologyKeys returns the labels that a node must share with this one to reach the
// volumes that the class makes here.
func topologyKeys(s *state.State, class *storagev1.StorageClass, node *v1.Node) (keys []string, guessed bool) {
	if driver := driverOn(state.Get[*storagev1.CSINode](s, "", node.Name), class.Provisioner); driver != nil {
		return driver.TopologyKeys, false
	}
	if class.Provisioner == CarinaDriver || IsOpenLocal(class.Provisioner) || isHostPathProvisioner(class.Provisioner) {
		return []string{v1.LabelHostname}, false
	}
	for capacity := range state.All[*storagev1.CSIStorageCapacity](s) {
		if sel, _ := selector.Parse(capacity.NodeTopology); capacity.StorageClassName == class.Name && sel.Matches(node.Labels) {
			return slices.Sorted(maps.Keys(capacity.NodeTopology.MatchLabels)), false
		}
	}
	return []string{v1.LabelTopologyZone}, true
}

// CarinaDriver is the name of Carina's CSI driver.
const CarinaDriver = "carina.storage.io"

// IsOpenLocal reports whether the CSI driver is open-local's.
func IsOpenLocal(driver string) bool {
	return driver == "local.csi.aliyun.com" || driver == "yodaplugin.csi.alibabacloud.com"
}

// isHostPathProvisioner knows the common provisioners that make a directory on the
// node. They are no CSI drivers, so no CSINode speaks for them.
func isHostPathProvisioner(name string) bool {
	return name == "rancher.io/local-path" || name == "openebs.io/local"
}

// driverOn returns nil if the CSINode is nil, or lacks the driver.
func driverOn(csiNode *storagev1.CSINode, name string) *storagev1.CSINodeDriver {
	if csiNode == nil {
		return nil
	}
	if i := slices.IndexFunc(csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == name }); i >= 0 {
		return &csiNode.Spec.Drivers[i]
	}
	return nil
}

func newVolume(claim *v1.PersistentVolumeClaim, class *storagev1.StorageClass, node *v1.Node, keys []string, now time.Time) *v1.PersistentVolume {
	name := volumeName(claim.Namespace, claim.Name)
	volume := &v1.PersistentVolume{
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
