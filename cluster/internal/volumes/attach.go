package volumes

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// WhyNotMounted says why a pod that has a node cannot get one of its volumes there. It
// returns nil if it can.
func WhyNotMounted(s *state.State, pod *v1.Pod) *verdict.Finding {
	blocked := func(code verdict.Code, message string) *verdict.Finding {
		return &verdict.Finding{Code: code, Effect: verdict.EffectNo, Message: message}
	}
	for claim := range ClaimsOf(s, pod) {
		if claim.Spec.VolumeName == "" && claims.SelectedNode(claim) == "" && !isUnforeseeable(s, claim) {
			return blocked(verdict.ClaimUnbound, fmt.Sprintf("its claim %s is never bound, as only the scheduler asks for a volume and the pod names its node itself", claim.Name))
		}
		volume := volumeOf(s, claim)
		if !reaches(volume, s.Node(pod.Spec.NodeName)) {
			return blocked(verdict.VolumeUnreachable, fmt.Sprintf("the volume of its claim %s cannot be reached from %s", claim.Name, pod.Spec.NodeName))
		}
		if holder := holderElsewhere(s, pod, claim); holder != nil {
			return blocked(verdict.MultiAttach, fmt.Sprintf("the disk of its claim %s can be attached to one node only, and %s holds it on %s", claim.Name, holder.Name, holder.Spec.NodeName))
		}
	}
	return nil
}

// reaches is true for a nil volume or node, about which nothing is known.
func reaches(volume *v1.PersistentVolume, node *v1.Node) bool {
	if volume == nil || node == nil || volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return true
	}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required).Match(node) // A malformed term selects nothing.
	return matches
}

// holderElsewhere returns a pod on another node that keeps the claim's disk attached there, or nil.
func holderElsewhere(s *state.State, pod *v1.Pod, claim *v1.PersistentVolumeClaim) *v1.Pod {
	if !attachesToOneNode(s, claim) {
		return nil
	}
	attachedTo := func(node string) bool {
		return slices.ContainsFunc(attachments(s, claim), func(a *storagev1.VolumeAttachment) bool { return a.Spec.NodeName == node && a.Status.Attached })
	}
	if attachedTo(pod.Spec.NodeName) {
		return nil
	}
	for _, other := range users(s, claim) {
		if node := other.Spec.NodeName; node != pod.Spec.NodeName && (other.Status.Phase != v1.PodPending || attachedTo(node)) {
			return other
		}
	}
	return nil
}

// SharedDisk names a claim of the pod whose disk can be attached to one node only, and that
// another pod goes on using on this node. It returns "" if there is none.
func SharedDisk(s *state.State, pod *v1.Pod, node string) string {
	for claim := range ClaimsOf(s, pod) {
		stays := func(other *v1.Pod) bool { return other.Spec.NodeName == node && podstate.Active(other) }
		if claim.Spec.VolumeName != "" && slices.ContainsFunc(users(s, claim), stays) && attachesToOneNode(s, claim) {
			return claim.Name
		}
	}
	return ""
}

// IsLeftOut reports whether a claim must exist, since a pod runs with it, and the state lacks it.
func IsLeftOut(s *state.State, claim *v1.PersistentVolumeClaim) bool {
	return Claim(s, claim.Namespace, claim.Name) == nil && len(users(s, claim)) > 0
}

// attachesToOneNode reports whether the claim's volume is a disk that the attach-detach
// controller gives to one node at a time.
func attachesToOneNode(s *state.State, claim *v1.PersistentVolumeClaim) bool {
	volume, modes := volumeOf(s, claim), claim.Spec.AccessModes
	if volume != nil {
		modes = volume.Spec.AccessModes
	}
	if len(modes) == 0 || slices.Contains(modes, v1.ReadWriteMany) || slices.Contains(modes, v1.ReadOnlyMany) {
		return false
	}
	switch {
	case volume == nil:
		class := ClassOf(s, claim)
		if class == nil {
			return false
		}
		// Without either object, the provisioner may be no CSI driver at all.
		isCSI := state.Get[*storagev1.CSIDriver](s, "", class.Provisioner) != nil || len(anyTopologyKeys(s, class)) > 0 && state.Has[*storagev1.CSINode](s)
		return isCSI && driverAttaches(s, class.Provisioner)
	case volume.Spec.CSI != nil:
		return driverAttaches(s, volume.Spec.CSI.Driver)
	default:
		source := &volume.Spec.PersistentVolumeSource
		return source.AWSElasticBlockStore != nil || source.GCEPersistentDisk != nil || source.AzureDisk != nil || source.Cinder != nil ||
			source.VsphereVolume != nil || source.ISCSI != nil || source.FC != nil || source.RBD != nil
	}
}

// driverAttaches is true for a driver that has no CSIDriver object, as in Kubernetes.
func driverAttaches(s *state.State, name string) bool {
	driver := state.Get[*storagev1.CSIDriver](s, "", name)
	return driver == nil || ptr.Deref(driver.Spec.AttachRequired, true)
}

// users returns the pods on nodes that use the claim, sorted.
func users(s *state.State, claim *v1.PersistentVolumeClaim) (pods []*v1.Pod) {
	for entry := range s.Core.Mounts.Users(object.Key(claim)) {
		pods = append(pods, s.Core.Pods.Value(entry))
	}
	slices.SortFunc(pods, state.Compare)
	return pods
}

func attachments(s *state.State, claim *v1.PersistentVolumeClaim) []*storagev1.VolumeAttachment {
	return state.Children[*storagev1.VolumeAttachment](s, state.Ref{Kind: "PersistentVolume", Name: claim.Spec.VolumeName})
}
