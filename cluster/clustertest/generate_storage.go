package clustertest

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

const (
	// poolDriver reports its capacity. diskDriver has taken over inTreePlugin.
	poolDriver   = "pool.example.com"
	diskDriver   = "ebs.csi.aws.com"
	inTreePlugin = "kubernetes.io/aws-ebs"

	localClass     = "local"
	poolClass      = "pool"
	diskClass      = "disk"
	immediateClass = "immediate"
)

func (g *generator) drawStorage(t *rapid.T) {
	g.drawClasses(t)
	g.drawCapacities(t)
	g.drawCSINodes(t)
	g.PersistentVolumes = draw.Named(t, "free", draw.Pick(t, "at least", 1, 3, 5), 6, func(t *rapid.T) *v1.PersistentVolume {
		return g.drawPersistentVolume(t, draw.Pick(t, "class", localClass, localClass, localClass, poolClass))
	})
	for i, volume := range g.PersistentVolumes {
		size := volume.Spec.Capacity[v1.ResourceStorage]
		size.Add(*resource.NewQuantity(int64(i)<<20, resource.BinarySI))
		volume.Spec.Capacity[v1.ResourceStorage] = size
		finishVolume(volume)
	}
	for _, claim := range draw.Named(t, "claim", 2, 5, drawClaim) {
		g.addClaim(t, claim)
	}
	g.VolumeAttachments = draw.Named(t, "attachment", 0, 2, func(t *rapid.T) *storagev1.VolumeAttachment {
		volume := draw.Pick(t, "volume", g.PersistentVolumes...)
		source := storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name}
		return &storagev1.VolumeAttachment{Spec: storagev1.VolumeAttachmentSpec{Attacher: driverOf(volume.Spec.StorageClassName), NodeName: g.drawNodeName(t), Source: source}}
	})
	identify("attachment", g.VolumeAttachments)
}

func driverOf(class string) string {
	if class == poolClass {
		return poolDriver
	}
	return diskDriver
}

func (g *generator) drawClasses(t *rapid.T) {
	add := func(name, provisioner string, mode storagev1.VolumeBindingMode) {
		class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: &mode}
		if draw.OneIn(t, "allowed topologies", 4) {
			zones := v1.TopologySelectorLabelRequirement{Key: v1.LabelTopologyZone, Values: drawZones(t)}
			class.AllowedTopologies = []v1.TopologySelectorTerm{{MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{zones}}}
		}
		g.StorageClasses = append(g.StorageClasses, class)
	}
	add(localClass, "kubernetes.io/no-provisioner", storagev1.VolumeBindingWaitForFirstConsumer)
	add(poolClass, poolDriver, storagev1.VolumeBindingWaitForFirstConsumer)
	add(diskClass, draw.Pick(t, "provisioner", diskDriver, inTreePlugin), storagev1.VolumeBindingWaitForFirstConsumer)
	add(immediateClass, diskDriver, storagev1.VolumeBindingImmediate)
	identify("class", g.StorageClasses)
}

func drawZones(t *rapid.T) []string {
	return draw.Pick(t, "zones", []string{"a", "b"}, []string{"a"}, []string{"b", "c"}, []string{"b"})
}

// drawCapacities reports by zone or by node, so that no two reports overlap.
func (g *generator) drawCapacities(t *rapid.T) {
	spec := storagev1.CSIDriverSpec{StorageCapacity: new(!draw.OneIn(t, "no capacity tracking", 8))}
	g.CSIDrivers = []*storagev1.CSIDriver{{ObjectMeta: metav1.ObjectMeta{Name: poolDriver}, Spec: spec}}
	key, domains := v1.LabelTopologyZone, nodeLabels()[v1.LabelTopologyZone]
	if rapid.Bool().Draw(t, "capacity by node") {
		key, domains = v1.LabelHostname, Scenario{Objects: g.Objects}.NodeNames()
	}
	for _, domain := range domains {
		if draw.OneIn(t, "no report", 8) {
			continue
		}
		capacity := &storagev1.CSIStorageCapacity{
			ObjectMeta:       metav1.ObjectMeta{Namespace: homeNamespace, Name: "pool-" + domain},
			StorageClassName: poolClass,
			NodeTopology:     &metav1.LabelSelector{MatchLabels: map[string]string{key: domain}},
			Capacity:         new(drawQuantity(t, "capacity", "100Gi", "20Gi", "10Gi", "4Gi")),
		}
		if draw.OneIn(t, "maximum size", 5) {
			capacity.MaximumVolumeSize = new(drawSize(t))
		}
		g.CSIStorageCapacities = append(g.CSIStorageCapacities, capacity)
	}
	identify("driver", g.CSIDrivers)
	identify("capacity", g.CSIStorageCapacities)
}

func (g *generator) drawCSINodes(t *rapid.T) {
	for i, node := range g.Nodes {
		if i > 0 && draw.OneIn(t, "no CSINode", 10) {
			continue
		}
		csiNode := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
		if rapid.Bool().Draw(t, "announces migration") {
			metav1.SetMetaDataAnnotation(&csiNode.ObjectMeta, v1.MigratedPluginsAnnotationKey, inTreePlugin)
		}
		for _, name := range []string{poolDriver, diskDriver} {
			driver := storagev1.CSINodeDriver{Name: name, NodeID: node.Name}
			if rapid.Bool().Draw(t, "limited") {
				driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(draw.Pick[int32](t, "limit", 2, 1, 3, 0))}
			}
			if !draw.OneIn(t, "not installed", 10) {
				csiNode.Spec.Drivers = append(csiNode.Spec.Drivers, driver)
			}
		}
		g.CSINodes = append(g.CSINodes, csiNode)
	}
	identify("csinode", g.CSINodes)
}
