package localstorage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

const (
	topoLVM    = "topolvm.io"
	openEBSLVM = "local.csi.openebs.io"
	openEBSZFS = "zfs.csi.openebs.io"
)

// withClasses adds the classes c0, c1 and so on, whose parameters are given as
// "key=value key=value". Each reports 10Gi on node a.
func withClasses(snap *localstorage.Snapshot, provisioner string, reported metav1.Time, parameters ...string) *localstorage.Snapshot {
	driver := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: provisioner}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}
	for i, pairs := range parameters {
		name := fmt.Sprint("c", i)
		o := capacity(name, "10Gi", "", "a")
		o.CSIStorageCapacities[0].StorageClassName, o.CSIStorageCapacities[0].ManagedFields = name, []metav1.ManagedFieldsEntry{{Time: &reported}}
		o.StorageClasses = sf.List(sf.Class(name, provisioner, strings.Fields(strings.ReplaceAll(pairs, "=", " "))...))
		o.CSIDrivers = sf.List(driver)
		snap = snap.With(o)
	}
	return snap
}

func TestWhichClassesShareTheirSpace(t *testing.T) {
	for _, c := range []struct {
		provisioner, first, second string
		shared                     bool
	}{
		{topoLVM, "fstype=xfs", "fstype=ext4", true},
		{topoLVM, "topolvm.io/device-class=ssd", "topolvm.io/device-class=ssd", true},
		{topoLVM, "topolvm.io/device-class=ssd", "topolvm.io/device-class=hdd", false},
		{openEBSLVM, "volgroup=vg", "VolGroup=vg", true},
		{openEBSLVM, "volgroup=vg", "volgroup=other", false},
		{openEBSLVM, "volgroup=vg", "volgroup=vg thinProvision=yes", false},
		{openEBSLVM, "vgpattern=vg.*", "vgpattern=vg.*", false},
		{openEBSZFS, "poolname=tank/a", "poolname=tank/b", true},
		{openEBSZFS, "poolname=tank", "poolname=tank fstype=zfs", false},
		{csiDriver, "", "", false},
	} {
		snap := withClasses(cluster(), c.provisioner, never, c.first, c.second)
		x, y := sf.Claim("x", "c0", "6Gi"), sf.Claim("y", "c1", "6Gi")
		what := fmt.Sprint(c)
		sf.Same(t, what+" in one pod", !evaluate(t, snap, "db", x, y).Filter("a").Fits(), c.shared)
		sf.Same(t, what+" after a reservation", !evaluate(t, snap.With(reserve(t, evaluate(t, snap, "first", x), "a")), "db", y).Filter("a").Fits(), c.shared)
		sf.Same(t, what+" after an annotation", !evaluate(t, snap.With(claims(sf.Selected(x, "a"))), "db", y).Filter("a").Fits(), c.shared)
	}
}

func TestAClassWithoutAPoolStillTakesFromItsVolumeGroup(t *testing.T) {
	snap := withClasses(cluster(), topoLVM, never, "fstype=xfs")
	immediate := sf.Class("immediate", topoLVM)
	immediate.VolumeBindingMode = nil
	snap = snap.With(objects{StorageClasses: sf.List(immediate, sf.Class("new", topoLVM), sf.Class("hdd", topoLVM, "topolvm.io/device-class", "hdd"))})
	young := func(class string) objects {
		o := volume(sf.Claim("other", class, "6Gi"), "a", time.Second)
		o.PersistentVolumes[0].Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: topoLVM}
		return o
	}
	sf.Same(t, "a young volume that was bound at once", freeGiB(t, snap.With(young("immediate")), "c0", "a"), sf.List[int64](4))
	sf.Same(t, "an annotated claim", freeGiB(t, snap.With(claims(sf.Selected(sf.Claim("other", "new", "6Gi"), "a"))), "c0", "a"), sf.List[int64](4))
	sf.Same(t, "another group's volume", freeGiB(t, snap.With(young("hdd")), "c0", "a"), sf.List[int64](10))
}

func TestAClassThatIsCheckedOneVolumeAtATime(t *testing.T) {
	snap := withClasses(cluster(), openEBSLVM, never, "vgpattern=vg.*")
	eval := evaluate(t, snap, "db", sf.Claim("x", "c0", "9Gi"), sf.Claim("y", "c0", "9Gi"))
	sf.Same(t, "why", why(eval, "a"), "csi/c0: 18Gi requested, 10Gi free, checked one volume at a time")
	sf.Same(t, "too large alone", evaluate(t, snap, "db", sf.Claim("x", "c0", "11Gi")).Filter("a"), localstorage.ReasonTooSmall)
}

func TestOpenEBSRoundsUp(t *testing.T) {
	snap := withClasses(cluster(), openEBSLVM, never, "volgroup=vg")
	for size, want := range map[string]int64{"1": 1 << 20, "1000Mi": 1000 << 20, "1Gi": gib, "1100Mi": 2 * gib} {
		sf.Same(t, size, reserve(t, evaluate(t, snap, "db", sf.Claim("x", "c0", size)), "a").Reservations[0].Volumes[0].Size, want)
	}
}

func TestAReportShowsAVolumeOnlyAfterItsDriversLag(t *testing.T) {
	claim := sf.Claim("other", "c0", "6Gi")
	pv := volume(claim, "a", 150*time.Second)
	pv.PersistentVolumes[0].Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: openEBSLVM}
	for later, want := range map[time.Duration]int64{time.Second: 4, time.Minute: 4, 61 * time.Second: 10} {
		snap := withClasses(cluster(), openEBSLVM, sf.Ago(150*time.Second-later), "volgroup=vg").With(claims(sf.Bound(claim))).With(pv)
		sf.Same(t, later.String(), freeGiB(t, snap, "c0", "a"), sf.List(want))
	}
}

func TestACallerAddsAndOverridesDrivers(t *testing.T) {
	rows := objects{Drivers: map[string]localstorage.Driver{csiDriver: {GroupParameter: "array", RoundTo: []int64{4 * gib}}, topoLVM: {}}}
	inFlight := claims(sf.Selected(sf.Claim("x", "c0", "5Gi"), "a"))
	for provisioner, want := range map[string][2]int64{csiDriver: {10, 2}, topoLVM: {5, 10}} {
		snap := withClasses(cluster(), provisioner, never, "array=one", "array=one").With(inFlight)
		sf.Same(t, provisioner+" with the row", freeGiB(t, snap.With(rows), "c1", "a"), want[1:])
		sf.Same(t, provisioner+" without it again", freeGiB(t, snap.With(rows).Without(rows), "c1", "a"), want[:1])
	}
}

func TestCarinaTakesTheRoomiestRawDiskUnderSpreadout(t *testing.T) {
	for strategy, want := range map[localstorage.Strategy]string{localstorage.Binpack: "raw/sdb", localstorage.Spreadout: "raw/sdc"} {
		config := &localstorage.Config{Strategy: strategy, DiskSelectors: []localstorage.DiskSelector{{Name: "raw", Policy: localstorage.PolicyRaw}}}
		snap := cluster().With(objects{Config: config}).With(report("a", free{"raw/sdb": 50, "raw/sdc": 100}))
		sf.Same(t, string(strategy), reserve(t, evaluate(t, snap, "db", sf.Claim("x", "raw", "40Gi")), "a").Reservations[0].Volumes[0].Pool, want)
	}
}

func TestOnlyCarinaFollowsCarinasStrategy(t *testing.T) {
	snap := cluster().With(capacity("tight", "5Gi", "", "a")).With(capacity("roomy", "9Gi", "", "a"))
	snap = snap.With(objects{Config: &localstorage.Config{Strategy: localstorage.Spreadout}})
	sf.Same(t, "pool", reserve(t, evaluate(t, snap, "db", sf.Claim("x", "csi", "4Gi")), "a").Reservations[0].Volumes[0].Pool, "csi/tight")
}

func TestAnotherDriversBoundClaimNeedsNoVolume(t *testing.T) {
	sf.Same(t, "feasible", evaluate(t, cluster(), "db", sf.Bound(sf.Claim("x", "csi", "4Gi"))).Feasible(), sf.List("a", "b"))
}
