package localstorage_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestCapacityAndMaximumVolumeSize(t *testing.T) {
	for _, c := range []struct {
		capacity, maximum, claims string
		score                     int64 // -1 if refused
	}{
		{"10Gi", "", "10Gi", 100},
		{"10Gi", "", "10737418241", -1},
		{"10Gi", "", "2Gi 3Gi", 50},
		{"10Gi", "4Gi", "5Gi", -1},
		{"10Gi", "4Gi", "4Gi 4Gi", 80},
		{"10Gi", "4Gi", "4Gi 4Gi 4Gi", -1},
		{"5Gi", "10Gi", "8Gi", 100},
		{"5Gi", "10Gi", "8Gi 1Gi", -1},
		{"", "4Gi", "4Gi 4Gi 4Gi", 0},
		{"", "", "0", -1},
		{"0", "", "0", 0},
		{"-1", "", "0", -1},
		{"8Ei", "", "8Ei", 100},
		{"8Ei", "", "8Ei 8Ei 2", -1},
		{"10Gi", "", "-8Ei 11Gi", -1},
	} {
		var own []*v1.PersistentVolumeClaim
		for i, size := range strings.Fields(c.claims) {
			own = append(own, sf.Claim(fmt.Sprint("data", i), "csi", size))
		}
		eval := evaluate(t, cluster().With(capacity("pool", c.capacity, c.maximum, "a")), "db", own...)
		sf.Same(t, fmt.Sprint(c, " fits"), eval.Filter("a").Fits(), c.score >= 0)
		sf.Same(t, fmt.Sprint(c, " score"), eval.Score(sf.List("a"))[0], max(c.score, 0))
	}
}

func TestAPoolOfSeveralNodesIsShared(t *testing.T) {
	snap := cluster().With(capacity("zone", "10Gi", "", "a", "b"))
	reserved := snap.With(reserve(t, evaluate(t, snap, "db", sf.Claim("data", "csi", "6Gi")), "a"))
	sf.Same(t, "after a reservation", freeGiB(t, reserved, "csi", "b"), sf.List[int64](4))
	sf.Same(t, "after an annotation", freeGiB(t, snap.With(claims(sf.Selected(sf.Claim("data", "csi", "6Gi"), "a"))), "csi", "b"), sf.List[int64](4))
	sf.Same(t, "after the pool came back", freeGiB(t, reserved.Without(capacity("zone", "", "")).With(capacity("zone", "9Gi", "", "b")), "csi", "b"), sf.List[int64](3))
}

func TestClaimsTakeTheTightestPoolLargestFirst(t *testing.T) {
	snap := cluster().With(capacity("x", "10Gi", "", "a")).With(capacity("y", "7Gi", "", "a"))
	eval := evaluate(t, snap, "db", sf.Claim("small", "csi", "4Gi"), sf.Claim("medium", "csi", "6Gi"), sf.Claim("large", "csi", "7Gi"))
	var pools []string
	for _, v := range reserve(t, eval, "a").Reservations[0].Volumes {
		pools = append(pools, v.Name+" in "+v.Pool)
	}
	sf.Same(t, "pools", pools, sf.List("large in csi/y", "medium in csi/x", "small in csi/x"))
}

func TestPoolsFollowANodesLabels(t *testing.T) {
	relabelled := sf.Nodes("b")
	relabelled[0].Labels[v1.LabelHostname] = "a"
	other := capacity("other", "10Gi", "", "b")
	other.CSIStorageCapacities[0].StorageClassName = "other"
	snap, claim := cluster().With(capacity("pool", "10Gi", "", "a")), sf.Claim("data", "csi", "1Gi")
	var got []localstorage.Reason
	for _, change := range sf.List(objects{}, other, objects{Nodes: relabelled}, objects{Nodes: sf.Nodes("b")}) {
		snap = snap.With(change)
		got = append(got, evaluate(t, snap, "db", claim).Filter("b"))
	}
	sf.Same(t, "verdicts", got, sf.List(localstorage.ReasonNoReport, localstorage.ReasonNoSuchPool, localstorage.ReasonFits, localstorage.ReasonNoSuchPool))
}

func TestClaimsThatCapacityDoesNotConcern(t *testing.T) {
	claim, immediate := sf.Claim("data", "csi", "1Gi"), sf.Class("csi", csiDriver)
	immediate.VolumeBindingMode = nil
	prebound, sizeless := claim.DeepCopy(), claim.DeepCopy()
	prebound.Spec.VolumeName, sizeless.Spec.Resources.Requests = "pv", nil
	driver := objects{CSIDrivers: sf.List(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: csiDriver}})}
	for name, eval := range map[string]*localstorage.Evaluation{
		"no driver":         evaluate(t, cluster().Without(driver), "db", claim),
		"tracking off":      evaluate(t, cluster().With(driver), "db", claim),
		"immediate binding": evaluate(t, cluster().With(objects{StorageClasses: sf.List(immediate)}), "db", claim),
		"a named volume":    evaluate(t, cluster(), "db", prebound),
		"no size":           evaluate(t, cluster(), "db", sizeless),
	} {
		sf.Same(t, name, sf.List(eval.HasFilter(), eval.HasScore()), sf.List(false, false))
		sf.Same(t, name, eval.Score(sf.List("a", "unknown")), sf.List[int64](50, 0))
	}
}

func TestAnAvailableVolumeServesOnlyAClaimThatItSuits(t *testing.T) {
	spare := func(name, size string, change func(*v1.PersistentVolumeSpec)) objects {
		pv := storagekit.Provision(sf.Claim(name, "csi", size), "a", never)
		pv.Spec.ClaimRef, pv.Status.Phase = nil, v1.VolumeAvailable
		change(&pv.Spec)
		return objects{PersistentVolumes: sf.List(pv)}
	}
	asItIs := func(*v1.PersistentVolumeSpec) {}
	claim, snap := sf.Claim("data", "csi", "5Gi"), cluster().With(capacity("small", "1Gi", "", "a", "b"))
	for name, c := range map[string]struct {
		volume objects
		want   []string
	}{
		"on one node":     {spare("v", "5Gi", asItIs), sf.List("a")},
		"anywhere":        {spare("v", "5Gi", func(s *v1.PersistentVolumeSpec) { s.NodeAffinity = nil }), sf.List("a", "b")},
		"too small":       {spare("v", "4Gi", asItIs), nil},
		"of another mode": {spare("v", "5Gi", func(s *v1.PersistentVolumeSpec) { s.VolumeMode = new(v1.PersistentVolumeBlock) }), nil},
		"another's":       {spare("v", "5Gi", func(s *v1.PersistentVolumeSpec) { s.ClaimRef = &v1.ObjectReference{Name: "other"} }), nil},
	} {
		sf.Same(t, name, evaluate(t, snap.With(c.volume), "db", claim).Feasible(), c.want)
	}
	snap = snap.With(spare("v", "5Gi", asItIs))
	sf.Same(t, "why", why(evaluate(t, snap, "db", claim), "a"), "claim data is not checked, because an Available volume can serve it")
	sf.Same(t, "once it is to be provisioned", evaluate(t, snap, "db", sf.Selected(claim, "a")).Filter("a"), localstorage.ReasonTooSmall)
	twin := sf.Claim("logs", "csi", "5Gi")
	sf.Same(t, "one for two claims", evaluate(t, snap, "db", claim, twin).Feasible(), nil)
	held := reserve(t, evaluate(t, snap, "db", claim), "a")
	sf.Same(t, "reserved for another", evaluate(t, snap.With(held), "other", twin).Feasible(), nil)
	sf.Same(t, "reserved for itself", evaluate(t, snap.With(held), "db", claim).Feasible(), sf.List("a"))
	sf.Same(t, "released", evaluate(t, snap.With(held).Without(held), "other", twin).Feasible(), sf.List("a"))
	sf.Same(t, "two for two", evaluate(t, snap.With(spare("w", "9Gi", asItIs)), "db", claim, twin).Feasible(), sf.List("a"))
}

func TestAClassWithoutItsCSIDriverSaysThatItIsNotChecked(t *testing.T) {
	driver := objects{CSIDrivers: sf.List(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: csiDriver}})}
	eval := evaluate(t, cluster().Without(driver).With(capacity("x", "10Gi", "", "a")), "db", sf.Claim("data", "csi", "500Gi"))
	sf.Same(t, "why", why(eval, "a"), "claim data is not checked, because the snapshot has no CSIDriver for its class")
}
