package priorities_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
)

type funcs = map[string]priorities.PrioritizeFunc

func TestScoreByFreeSpaceTellsAFullGroupFromAnEmptyOne(t *testing.T) {
	claim := sf.Claim("data", "vg0", "10Gi")
	snap := twoNodes(100, 100).With(volume(sf.Claim("old", "vg0", "80Gi"), "a")).With(claims(claim))
	score := func(options priorities.Options) []int64 {
		return evaluatePod(t, snap, sf.Pod("db", claim), options).Score(sf.List("a", "b", "unknown"))
	}
	sf.Same(t, "off", score(priorities.Options{}), sf.List[int64](100, 100, 0))
	sf.Same(t, "binpack", score(priorities.Options{ScoreByFreeSpace: true}), sf.List[int64](100, 20, 0))
	sf.Same(t, "spread", score(priorities.Options{ScoreByFreeSpace: true, Strategy: priorities.Spread}), sf.List[int64](55, 100, 0))
}

func TestOwnPriorities(t *testing.T) {
	byNode := func(a, b int64) priorities.PrioritizeFunc {
		return func(v *priorities.View) int64 { return map[string]int64{"a": a, "b": b}[v.Node()] }
	}
	for name, c := range map[string]struct {
		funcs funcs
		want  []int64
	}{
		"none":     {funcs{}, []int64{0, 0}},
		"negative": {funcs{"x": byNode(-50, 1), "y": byNode(4, 1)}, []int64{100, 50}},
		"huge":     {funcs{"x": byNode(math.MaxInt64, 1<<62), "y": byNode(math.MaxInt64, 0)}, []int64{100, 50}},
	} {
		eval := evaluatePod(t, cluster(), sf.Pod("db"), priorities.Options{PrioritizeFuncs: c.funcs})
		explanations := eval.Explain(sf.List("a", "b"))
		sf.Same(t, name, eval.Score(sf.List("a", "b")), c.want)
		sf.Same(t, name+", explained", sf.List(explanations[0].Score, explanations[1].Score), c.want)
		sf.Same(t, name+": has a score", eval.HasScore(), true)
	}
}

func TestAViewShowsPoolsDemandAndPlacement(t *testing.T) {
	var volumes []priorities.Volume
	var found []priorities.Pool
	look := func(v *priorities.View) int64 {
		volumes, found = slices.Collect(v.Volumes()), slices.Collect(v.Pools())
		return 0
	}
	claim := sf.Claim("data", "any", "6Gi")
	snap := cluster().With(report("a", pools{"vg0": 10, "/dev/sdb": 5})).With(claims(claim))
	evaluatePod(t, snap, sf.Pod("db", claim), priorities.Options{PrioritizeFuncs: funcs{"look": look}}).Score(sf.List("a"))
	sf.Same(t, "volumes", volumes, sf.List(priorities.Volume{Name: "data", Kind: priorities.KindLVM, Size: 6 * gib, Pool: "vg0"}))
	sf.Same(t, "pools", found, []priorities.Pool{
		{Name: "/dev/sdb", Kind: priorities.KindDevice, Group: "ssd", Capacity: 5 * gib, Free: 5 * gib},
		{Name: "vg0", Kind: priorities.KindLVM, Group: "vg0", Capacity: 10 * gib, Free: 10 * gib, Requested: 6 * gib},
	})

	for name, priority := range priorities.DefaultPrioritizeFuncs() {
		sf.Same(t, name+" of the zero View", priority(new(priorities.View)), 0)
	}
	look(new(priorities.View))
	sf.Same(t, "what the zero View shows", len(volumes)+len(found), 0)
}

func TestAPodWithoutVolumesIsScoredOnlyForAntiAffinity(t *testing.T) {
	snap := cluster().With(report("a", pools{"/dev/sdb": 5}))
	off := evaluatePod(t, snap, sf.Pod("web"), priorities.Options{})
	on := evaluatePod(t, snap, sf.Pod("web"), priorities.Options{AntiAffinityWeights: map[priorities.Kind]int64{priorities.KindDevice: 5}})
	sf.Same(t, "HasFilter and HasScore", sf.List(off.HasFilter(), off.HasScore(), on.HasFilter(), on.HasScore()), sf.List(false, false, false, true))
	sf.Same(t, "scores", sf.List(off.Score(sf.List("a", "b")), on.Score(sf.List("a", "b"))), [][]int64{{0, 0}, {0, 100}})
}

func TestInvalidOptions(t *testing.T) {
	for _, flag := range sf.List(",", "Device,", "device", "Device=", "Device=11", "Device=-1", "Device=1=2", "Device, LVM", "Device=11,Device=1", "Device=x") {
		_, err := priorities.ParseAntiAffinityWeights(flag)
		sf.Same(t, flag+" is refused", errors.Is(err, priorities.ErrInvalidOptions), true)
	}
	for _, options := range []priorities.Options{
		{Strategy: "Spread"}, {Strategy: "scatter"}, {PrioritizeFuncs: funcs{"nil": nil}},
		{AntiAffinityWeights: map[priorities.Kind]int64{priorities.KindDevice: 11}},
	} {
		if _, err := cluster().Evaluate(sf.Pod("db"), options); !errors.Is(err, priorities.ErrInvalidOptions) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestInvalidInlineSizes(t *testing.T) {
	for _, size := range sf.List("", "0", "-1Gi", "ten", "1e-999999999") {
		pod := withInline(sf.Pod("db"), size)
		_, err := cluster().Evaluate(pod, priorities.Options{})
		sf.Same(t, size+" is refused", errors.Is(err, priorities.ErrInvalidPod), true)
		sf.Same(t, size+" on another pod", freeGiB(t, twoNodes(10, 10).With(on("a", pod))), sf.List[int64](10))
	}
}

func TestNoAllocationPerNode(t *testing.T) {
	spdk := report("b", pools{"vg0": 30})
	spdk.NodeLocalStorages[0].Spec.SPDKConfig.DeviceType = "vhost-user-blk"
	snap := cluster().With(report("a", pools{"vg0": 30, "vg1": 15, "/dev/sdb": 10})).With(spdk)
	eval := evaluate(t, snap, "db", sf.Claim("p", "vg0", "10Gi"), sf.Claim("q", "any", "10Gi"), sf.Claim("r", "device", "1Gi"))
	sf.Same(t, "feasible", eval.Feasible(), sf.List("a"))
	sf.FilterDoesNotAllocate(t, eval, "a", "b", "unknown")
}
