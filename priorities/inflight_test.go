package priorities_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestAClaimIsChargedOnceAtEveryStage(t *testing.T) {
	claim := sf.Claim("data", "any", "6Gi")
	start, selected := twoNodes(20, 20), sf.Selected(claim, "a")
	held, withVolume := reserve(t, evaluate(t, start, "db", claim), "a"), start.With(volume(claim, "a"))
	for stage, snap := range map[string]*priorities.Snapshot{
		"annotated":              start.With(claims(selected)),
		"the volume seen first":  withVolume.With(claims(selected)),
		"the binding seen first": start.With(claims(sf.Bound(selected))),
		"both seen":              withVolume.With(claims(sf.Bound(selected))),
	} {
		sf.Same(t, stage+": free, and after a restart", sf.List(freeGiB(t, snap.With(held)), freeGiB(t, snap)), [][]int64{{14}, {14}})
		sf.Same(t, stage+": spent", len(snap.With(held).SpentReservations()) == 1, stage == "both seen")
	}
}

func TestTheVolumeOfAnEarlierClaimOfTheSameNameIsChargedAsWell(t *testing.T) {
	claim := sf.Selected(sf.Claim("data", "vg0", "6Gi"), "a")
	claim.UID = "new"
	released, foreign := volume(claim, "a"), volume(claim, "a")
	released.PersistentVolumes[0].Status.Phase, foreign.PersistentVolumes[0].Spec.ClaimRef.UID = v1.VolumeReleased, "old"
	for _, old := range sf.List(released, foreign) {
		sf.Same(t, "free", freeGiB(t, twoNodes(20, 20).With(old).With(claims(claim))), sf.List[int64](8))
	}
}

func TestInlineVolumesPassFromTheReservationToThePod(t *testing.T) {
	pod, start, a := withInline(sf.Pod("db"), "6Gi"), twoNodes(10, 10), sf.Nodes("a")[0]
	reserved := start.With(reserve(t, evaluatePod(t, start, pod, priorities.Options{}), "a"))
	for stage, c := range map[string]struct {
		snap  *priorities.Snapshot
		spent int
	}{
		"reserved":  {reserved.With(on("", pod)), 0},
		"bound":     {reserved.With(on("a", pod)), 1},
		"assumed":   {reserved.WithNode(a, sf.List(pod, nil)), 1},
		"forgotten": {reserved.WithNode(a, sf.List(pod)).WithNode(a, nil), 0},
	} {
		sf.Same(t, stage+": free", freeGiB(t, c.snap), sf.List[int64](4))
		sf.Same(t, stage+": spent", len(c.snap.SpentReservations()), c.spent)
		sf.Same(t, stage+": the pod itself", evaluatePod(t, c.snap, pod, priorities.Options{}).Feasible(), sf.List("a", "b"))
	}
}

func TestWithNodeReplacesTheNodesPods(t *testing.T) {
	first, second, nodes := withInline(sf.Pod("first"), "1Gi"), withInline(sf.Pod("second"), "2Gi"), sf.Nodes("a", "b")
	snap := twoNodes(10, 10).With(on("a", first)).WithNode(nodes[0], sf.List(second)).WithNode(nil, nil)
	sf.Same(t, "free", freeGiB(t, snap), sf.List[int64](8))
	sf.Same(t, "free once the pod has moved", freeGiB(t, snap.WithNode(nodes[1], sf.List(second))), sf.List[int64](10))
}

func TestAnAnnotatedClaimPinsItsPod(t *testing.T) {
	eval := evaluate(t, twoNodes(10, 10), "db", sf.Selected(sf.Claim("data", "any", "10Gi"), "a"))
	sf.Same(t, "verdicts", sf.List(eval.Filter("a"), eval.Filter("b")), sf.List(priorities.ReasonFits, priorities.ReasonPinnedElsewhere))
}

func TestAnnotatedClaimsFollowTheStrategyAfterNamedOnes(t *testing.T) {
	own := sf.Claim("own", "any", "1Gi")
	snap := cluster().With(report("a", pools{"vg0": 30, "vg1": 20})).
		With(claims(own, sf.Selected(sf.Claim("x", "any", "4Gi"), "a"), sf.Selected(sf.Claim("y", "vg0", "15Gi"), "a")))
	for strategy, want := range map[priorities.Strategy][]int64{priorities.Binpack: {11, 20}, priorities.Spread: {15, 16}} {
		found := evaluatePod(t, snap, sf.Pod("db", own), priorities.Options{Strategy: strategy}).Explain(sf.List("a"))[0].Pools
		sf.Same(t, string(strategy), sf.List(found[0].Free/gib, found[1].Free/gib), want)
	}
}

func TestAPromisedDeviceIsNotFree(t *testing.T) {
	snap := cluster().With(report("a", pools{"/dev/sdb": 10, "/dev/sdc": 20, "/dev/sdd": 5})).With(claims(sf.Selected(sf.Claim("x", "device", "6Gi"), "a")))
	snap = snap.With(reserve(t, evaluate(t, snap, "y", sf.Claim("y", "device", "6Gi")), "a"))
	sf.Same(t, "why", evaluate(t, snap, "db", sf.Claim("data", "device", "6Gi")).Explain(sf.List("a"))[0].String(),
		"claim data needs 6Gi on a whole ssd device; /dev/sdb: taken, 6Gi reserved; /dev/sdc: taken, 6Gi reserved; /dev/sdd: 5Gi free")
}

func TestUseBeyondInt64IsUndoneExactly(t *testing.T) {
	x, y := volume(sf.Claim("x", "vg0", "8Ei"), "a"), volume(sf.Claim("y", "vg0", "8Ei"), "a")
	snap := twoNodes(10, 10).With(volume(sf.Claim("z", "vg0", "3Gi"), "a")).With(x).With(y)
	sf.Same(t, "free", sf.List(freeGiB(t, snap), freeGiB(t, snap.Without(x)), freeGiB(t, snap.Without(x).Without(y))), [][]int64{{0}, {0}, {7}})
}

func TestASharedClaimKeepsItsReservedPool(t *testing.T) {
	shared, own := sf.Claim("shared", "any", "6Gi"), sf.Claim("own", "any", "8Gi")
	snap := cluster().With(report("a", pools{"vg0": 10, "vg1": 20}))
	snap = snap.With(reserve(t, evaluate(t, snap, "first", shared), "a"))
	snap = snap.With(reserve(t, evaluate(t, snap, "second", own, shared), "a"))
	sf.Same(t, "free", freeGiB(t, snap), sf.List[int64](4, 12))
}

func TestAClaimIsNotChargedForItsOwnVolume(t *testing.T) {
	made, next := sf.Selected(sf.Claim("made", "any", "6Gi"), "a"), sf.Claim("next", "any", "8Gi")
	snap := cluster().With(report("a", pools{"vg0": 10})).With(volume(made, "a"))
	sf.Same(t, "feasible", evaluate(t, snap, "db", made).Feasible(), sf.List("a"))

	snap = snap.With(report("a", pools{"vg0": 10, "vg1": 20})).With(claims(made))
	sf.Same(t, "free, with a second claim", freeGiB(t, snap.With(reserve(t, evaluate(t, snap, "db", next, made), "a"))), sf.List[int64](4, 12))
}

func TestADeviceThatThePodItselfTakesIsExplained(t *testing.T) {
	eval := evaluate(t, cluster().With(report("a", pools{"/dev/sdb": 100})), "db", sf.Claim("x", "device", "6Gi"), sf.Claim("y", "device", "7Gi"))
	sf.Same(t, "why", eval.Explain(sf.List("a"))[0].String(),
		"claim y needs 7Gi on a whole ssd device; /dev/sdb: 6Gi requested, 100Gi free, all of it for claim x")
}

func TestAVolumeFollowsItsNodesHostname(t *testing.T) {
	labelled := func(name, hostname string) objects {
		nodes := sf.Nodes(hostname)
		nodes[0].Name = name
		return objects{Nodes: nodes}
	}
	snap := cluster().With(report("a", pools{"vg0": 10})).With(volume(sf.Claim("data", "vg0", "6Gi"), "host"))
	for _, step := range []struct {
		node objects
		want int64
	}{{labelled("a", "host"), 4}, {labelled("b", "host"), 4}, {labelled("a", "a"), 10}, {labelled("a", "host"), 4}, {labelled("0", "host"), 10}} {
		snap = snap.With(step.node)
		sf.Same(t, "free with "+step.node.Nodes[0].Name, freeGiB(t, snap), sf.List(step.want))
	}
	sf.Same(t, "once that node is gone", freeGiB(t, snap.Without(labelled("0", ""))), sf.List[int64](4))
}

func TestOnlyInlineVolumesMakeARefusalResolvable(t *testing.T) {
	snap := cluster().With(report("a", pools{"vg0": 10})).With(volume(sf.Claim("data", "vg0", "3Gi"), "a")).With(on("a", withInline(sf.Pod("low"), "6Gi")))
	for size, want := range map[string]priorities.Reason{"1Gi": priorities.ReasonFits, "7Gi": priorities.ReasonHeldByInlineVolumes, "8Gi": priorities.ReasonTooSmall} {
		got := evaluate(t, snap, "db", sf.Claim("new", "vg0", size)).Filter("a")
		sf.Same(t, size, got, want)
		sf.Same(t, size+" is resolvable", got.Resolvable(), size == "7Gi")
	}
}

func TestAVolumeThatDoesNotNameItsPoolYetIsChargedByItsClaim(t *testing.T) {
	claim, start := sf.Claim("data", "any", "6Gi"), cluster().With(report("a", pools{"vg0": 10}))
	named, unnamed := volume(claim, "a"), volume(claim, "a")
	delete(unnamed.PersistentVolumes[0].Spec.CSI.VolumeAttributes, "vgName")

	reserved := start.With(reserve(t, evaluate(t, start, "db", claim), "a")).With(claims(sf.Bound(claim))).With(unnamed)
	sf.Same(t, "free while reserved", freeGiB(t, reserved), sf.List[int64](4))
	sf.Same(t, "spent too early", len(reserved.SpentReservations()), 0)
	sf.Same(t, "spent once it is named", len(reserved.With(named).SpentReservations()), 1)

	restarted := start.With(claims(sf.Bound(sf.Selected(claim, "a")))).With(unnamed)
	sf.Same(t, "free after a restart", freeGiB(t, restarted), sf.List[int64](4))
	sf.Same(t, "free once it is named", freeGiB(t, restarted.With(named)), sf.List[int64](4))
}

func TestAnotherDriversVolumeTakesNoSpace(t *testing.T) {
	other := volume(sf.Claim("data", "any", "6Gi"), "a")
	other.PersistentVolumes[0].Spec.CSI.Driver = "lvm.example.com"
	sf.Same(t, "free", freeGiB(t, cluster().With(report("a", pools{"vg0": 10})).With(other)), sf.List[int64](10))
}
