package volumefit_test

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

const selectedNode = "volume.kubernetes.io/selected-node"

func reaches(node *v1.Node, volume *v1.PersistentVolume) bool {
	if volume.Spec.NodeAffinity == nil {
		return true
	}
	matches, _ := corev1helpers.MatchNodeSelectorTerms(node, volume.Spec.NodeAffinity.Required)
	return matches
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func (n naive) bound(node *v1.Node) volumefit.Reason {
	csiNode := cmp.Or(find(n.CSINodes, node.Name), &storagev1.CSINode{})
	for _, claim := range n.claimsOf(n.pod, true) {
		volume := n.volumeOf(claim)
		switch {
		case claim.Spec.VolumeName == "":
			continue
		case volume == nil:
			return volumefit.ReasonVolumeMissing
		case volume.Spec.AWSElasticBlockStore != nil && csiNode.Annotations[v1.MigratedPluginsAnnotationKey] == ebsPlugin:
			volume, _ = csitranslation.New().TranslateInTreePVToCSI(logr.Discard(), volume)
		}
		if !reaches(node, volume) {
			return volumefit.ReasonVolumeAffinity
		}
	}
	return volumefit.ReasonFits
}

func sizeOf(list v1.ResourceList) int64 { return list.Storage().Value() }

// bind serves the unbound claims on the node, or says why it cannot.
func (n naive) bind(node *v1.Node) ([]volumefit.Binding, volumefit.Reason) {
	var selected, open []*v1.PersistentVolumeClaim
	for _, claim := range n.claimsOf(n.pod, true) {
		switch chosen := claim.Annotations[selectedNode]; {
		case claim.Spec.VolumeName != "":
		case chosen == "":
			open = append(open, claim)
		case chosen == node.Name:
			selected = append(selected, claim)
		default:
			return nil, volumefit.ReasonNoVolume
		}
	}
	slices.SortStableFunc(open, func(a, b *v1.PersistentVolumeClaim) int {
		return cmp.Compare(sizeOf(a.Spec.Resources.Requests), sizeOf(b.Spec.Resources.Requests))
	})
	var bindings []volumefit.Binding
	for _, claim := range append(selected, open...) {
		b := volumefit.Binding{Claim: claim.Name, Class: *claim.Spec.StorageClassName, Size: sizeOf(claim.Spec.Resources.Requests)}
		reason := volumefit.ReasonFits
		if volume := n.match(claim, node, bindings); volume != nil && slices.Contains(open, claim) {
			b.Volume, b.Capacity = volume.Name, sizeOf(volume.Spec.Capacity)
		} else {
			b.Capacity, reason = n.provision(claim, node)
		}
		if !reason.Fits() {
			return nil, reason
		}
		bindings = append(bindings, b)
	}
	return bindings, volumefit.ReasonFits
}

// match returns the volume that the claim would take on the node, or nil.
func (n naive) match(claim *v1.PersistentVolumeClaim, node *v1.Node, taken []volumefit.Binding) *v1.PersistentVolume {
	var suitable []*v1.PersistentVolume
	for _, volume := range n.PersistentVolumes {
		usable := volume.Spec.StorageClassName == *claim.Spec.StorageClassName && *volume.Spec.VolumeMode == *claim.Spec.VolumeMode &&
			sizeOf(volume.Spec.Capacity) >= sizeOf(claim.Spec.Resources.Requests) &&
			!slices.ContainsFunc(taken, func(b volumefit.Binding) bool { return b.Volume == volume.Name })
		setAside := volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID
		wanted := volume.Status.Phase == v1.VolumeAvailable && slices.Contains(volume.Spec.AccessModes, claim.Spec.AccessModes[0]) &&
			(claim.Spec.Selector == nil || selects(claim.Spec.Selector, volume.Labels))
		switch {
		case !usable:
		case setAside && reaches(node, volume):
			return volume
		case setAside:
			return nil
		case volume.Spec.ClaimRef == nil && wanted && reaches(node, volume):
			suitable = append(suitable, volume)
		}
	}
	if len(suitable) == 0 {
		return nil
	}
	return slices.MinFunc(suitable, func(a, b *v1.PersistentVolume) int {
		return cmp.Or(cmp.Compare(sizeOf(a.Spec.Capacity), sizeOf(b.Spec.Capacity)), strings.Compare(a.Name, b.Name))
	})
}

// provision returns the free space that the claim would come from, if any is reported.
func (n naive) provision(claim *v1.PersistentVolumeClaim, node *v1.Node) (free int64, reason volumefit.Reason) {
	class := n.classOf(claim)
	allowed := class.AllowedTopologies == nil || slices.ContainsFunc(class.AllowedTopologies, func(term v1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(r v1.TopologySelectorLabelRequirement) bool {
			return !slices.Contains(r.Values, node.Labels[r.Key])
		})
	})
	if !allowed || class.Provisioner == "kubernetes.io/no-provisioner" {
		return 0, volumefit.ReasonNoVolume
	}
	if driver := find(n.CSIDrivers, class.Provisioner); driver == nil || !*driver.Spec.StorageCapacity {
		return 0, volumefit.ReasonFits
	}
	reason = volumefit.ReasonNoSpace
	for _, c := range n.CSIStorageCapacities {
		holds := cmp.Or(c.MaximumVolumeSize, c.Capacity).Value() >= sizeOf(claim.Spec.Resources.Requests)
		if holds && c.StorageClassName == class.Name && selects(c.NodeTopology, node.Labels) {
			free, reason = max(free, c.Capacity.Value()), volumefit.ReasonFits
		}
	}
	return free, reason
}

// score is the mean over the classes. Matched volumes count, or else reported space.
func (n naive) score(bindings []volumefit.Binding) int64 {
	line := [][2]int64{{0, 10}, {100, 0}}
	if n.options.Shape != nil {
		line = nil
	}
	for _, p := range n.options.Shape {
		line = append(line, [2]int64{int64(p.Utilization), int64(p.Score)})
	}
	anyMatched := slices.ContainsFunc(bindings, func(b volumefit.Binding) bool { return b.Volume != "" })
	requested, capacity := map[string]int64{}, map[string]int64{}
	for _, b := range bindings {
		if b.Volume != "" {
			requested[b.Class], capacity[b.Class] = requested[b.Class]+b.Size, capacity[b.Class]+b.Capacity
		} else if !anyMatched && b.Capacity > 0 {
			requested[b.Class], capacity[b.Class] = requested[b.Class]+b.Size, b.Capacity
		}
	}
	var sum float64
	for class := range requested {
		sum += float64(clusterfixture.OnLine(line, requested[class], capacity[class]))
	}
	return int64(math.Round(sum / float64(max(len(requested), 1))))
}
