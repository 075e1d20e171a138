package volumefit_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

const (
	zoneKey = v1.LabelTopologyZone
	driver  = "csi.example.com"
)

// pending makes a claim that waits for a volume.
func pending(name, class, size string, texts ...string) *v1.PersistentVolumeClaim {
	return cf.Fill(cf.Named[v1.PersistentVolumeClaim](name, "metadata: {namespace: shop}",
		"spec: {storageClassName: '"+class+"', accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}"), texts...)
}

// bound makes a claim that is bound to the volume pv-NAME.
func bound(name string, texts ...string) *v1.PersistentVolumeClaim {
	return cf.Fill(pending(name, "csi", "1Gi", "spec: {volumeName: pv-"+name+"}, status: {phase: Bound}"), texts...)
}

// volumeOf makes the CSI volume of a bound claim.
func volumeOf(claim string, texts ...string) *v1.PersistentVolume {
	return cf.Fill(cf.Named[v1.PersistentVolume]("pv-"+claim,
		"spec: {csi: {driver: "+driver+", volumeHandle: "+claim+"}, claimRef: {namespace: shop, name: "+claim+"}}, status: {phase: Bound}"), texts...)
}

// available makes a volume of the class local on one node.
func available(name, node, size string, texts ...string) *v1.PersistentVolume {
	return cf.Fill(cf.Named[v1.PersistentVolume](name, reachedBy(v1.LabelHostname, node),
		"spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: "+size+"}}, status: {phase: Available}"), texts...)
}

func reachedBy(key, value string) string {
	return "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: [" + value + "]}]}]}}}"
}

func class(name, provisioner string, texts ...string) *storagev1.StorageClass {
	return cf.Fill(cf.Named[storagev1.StorageClass](name, "volumeBindingMode: WaitForFirstConsumer, provisioner: "+provisioner), texts...)
}

// room reports the free space of the class pool in a zone.
func room(name, zone, size string, texts ...string) *storagev1.CSIStorageCapacity {
	return cf.Fill(cf.Named[storagev1.CSIStorageCapacity](name,
		"storageClassName: pool, capacity: "+size+", nodeTopology: {matchLabels: {"+zoneKey+": "+zone+"}}"), texts...)
}

func limit(node, driver string, count int) *storagev1.CSINode {
	return cf.Named[storagev1.CSINode](node, fmt.Sprintf("spec: {drivers: [{name: %s, allocatable: {count: %d}}]}", driver, count))
}

func attachment(node, claim string) *storagev1.VolumeAttachment {
	return cf.Named[storagev1.VolumeAttachment](claim, "spec: {attacher: "+driver+", nodeName: "+node+", source: {persistentVolumeName: pv-"+claim+"}}")
}

// mounting writes the volumes of a pod's spec. Each source is a claim's name, or else YAML.
func mounting(sources ...string) string {
	var volumes []string
	for i, source := range sources {
		if !strings.Contains(source, ":") {
			source = "persistentVolumeClaim: {claimName: " + source + "}"
		}
		volumes = append(volumes, fmt.Sprintf("{name: v%d, %s}", i, source))
	}
	return "volumes: [" + strings.Join(volumes, ", ") + "]"
}

// A question is put to the nodes a and b, each in the zone of its name, and x in none.
// There are four classes: local has no provisioner, pool reports its capacity, csi
// does not, and now binds at once.
type question struct {
	pod     *v1.Pod
	objects volumefit.Objects
	options string
}

func everyNode() []string { return []string{"a", "b", "x"} }

// asking makes the question of a pod that mounts these sources, which a semicolon separates.
func asking(sources string, objects ...metav1.Object) question {
	q := question{pod: cf.Pod("new", "", mounting(strings.Split(sources, "; ")...), "metadata: {uid: new}")}
	o := &q.objects
	o.Nodes = []*v1.Node{cf.Node("a", zoneKey+": a"), cf.Node("b", zoneKey+": b"), cf.Node("x", "")}
	o.CSIDrivers = []*storagev1.CSIDriver{cf.Named[storagev1.CSIDriver]("pool.example.com", "spec: {storageCapacity: true}")}
	o.StorageClasses = []*storagev1.StorageClass{
		class("local", "kubernetes.io/no-provisioner"), class("pool", "pool.example.com"), class("csi", driver), class("now", driver, "volumeBindingMode: Immediate"),
	}
	for _, object := range objects {
		switch object := object.(type) {
		case *v1.Node:
			o.Nodes = append(o.Nodes, object)
		case *v1.Pod:
			o.Pods = append(o.Pods, object)
		case *v1.PersistentVolumeClaim:
			o.PersistentVolumeClaims = append(o.PersistentVolumeClaims, object)
		case *v1.PersistentVolume:
			o.PersistentVolumes = append(o.PersistentVolumes, object)
		case *storagev1.StorageClass:
			o.StorageClasses = append(o.StorageClasses, object)
		case *storagev1.CSIStorageCapacity:
			o.CSIStorageCapacities = append(o.CSIStorageCapacities, object)
		case *storagev1.CSINode:
			o.CSINodes = append(o.CSINodes, object)
		case *storagev1.VolumeAttachment:
			o.VolumeAttachments = append(o.VolumeAttachments, object)
		default:
			panic(fmt.Sprintf("no place for a %T", object))
		}
	}
	return q
}

func (q question) with(options string) question {
	q.options = options
	return q
}

func (q question) ask() (*volumefit.Evaluation, error) {
	return volumefit.NewSnapshot(q.objects).Evaluate(q.pod, *cf.Fill(new(volumefit.Options), q.options))
}

func (q question) evaluate(t *testing.T) *volumefit.Evaluation {
	t.Helper()
	eval, err := q.ask()
	cf.Must(t, err)
	return eval
}
