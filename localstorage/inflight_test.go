package localstorage_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestAClaimIsChargedOnceAtEveryStage(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		claim := sf.Claim("data", class, "6Gi")
		start := cluster().With(room("a", 20, never)).With(claims(claim))
		held := reserve(t, evaluate(t, start, "db", claim), "a")
		selected, pv := sf.Selected(claim, "a"), volume(claim, "a", time.Second)
		for _, stage := range []struct {
			name   string
			change []objects
			spent  bool
		}{
			{"annotated", sf.List(claims(selected)), false},
			{"the volume seen first", sf.List(claims(selected), pv), false},
			{"the binding seen first", sf.List(claims(sf.Bound(selected))), false},
			{"both seen", sf.List(claims(sf.Bound(selected)), pv), true},
			{"both seen, without the annotation", sf.List(claims(sf.Bound(claim)), pv), true},
			{"reported", sf.List(claims(sf.Bound(selected)), pv, room("a", 14, sf.Ago(0))), true},
		} {
			snap := start
			for _, change := range stage.change {
				snap = snap.With(change)
			}
			sf.Same(t, stage.name+": free", freeGiB(t, snap.With(held), class, "a"), sf.List[int64](14))
			sf.Same(t, stage.name+": free after a restart", freeGiB(t, snap, class, "a"), sf.List[int64](14))
			sf.Same(t, stage.name+": spent", len(snap.With(held).SpentReservations()) == 1, stage.spent)
		}
	})
}

func TestAClaimIsNotChargedAgainstItself(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		claim, snap := sf.Claim("data", class, "10Gi"), cluster().With(room("a", 10, never)).With(room("b", 10, never))
		snap = snap.With(reserve(t, evaluate(t, snap, "db", claim), "a"))
		sf.Same(t, "with its reservation", evaluate(t, snap, "db", claim).Feasible(), sf.List("a", "b"))

		eval := evaluate(t, snap.With(volume(claim, "a", time.Second)), "db", sf.Selected(claim, "a"))
		sf.Same(t, "with its annotation and volume", sf.List(eval.Filter("a"), eval.Filter("b")), sf.List(localstorage.ReasonFits, localstorage.ReasonPinnedElsewhere))
		sf.Same(t, "scores", eval.Score(sf.List("a", "b")), sf.List[int64](100, 0))
	})
}

func TestTheGracePeriod(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		now, other, own := storagekit.Now(), sf.Claim("other", class, "6Gi"), sf.Claim("data", class, "6Gi")
		lag := localstorage.DefaultDrivers()[map[string]string{"ssd": carina}[class]].Lag
		for name, c := range map[string]struct {
			age      time.Duration
			reported metav1.Time
			options  localstorage.Options
			retryIn  time.Duration // 0 if the pod fits
		}{
			"young":                      {30 * time.Second, sf.Ago(time.Minute), present(), 90 * time.Second},
			"reported a moment too soon": {30 * time.Second, sf.Ago(30*time.Second - lag), present(), 90 * time.Second},
			"reported since":             {30 * time.Second, sf.Ago(29*time.Second - lag), present(), 0},
			"from a clock that is ahead": {-25 * time.Hour, never, present(), 25*time.Hour + 2*time.Minute},
			"at the very end":            {2 * time.Minute, never, present(), 0},
			"a longer period":            {30 * time.Hour, never, localstorage.Options{Now: now, GracePeriod: 31 * time.Hour}, time.Hour},
			"without the time":           {time.Second, never, localstorage.Options{}, 119 * time.Second},
			"no time, an older report":   {time.Minute, sf.Ago(time.Hour), localstorage.Options{}, time.Minute},
			"no time, a newer report":    {time.Hour, sf.Ago(time.Minute), localstorage.Options{}, 0},
		} {
			snap := cluster().With(room("a", 10, c.reported)).With(claims(sf.Bound(other), own)).With(volume(other, "a", c.age))
			eval, err := snap.Evaluate(sf.Pod("db", own), c.options)
			sf.Must(t, err)
			at, ok := eval.RetryAt()
			sf.Same(t, name+": refused, and to be retried", sf.List(!eval.Filter("a").Fits(), ok), sf.List(c.retryIn > 0, c.retryIn > 0))
			if ok {
				sf.Same(t, name+": retry in", at.Sub(now), c.retryIn)
				c.options.Now = at
				eval, _ = snap.Evaluate(sf.Pod("db", own), c.options)
				sf.Same(t, name+": on the retry", eval.Filter("a"), localstorage.ReasonFits)
			}
		}
	})
}

func TestNoRetryWhereTheGracePeriodIsNotToBlame(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		other := sf.Claim("other", class, "6Gi")
		snap := cluster().With(room("a", 10, never)).With(claims(sf.Bound(other))).With(volume(other, "a", time.Second))
		for _, size := range sf.List("4Gi", "11Gi") {
			_, ok := evaluate(t, snap, "db", sf.Claim("data", class, size)).RetryAt()
			sf.Same(t, "a retry for "+size, ok, false)
		}
	})
}

func TestABoundClaimWithoutItsVolumeIsChargedUnlessAllVolumesAreLeftOut(t *testing.T) {
	own := sf.Claim("data", "ssd", "6Gi")
	snap := cluster().With(report("a", free{"ssd": 10})).With(claims(own, sf.Bound(sf.Selected(sf.Claim("other", "ssd", "6Gi"), "a"))))
	withoutTheTime := func(snap *localstorage.Snapshot) localstorage.Reason {
		eval, err := snap.Evaluate(sf.Pod("db", own), localstorage.Options{})
		sf.Must(t, err)
		return eval.Filter("a")
	}
	sf.Same(t, "with the time", evaluate(t, snap, "db", own).Filter("a"), localstorage.ReasonTooSmall)
	sf.Same(t, "with another volume", withoutTheTime(snap.With(volume(sf.Claim("far", "ssd", "1Gi"), "b", time.Hour))), localstorage.ReasonTooSmall)
	sf.Same(t, "with neither", withoutTheTime(snap), localstorage.ReasonFits)
}

func TestWithoutAClockTheNewestVolumeGivesTheTime(t *testing.T) {
	forBothDrivers(t, func(t *testing.T, class string, room roomFunc) {
		own := sf.Claim("data", class, "1Gi")
		free := func(snap *localstorage.Snapshot) int64 {
			eval, err := snap.With(claims(own)).Evaluate(sf.Pod("db", own), localstorage.Options{})
			sf.Must(t, err)
			return eval.Explain(sf.List("a"))[0].Pools[0].Free / gib
		}
		made := func(size string, age time.Duration) objects {
			return volume(sf.Claim("of"+size, class, size), "a", age)
		}
		undated := made("8Gi", 0)
		undated.PersistentVolumes[0].CreationTimestamp = never
		snap := cluster().With(room("a", 20, never)).With(undated)
		sf.Same(t, "a volume without a date", free(snap), 20)
		snap = snap.With(made("1Gi", 48*time.Hour)).With(made("2Gi", 48*time.Hour-time.Minute))
		sf.Same(t, "two of one grace period", free(snap), 17)
		later := made("4Gi", time.Hour)
		sf.Same(t, "a later one ends that period", free(snap.With(later)), 16)
		sf.Same(t, "and is gone again", free(snap.With(later).Without(later)), 17)
	})
}

func TestAYoungVolumeOutlivesItsClaimAndClass(t *testing.T) {
	pv := volume(sf.Claim("gone", "deleted", "6Gi"), "a", time.Second)
	pv.PersistentVolumes[0].Spec.CSI.VolumeAttributes[prefix+"disk-group-name"] = "ssd"
	sf.Same(t, "free", freeGiB(t, cluster().With(report("a", free{"ssd": 10})).With(pv), "ssd", "a"), sf.List[int64](4))
}

func TestOpenPoolsAreChargedInNameOrder(t *testing.T) {
	snap := cluster().With(report("a", free{"raw/sdb": 10, "raw/sdc": 20}))
	selected := func(name, size string) *v1.PersistentVolumeClaim {
		return sf.Selected(sf.Claim(name, "raw", size), "a")
	}
	sf.Same(t, "8 then 3", freeGiB(t, snap.With(claims(selected("y", "3Gi"), selected("x", "8Gi"))), "raw", "a"), sf.List[int64](2, 17))
	sf.Same(t, "3 then 8", freeGiB(t, snap.With(claims(selected("x", "3Gi"), selected("y", "8Gi"))), "raw", "a"), sf.List[int64](7, 12))
	sf.Same(t, "one that fits nowhere", freeGiB(t, snap.With(claims(selected("x", "25Gi"))), "raw", "a"), sf.List[int64](10, 0))
}

func TestAYoungRawVolumeIsChargedToEveryDiskUntilItsOwnIsKnown(t *testing.T) {
	claim := sf.Claim("other", "raw", "6Gi")
	snap := cluster().With(report("a", free{"raw/sdb": 10, "raw/sdc": 20})).With(claims(sf.Bound(claim))).With(volume(claim, "a", time.Second))
	sf.Same(t, "unknown", freeGiB(t, snap, "raw", "a"), sf.List[int64](4, 14))
	lv := &localstorage.LogicVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-other"}, Spec: localstorage.LogicVolumeSpec{NodeName: "a", DeviceGroup: "raw/sdc"}}
	sf.Same(t, "known", freeGiB(t, snap.With(objects{LogicVolumes: sf.List(lv)}), "raw", "a"), sf.List[int64](10, 14))
}

func TestReservationsCloseDisks(t *testing.T) {
	snap := cluster().With(report("a", free{"raw/sdb": 10, "raw/sdc": 20}))
	snap = snap.With(reserve(t, evaluate(t, snap, "p", sf.Claim("p", "whole", "1Gi")), "a"))
	snap = snap.With(reserve(t, evaluate(t, snap, "q", sf.Claim("q", "raw", "1Gi")), "a"))
	sf.Same(t, "why", why(evaluate(t, snap, "db", sf.Claim("data", "whole", "1Gi")), "a"),
		"claim data needs 1Gi on an unused disk of raw group raw; raw/sdb: taken, 1Gi reserved; raw/sdc: 19Gi free, 1Gi reserved, already in use")
}

func TestOnlyTheWriterOfCapacityDatesAReport(t *testing.T) {
	other := sf.Claim("other", "csi", "6Gi")
	for fields, want := range map[string]int64{`{"f:capacity":{}}`: 10, `{"f:metadata":{"f:labels":{}}}`: 4} {
		pool, entry := capacity("a", "10Gi", "", "a"), metav1.ManagedFieldsEntry{Time: new(sf.Ago(0))}
		sf.Must(t, json.Unmarshal([]byte(fields), &entry.FieldsV1))
		pool.CSIStorageCapacities[0].ManagedFields = sf.List(entry)
		sf.Same(t, fields, freeGiB(t, cluster().With(pool).With(volume(other, "a", time.Second)), "csi", "a"), sf.List(want))
	}
}

func TestASharedClaimKeepsItsReservedDisk(t *testing.T) {
	shared, own := sf.Claim("shared", "raw", "6Gi"), sf.Claim("own", "raw", "8Gi")
	snap := cluster().With(report("a", free{"raw/sdb": 10, "raw/sdc": 20}))
	snap = snap.With(reserve(t, evaluate(t, snap, "first", shared), "a"))
	snap = snap.With(reserve(t, evaluate(t, snap, "second", own, shared), "a"))
	sf.Same(t, "free", freeGiB(t, snap, "raw", "a"), sf.List[int64](4, 12))
}

func TestAClaimKeepsTheDiskOfItsOwnLogicVolume(t *testing.T) {
	claim := sf.Selected(sf.Claim("data", "whole", "6Gi"), "a")
	claim.UID = "1"
	lv := &localstorage.LogicVolume{Spec: localstorage.LogicVolumeSpec{NodeName: "a", DeviceGroup: "raw/sdc"}}
	lv.Name, lv.Annotations = "pvc-1", map[string]string{prefix + "exclusively-raw-disk": "true"}
	snap := cluster().With(report("a", free{"raw/sdb": 10, "raw/sdc": 20})).With(objects{LogicVolumes: sf.List(lv)})
	sf.Same(t, "disk", reserve(t, evaluate(t, snap, "db", claim), "a").Reservations[0].Volumes[0].Pool, "raw/sdc")
}

func TestAPodsOwnReservationDoesNotHideAYoungVolume(t *testing.T) {
	first, second := sf.Claim("first", "csi", "6Gi"), sf.Claim("second", "csi", "6Gi")
	snap := cluster().With(capacity("pool", "10Gi", "", "a"))
	snap = snap.With(reserve(t, evaluate(t, snap, "db", first), "a")).With(volume(first, "a", time.Second))
	first = first.DeepCopy()
	first.Spec.VolumeName = "pv-first"
	sf.Same(t, "verdict", evaluate(t, snap, "db", first, second).Filter("a"), localstorage.ReasonTooSmall)
}

func TestTheRetryIsAtTheFirstExpiry(t *testing.T) {
	snap := cluster().With(capacity("pool", "10Gi", "", "a"))
	for i, age := range []time.Duration{30 * time.Second, 90 * time.Second, 10 * time.Second} {
		snap = snap.With(volume(sf.Claim(fmt.Sprint("other", i), "csi", "2Gi"), "a", age))
	}
	at, _ := evaluate(t, snap, "db", sf.Claim("data", "csi", "6Gi")).RetryAt()
	sf.Same(t, "retry in", at.Sub(storagekit.Now()), 30*time.Second)
}

func TestAYoungVolumeIsChargedIfEitherItsPhaseOrItsClaimSaysBound(t *testing.T) {
	byPhase, byClaim := volume(sf.Claim("x", "csi", "2Gi"), "a", time.Second), volume(sf.Claim("y", "csi", "3Gi"), "a", time.Second)
	byPhase.PersistentVolumes[0].Spec.ClaimRef, byPhase.PersistentVolumes[0].Status.Phase = nil, v1.VolumeBound
	byClaim.PersistentVolumes[0].Status.Phase = v1.VolumePending
	snap := cluster().With(capacity("pool", "10Gi", "", "a")).With(byPhase).With(byClaim)
	sf.Same(t, "free", freeGiB(t, snap, "csi", "a"), sf.List[int64](5))
}
