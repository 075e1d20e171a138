package clustertest

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

func drawSize(t *rapid.T) resource.Quantity { return drawQuantity(t, "size", "5Gi", "1Gi", "10Gi") }

func drawVolumeMode(t *rapid.T) *v1.PersistentVolumeMode {
	if draw.OneIn(t, "block", 16) {
		return new(v1.PersistentVolumeBlock)
	}
	return new(v1.PersistentVolumeFilesystem)
}

func drawAccessModes(t *rapid.T) []v1.PersistentVolumeAccessMode {
	if draw.OneIn(t, "one pod only", 6) {
		return []v1.PersistentVolumeAccessMode{v1.ReadWriteOncePod}
	}
	return []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
}

// drawPersistentVolume draws an Available volume, which [finishVolume] completes
// once it has a name.
func (g *generator) drawPersistentVolume(t *rapid.T, class string) *v1.PersistentVolume {
	volume := &v1.PersistentVolume{Status: v1.PersistentVolumeStatus{Phase: v1.VolumeAvailable}}
	volume.Spec = v1.PersistentVolumeSpec{
		StorageClassName: class, AccessModes: drawAccessModes(t), VolumeMode: drawVolumeMode(t),
		Capacity: v1.ResourceList{v1.ResourceStorage: drawQuantity(t, "size", "10Gi", "5Gi", "20Gi")},
	}
	if rapid.Bool().Draw(t, "labelled") {
		metav1.SetMetaDataLabel(&volume.ObjectMeta, "speed", "fast")
	}
	switch {
	case class == localClass:
		volume.Spec.Local = &v1.LocalVolumeSource{Path: "/mnt/disk"}
	case class != poolClass && draw.OneIn(t, "in-tree", 3):
		volume.Spec.AWSElasticBlockStore = &v1.AWSElasticBlockStoreVolumeSource{}
	default:
		volume.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: driverOf(class)}
	}
	switch {
	case class == localClass && rapid.Bool().Draw(t, "on one node"):
		volume.Spec.NodeAffinity = reachableFrom(v1.LabelHostname, g.drawNodeName(t))
	case class == localClass || draw.OneIn(t, "node affinity", 4):
		volume.Spec.NodeAffinity = reachableFrom(v1.LabelTopologyZone, drawZones(t)...)
	case !draw.OneIn(t, "no zone label", 4):
		key := draw.Pick(t, "key", v1.LabelTopologyZone, v1.LabelFailureDomainBetaZone)
		metav1.SetMetaDataLabel(&volume.ObjectMeta, key, strings.Join(drawZones(t), "__"))
	}
	return volume
}

func finishVolume(volume *v1.PersistentVolume) {
	identify("volume", []*v1.PersistentVolume{volume})
	if source := volume.Spec.CSI; source != nil {
		source.VolumeHandle = "vol-" + volume.Name
	}
	if source := volume.Spec.AWSElasticBlockStore; source != nil {
		source.VolumeID = "vol-" + volume.Name
	}
}

func reachableFrom(key string, values ...string) *v1.VolumeNodeAffinity {
	term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}}}
	return &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}}
}

func drawClaimSpec(t *rapid.T) v1.PersistentVolumeClaimSpec {
	spec := v1.PersistentVolumeClaimSpec{
		StorageClassName: new(draw.Pick(t, "class", poolClass, localClass, diskClass)),
		AccessModes:      drawAccessModes(t), VolumeMode: drawVolumeMode(t),
		Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: drawSize(t)}},
	}
	if draw.OneIn(t, "immediate", 16) {
		spec.StorageClassName = new(immediateClass)
	}
	if draw.OneIn(t, "selector", 10) {
		spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"speed": "fast"}}
	}
	return spec
}

func drawClaim(t *rapid.T) *v1.PersistentVolumeClaim {
	return &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: homeNamespace}, Spec: drawClaimSpec(t)}
}

// addClaim draws how far a named claim has come on its way to a volume.
func (g *generator) addClaim(t *rapid.T, claim *v1.PersistentVolumeClaim) {
	identify("claim", []*v1.PersistentVolumeClaim{claim})
	claim.Status.Phase = v1.ClaimPending
	g.PersistentVolumeClaims = append(g.PersistentVolumeClaims, claim)
	switch {
	case draw.OneIn(t, "bound", 3):
		volume := g.addVolumeFor(t, claim)
		volume.Status.Phase, claim.Status.Phase, claim.Spec.VolumeName = v1.VolumeBound, v1.ClaimBound, volume.Name
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, claims.BindCompletedAnnotation, "yes")
		if draw.OneIn(t, "gone wrong", 32) {
			draw.Pick(t, "how",
				func() { claim.DeletionTimestamp = new(metav1.Unix(1, 0)) },
				func() { claim.Spec.VolumeName = "gone" },
				func() { claim.Spec.VolumeName, claim.Status.Phase = "gone", v1.ClaimLost },
			)()
		}
	case draw.OneIn(t, "volume set aside", 10):
		g.addVolumeFor(t, claim)
	case draw.OneIn(t, "node selected", 10):
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, claims.SelectedNodeAnnotation, g.drawNodeName(t))
	}
}

func (g *generator) addVolumeFor(t *rapid.T, claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	volume := g.drawPersistentVolume(t, *claim.Spec.StorageClassName)
	volume.Name, volume.Spec.AccessModes, volume.Spec.VolumeMode = "for-"+claim.Name, claim.Spec.AccessModes, claim.Spec.VolumeMode
	volume.Spec.Capacity[v1.ResourceStorage] = resource.MustParse("12Gi")
	volume.Spec.ClaimRef = &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	finishVolume(volume)
	g.PersistentVolumes = append(g.PersistentVolumes, volume)
	return volume
}

// addEphemeralClaims does the work of the ephemeral volume controller.
func (g *generator) addEphemeralClaims(t *rapid.T, pod *v1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		name, _ := claims.NameOf(pod, &volume)
		owner := metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))
		g.addClaim(t, &v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*owner}},
			Spec:       volume.Ephemeral.VolumeClaimTemplate.Spec,
		})
	}
}

// drawVolumes draws a pod's volumes, none of which shares a claim with another.
func (g *generator) drawVolumes(t *rapid.T) (volumes []v1.Volume) {
	add := func(source v1.VolumeSource) {
		volumes = append(volumes, v1.Volume{Name: fmt.Sprint("v", len(volumes)), VolumeSource: source})
	}
	for _, claim := range rapid.Permutation(g.PersistentVolumeClaims).Draw(t, "claims")[:draw.Pick(t, "how many", 1, 2, 1, 0)] {
		add(claimSource(claim.Name))
	}
	if draw.OneIn(t, "ephemeral volume", 8) {
		add(v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{VolumeClaimTemplate: &v1.PersistentVolumeClaimTemplate{Spec: drawClaimSpec(t)}}})
	}
	if draw.OneIn(t, "inline disk", 3) {
		add(drawDisk(t))
	}
	return volumes
}

func claimSource(name string) v1.VolumeSource {
	return v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
}

func drawDisk(t *rapid.T) v1.VolumeSource {
	id, readOnly := draw.Pick(t, "disk", "one", "one", "two"), rapid.Bool().Draw(t, "read-only")
	return draw.Pick(t, "kind",
		v1.VolumeSource{AWSElasticBlockStore: &v1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + id, ReadOnly: readOnly}},
		v1.VolumeSource{GCEPersistentDisk: &v1.GCEPersistentDiskVolumeSource{PDName: id, ReadOnly: readOnly}},
		v1.VolumeSource{ISCSI: &v1.ISCSIVolumeSource{TargetPortal: "192.0.2.1", IQN: "iqn.2020-01.com.example:" + id, ReadOnly: readOnly}},
		v1.VolumeSource{RBD: &v1.RBDVolumeSource{CephMonitors: []string{"192.0.2.1"}, RBDPool: "rbd", RBDImage: id, ReadOnly: readOnly}},
	)
}
