package localstorage_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 100) }

type objects = localstorage.Objects

const (
	carina    = "carina.storage.io"
	prefix    = carina + "/"
	csiDriver = "lvm.csi.example.com"
	gib       = int64(1 << 30)
)

// cluster has the nodes a and b, and no reports. Its classes are named for what
// they ask: ssd (an LVM group), raw, whole (an exclusive disk of raw) and csi.
func cluster() *localstorage.Snapshot {
	const group = prefix + "disk-group-name"
	return localstorage.NewSnapshot(objects{
		Nodes:      sf.Nodes("a", "b"),
		CSIDrivers: sf.List(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: csiDriver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}),
		StorageClasses: sf.List(sf.Class("ssd", carina, group, "ssd"), sf.Class("raw", carina, group, "raw"),
			sf.Class("whole", carina, group, "raw", prefix+"exclusively-raw-disk", "true"), sf.Class("csi", csiDriver)),
		Config: &localstorage.Config{DiskSelectors: []localstorage.DiskSelector{{Name: "ssd"}, {Name: "raw", Policy: localstorage.PolicyRaw}}},
	})
}

type free = map[string]localstorage.Amount

func report(node string, pools free) objects {
	r := &localstorage.NodeStorageResource{ObjectMeta: metav1.ObjectMeta{Name: node}}
	r.Status.Allocatable = free{}
	for pool, size := range pools {
		r.Status.Allocatable[prefix+pool] = size
	}
	return objects{NodeStorageResources: sf.List(r)}
}

// capacity returns a pool of the class csi. An empty size is left unset.
func capacity(name, size, maximum string, nodes ...string) objects {
	c := &storagev1.CSIStorageCapacity{ObjectMeta: metav1.ObjectMeta{Namespace: "csi", Name: name}, StorageClassName: "csi"}
	c.NodeTopology = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1.LabelHostname, Operator: metav1.LabelSelectorOpIn, Values: nodes}}}
	if size != "" {
		c.Capacity = new(resource.MustParse(size))
	}
	if maximum != "" {
		c.MaximumVolumeSize = new(resource.MustParse(maximum))
	}
	return objects{CSIStorageCapacities: sf.List(c)}
}

// forBothDrivers runs a test on an LVM group and on a CSI pool. room reports this
// many GiB on a node, at a time that may be zero.
func forBothDrivers(t *testing.T, test func(t *testing.T, class string, room func(node string, gib int64, at metav1.Time) objects)) {
	t.Run("Carina", func(t *testing.T) {
		test(t, "ssd", func(node string, size int64, at metav1.Time) objects {
			o := report(node, free{"ssd": localstorage.Amount(size)})
			o.NodeStorageResources[0].Status.SyncTime = at
			return o
		})
	})
	t.Run("CSI", func(t *testing.T) {
		test(t, "csi", func(node string, size int64, at metav1.Time) objects {
			o := capacity(node, "", "", node)
			c := o.CSIStorageCapacities[0]
			c.Capacity, c.ManagedFields = new(storagekit.Bytes(size*gib)), []metav1.ManagedFieldsEntry{{Time: &at}}
			return o
		})
	})
}

var never metav1.Time

func claims(list ...*v1.PersistentVolumeClaim) objects { return objects{PersistentVolumeClaims: list} }

// volume returns the claim's volume, made on the node this long ago.
func volume(claim *v1.PersistentVolumeClaim, node string, age time.Duration) objects {
	pv := storagekit.Provision(claim, node, sf.Ago(age))
	pv.Spec.CSI.Driver = csiDriver
	if pv.Spec.StorageClassName != "csi" {
		pv.Spec.CSI.Driver, pv.Spec.CSI.VolumeAttributes = carina, map[string]string{prefix + "node": node}
	}
	return objects{PersistentVolumes: sf.List(pv)}
}

func present() localstorage.Options { return localstorage.Options{Now: storagekit.Now()} }

// evaluate evaluates a pod with these claims, which it adds to a fork.
func evaluate(t *testing.T, snap *localstorage.Snapshot, pod string, own ...*v1.PersistentVolumeClaim) *localstorage.Evaluation {
	t.Helper()
	eval, err := snap.With(claims(own...)).Evaluate(sf.Pod(pod, own...), present())
	sf.Must(t, err)
	return eval
}

func reserve(t *testing.T, eval *localstorage.Evaluation, node string) objects {
	t.Helper()
	r, err := eval.Reserve(node)
	sf.Must(t, err)
	return objects{Reservations: sf.List(r)}
}

// freeGiB returns what a newcomer finds free in each pool of the class on a node.
func freeGiB(t *testing.T, snap *localstorage.Snapshot, class, node string) []int64 {
	t.Helper()
	var sizes []int64
	for _, pool := range evaluate(t, snap, "newcomer", sf.Claim("newcomer", class, "1Gi")).Explain(sf.List(node))[0].Pools {
		sizes = append(sizes, pool.Free/gib)
	}
	return sizes
}

func why(eval *localstorage.Evaluation, node string) string {
	return eval.Explain(sf.List(node))[0].String()
}
