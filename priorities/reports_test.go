package priorities_test

import (
	"errors"
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// Each test here is a fault that users of local storage have reported.

func twoNodes(sizeA, sizeB int64) *priorities.Snapshot {
	return cluster().With(report("a", pools{"vg0": sizeA})).With(report("b", pools{"vg0": sizeB}))
}

// carina-io/carina#7 and hwameistor/hwameistor#1425
func TestPodsScheduledTogetherDoNotShareFreeSpace(t *testing.T) {
	snap, last := twoNodes(20, 20), objects{}
	for i := range 3 {
		name := fmt.Sprint("pod", i)
		last = reserve(t, evaluate(t, snap, name, sf.Claim(name, "any", "6Gi")), "a")
		snap = snap.With(last)
	}
	fourth := sf.Claim("fourth", "any", "6Gi")
	sf.Same(t, "feasible", evaluate(t, snap, "fourth", fourth).Feasible(), sf.List("b"))
	sf.Same(t, "feasible after a release", evaluate(t, snap.Without(last), "fourth", fourth).Feasible(), sf.List("a", "b"))
}

// topolvm/topolvm#117
func TestInlineVolumesCountBeforeTheirPodRuns(t *testing.T) {
	for phase, want := range map[v1.PodPhase]int64{"": 4, v1.PodPending: 4, v1.PodRunning: 4, v1.PodSucceeded: 10, v1.PodFailed: 10} {
		pod := withInline(sf.Pod("other"), "6Gi")
		pod.Status.Phase = phase
		sf.Same(t, "free in phase "+string(phase), freeGiB(t, twoNodes(10, 10).With(on("a", pod))), sf.List(want))
	}
}

// alibaba/open-local#158
func TestAllOfAPodsClaimsAreReservedAtOnce(t *testing.T) {
	replica := func(snap *priorities.Snapshot, name string) *priorities.Evaluation {
		return evaluate(t, snap, name, sf.Claim(name+"-data", "vg0", "5Gi"), sf.Claim(name+"-log", "any", "5Gi"))
	}
	snap := twoNodes(15, 15)
	sf.Same(t, "feasible", replica(snap.With(reserve(t, replica(snap, "db-0"), "b")), "db-1").Feasible(), sf.List("a"))
}

// kubernetes/kubernetes#111755 and #133121
func TestClaimsEphemeralAndInlineVolumesMustFitTogether(t *testing.T) {
	data := sf.Claim("data", "any", "4Gi")
	pod := withInline(sf.Pod("db", data), "4Gi")
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "tmp", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}})
	snap := twoNodes(11, 12).With(claims(data, sf.Claim("db-tmp", "vg0", "4Gi")))
	sf.Same(t, "feasible", evaluatePod(t, snap, pod, priorities.Options{}).Feasible(), sf.List("b"))
}

// hwameistor/hwameistor#1554
func TestBoundClaimsAddNoDemand(t *testing.T) {
	old := sf.Claim("old", "vg0", "100Gi")
	sf.Same(t, "feasible", evaluate(t, twoNodes(105, 4).With(volume(old, "a")), "db", sf.Bound(old), sf.Claim("new", "vg0", "5Gi")).Feasible(), sf.List("a"))
}

// alibaba/open-local#262
func TestASharedClaimIsChargedOnce(t *testing.T) {
	shared, snap := sf.Claim("shared", "any", "6Gi"), twoNodes(10, 10)
	for _, pod := range sf.List("first", "second", "third") {
		snap = snap.With(reserve(t, evaluate(t, snap, pod, shared), "a")).With(on("a", sf.Pod(pod, shared))).With(report("a", pools{"vg0": 10}))
		sf.Same(t, "free after the "+pod, freeGiB(t, snap), sf.List[int64](4))
	}
}

// openebs/lvm-localpv#174 and hwameistor/hwameistor#182
func TestRefusalsAreToldApartAndConcernOneNode(t *testing.T) {
	spdk := report("e", pools{"vg0": 16})
	spdk.NodeLocalStorages[0].Spec.SPDKConfig.DeviceType = "vhost-user-blk"
	snap := cluster().With(objects{Nodes: sf.Nodes("c", "d", "e", "f")}).With(spdk).
		With(report("b", pools{"vg1": 100})).With(report("c", pools{"vg0": 13})).With(report("d", pools{"vg0": -1})).With(report("f", pools{"vg0": 16})).
		With(claims(sf.Selected(sf.Claim("other", "vg0", "5Gi"), "c"))).With(volume(sf.Claim("old", "vg0", "1Gi"), "c"))
	explanations := evaluate(t, snap, "db", sf.Claim("data", "vg0", "8Gi")).Explain(sf.List("a", "b", "c", "d", "e", "f"))
	const needs = "claim data needs 8Gi in volume group vg0"
	for i, want := range []struct {
		reason priorities.Reason
		text   string
	}{
		{priorities.ReasonNoReport, needs + ", but the node has no storage report"},
		{priorities.ReasonNoSuchPool, needs + ", which the node lacks"},
		{priorities.ReasonTooSmall, needs + "; vg0: 8Gi requested, 7Gi free, 5Gi reserved"},
		{priorities.ReasonTooSmall, needs + "; vg0: 8Gi requested, no valid size reported"},
		{priorities.ReasonSPDKMismatch, "the node and the pod's volumes disagree on whether to use SPDK"},
		{priorities.ReasonFits, "vg0: 8Gi requested, 16Gi free; CapacityMatch 5"},
	} {
		sf.Same(t, "reason", explanations[i].Reason, want.reason)
		sf.Same(t, "text", explanations[i].String(), want.text)
	}
	sf.Same(t, "figures", explanations[2].Pools, sf.List(priorities.Pool{
		Name: "vg0", Kind: priorities.KindLVM, Group: "vg0", Capacity: 13 * gib, Used: gib, Reserved: 5 * gib, Free: 7 * gib, Requested: 8 * gib, Occupied: true,
	}))
}

// topolvm/topolvm#97
func TestDemandFollowsTheClaim(t *testing.T) {
	claim := sf.Claim("data", "vg0", "20Gi")
	_, err := twoNodes(10, 20).Evaluate(sf.Pod("db", claim), priorities.Options{})
	sf.Same(t, "the claim is missing", errors.Is(err, priorities.ErrMissingObject), true)
	snap := twoNodes(10, 20).With(claims(claim))
	sf.Same(t, "once it is there", evaluate(t, snap, "db", claim).Feasible(), sf.List("b"))
	sf.Same(t, "once it is smaller", evaluate(t, snap, "db", sf.Claim("data", "vg0", "10Gi")).Feasible(), sf.List("a", "b"))
}
