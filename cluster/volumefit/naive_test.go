package volumefit_test

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// naive is the policy as plain loops, for the objects of clustertest's scenarios.
// Those have all claims in one namespace, and migrate only EBS volumes.
type naive struct {
	cluster.Objects
	pod     *v1.Pod
	options volumefit.Options
}

const (
	ebsPlugin = "kubernetes.io/aws-ebs"
	ebsDriver = "ebs.csi.aws.com"
)

// find returns the object of this name, or nil.
func find[T metav1.Object](objects []T, name string) (found T) {
	for _, o := range objects {
		if o.GetName() == name {
			return o
		}
	}
	return found
}

func (n naive) podsOn(node *v1.Node) []*v1.Pod {
	return clusterfixture.PodsOn(n.Objects, node.Name, n.pod)
}

// claimsOf has a nil for each claim that is missing.
func (n naive) claimsOf(pod *v1.Pod, ephemeralToo bool) (claims []*v1.PersistentVolumeClaim) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			claims = append(claims, find(n.PersistentVolumeClaims, v.PersistentVolumeClaim.ClaimName))
		} else if v.Ephemeral != nil && ephemeralToo {
			claims = append(claims, find(n.PersistentVolumeClaims, pod.Name+"-"+v.Name))
		}
	}
	return claims
}

func (n naive) classOf(claim *v1.PersistentVolumeClaim) *storagev1.StorageClass {
	return find(n.StorageClasses, *claim.Spec.StorageClassName)
}

func (n naive) volumeOf(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	return find(n.PersistentVolumes, claim.Spec.VolumeName)
}

// rejected reports whether one of the pod's claims rules out every node.
func (n naive) rejected() bool {
	for _, claim := range n.claimsOf(n.pod, true) {
		if claim == nil || claim.Status.Phase == v1.ClaimLost || claim.DeletionTimestamp != nil {
			return true
		}
		waits := n.classOf(claim) != nil && *n.classOf(claim).VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
		if claim.Spec.VolumeName == "" && !waits {
			return true
		}
	}
	return slices.ContainsFunc(n.claimsOf(n.pod, false), func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Spec.VolumeName != "" && n.volumeOf(claim) == nil
	})
}

// filter returns the reasons of the first plugin to refuse the node.
func (n naive) filter(node *v1.Node) []volumefit.Reason {
	_, unboundReason := n.bind(node)
	for _, plugin := range [][]volumefit.Reason{{n.restrictions(node)}, {n.limits(node)}, {n.bound(node), unboundReason}, {n.zones(node)}} {
		if reasons := slices.DeleteFunc(plugin, volumefit.Reason.Fits); len(reasons) > 0 {
			return reasons
		}
	}
	return nil
}

// diskOf returns what identifies an inline disk, or "", and whether readers can share it.
func diskOf(v v1.Volume) (id string, shared bool) {
	switch {
	case v.AWSElasticBlockStore != nil:
		return "ebs " + v.AWSElasticBlockStore.VolumeID, false
	case v.GCEPersistentDisk != nil:
		return "gce " + v.GCEPersistentDisk.PDName, v.GCEPersistentDisk.ReadOnly
	case v.ISCSI != nil:
		return "iscsi " + v.ISCSI.IQN, v.ISCSI.ReadOnly
	case v.RBD != nil:
		return "rbd " + v.RBD.RBDImage, v.RBD.ReadOnly
	default:
		return "", false
	}
}

func (n naive) restrictions(node *v1.Node) volumefit.Reason {
	for _, own := range n.pod.Spec.Volumes {
		for _, other := range n.podsOn(node) {
			for _, held := range other.Spec.Volumes {
				a, aShared := diskOf(own)
				b, bShared := diskOf(held)
				if a != "" && a == b && (!aShared || !bShared) {
					return volumefit.ReasonDiskInUse
				}
			}
		}
	}
	for _, claim := range n.claimsOf(n.pod, false) {
		for _, host := range n.Nodes {
			for _, other := range n.podsOn(host) {
				if slices.Contains(claim.Spec.AccessModes, v1.ReadWriteOncePod) && slices.Contains(n.claimsOf(other, false), claim) {
					return volumefit.ReasonClaimInUse
				}
			}
		}
	}
	return volumefit.ReasonFits
}

// attached returns the distinct volumes of one driver that these pods use.
func (n naive) attached(driver string, pods ...*v1.Pod) map[string]bool {
	byDriver := map[string]map[string]bool{driver: {}}
	add := func(driver, id string) {
		if byDriver[driver] != nil {
			byDriver[driver][id] = true
		}
	}
	for _, pod := range pods {
		for _, v := range pod.Spec.Volumes {
			if v.AWSElasticBlockStore != nil {
				add(ebsDriver, v.AWSElasticBlockStore.VolumeID)
			}
		}
		for _, claim := range n.claimsOf(pod, true) {
			if claim == nil {
				continue
			}
			switch volume, class := n.volumeOf(claim), n.classOf(claim); {
			case volume == nil && class != nil:
				add(strings.Replace(class.Provisioner, ebsPlugin, ebsDriver, 1), "for the claim "+claim.Name)
			case volume == nil:
			case volume.Spec.CSI != nil:
				add(volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)
			case volume.Spec.AWSElasticBlockStore != nil:
				add(ebsDriver, volume.Spec.AWSElasticBlockStore.VolumeID)
			}
		}
	}
	return byDriver[driver]
}

func (n naive) limits(node *v1.Node) volumefit.Reason {
	for _, driver := range cmp.Or(find(n.CSINodes, node.Name), &storagev1.CSINode{}).Spec.Drivers {
		held, added := n.attached(driver.Name, n.podsOn(node)...), 0
		for id := range n.attached(driver.Name, n.pod) {
			if !held[id] {
				added++
			}
		}
		for _, a := range n.VolumeAttachments {
			volume := find(n.PersistentVolumes, *a.Spec.Source.PersistentVolumeName)
			if a.Spec.NodeName == node.Name && a.Spec.Attacher == driver.Name && volume != nil && volume.Spec.CSI != nil {
				held[volume.Spec.CSI.VolumeHandle] = true
			}
		}
		if driver.Allocatable != nil && added > 0 && len(held)+added > int(*driver.Allocatable.Count) {
			return volumefit.ReasonTooManyVolumes
		}
	}
	return volumefit.ReasonFits
}

func (n naive) zones(node *v1.Node) volumefit.Reason {
	zone, hasZone := node.Labels[v1.LabelTopologyZone]
	for _, claim := range n.claimsOf(n.pod, false) {
		volume := cmp.Or(n.volumeOf(claim), &v1.PersistentVolume{})
		zones := cmp.Or(volume.Labels[v1.LabelTopologyZone], volume.Labels[v1.LabelFailureDomainBetaZone])
		if hasZone && zones != "" && !slices.Contains(strings.Split(zones, "__"), zone) {
			return volumefit.ReasonVolumeZone
		}
	}
	return volumefit.ReasonFits
}

// leavesOutAKind reports whether the library would take a kind as left out of the
// snapshot. Table tests cover that, and the naive version does not.
func (n naive) leavesOutAKind() bool {
	return len(n.PersistentVolumes) == 0 && len(n.claimsOf(n.pod, true)) > 0
}
