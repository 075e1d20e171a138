package priorities

import "github.com/schedpolicy/schedpolicy/internal/amount"

// A PrioritizeFunc rates one node, on a scale of its own; higher is better, and a
// negative result counts as 0. It must be safe for concurrent use.
type PrioritizeFunc func(*View) int64

// DefaultPrioritizeFuncs returns open-local's three priorities under their names,
// in a new map that the caller may change.
func DefaultPrioritizeFuncs() map[string]PrioritizeFunc {
	return map[string]PrioritizeFunc{"CapacityMatch": CapacityMatch, "CountMatch": CountMatch, "NodeAntiAffinity": NodeAntiAffinity}
}

// scale is the top score of each part of a priority.
const scale = 10

// diskKinds are the kinds of pool that a volume takes whole.
var diskKinds = [...]Kind{KindMountPoint, KindDevice}

// CapacityMatch rates, from 0 to 40, how well the volumes suit the pools that they
// took. It adds four parts: claims on volume groups, inline volumes, mount points
// and devices. Each is floor(10 × m), where m is the mean share taken of the pools
// used; under [Spread] the first two are floor(10 × (1 − m)).
//
// A pod without demand gets 10 on a node without storage, which keeps storage nodes
// for the pods that need them. A node that does not fit gets 0.
func CapacityMatch(v *View) int64 {
	if !v.Fits() || v.eval.indifferent {
		return 0
	}
	if !v.eval.HasFilter() && len(v.trial.Pools) == 0 {
		return scale
	}
	rateGroups := amount.Fullness
	if v.eval.spread {
		rateGroups = amount.Emptiness
	}
	score := rateGroups(scale, v.sharesOf(KindLVM, false))
	score += rateGroups(scale, v.sharesOf(KindLVM, true))
	for _, kind := range diskKinds {
		score += amount.Fullness(scale, v.sharesOf(kind, false))
	}
	return score
}

// CountMatch prefers, from 0 to 10 on a node that fits, the node with the fewest
// disks to spare. It is the mean, over mount points and devices, of
// floor(10 × claims / free disks), rounded down.
func CountMatch(v *View) int64 {
	var sum int64
	for _, kind := range diskKinds {
		if claims := v.claims(kind); claims > 0 {
			if free := v.freeDisks(kind); free > 0 {
				sum += scale * claims / free
			}
		}
	}
	return sum / int64(len(diskKinds))
}

// NodeAntiAffinity steers a pod, from 0 to 10, away from free mount points and
// devices that it does not need. It is the mean of the [Options.AntiAffinityWeights]
// above 0 of those of the two kinds that the pod does not ask for and the node does
// not have free, rounded down.
func NodeAntiAffinity(v *View) int64 {
	if v.eval == nil {
		return 0
	}
	var sum, kinds int64
	for i, kind := range diskKinds {
		if weight := v.eval.antiAffinity[i]; weight > 0 && v.claims(kind) == 0 && v.freeDisks(kind) == 0 {
			sum, kinds = sum+weight, kinds+1
		}
	}
	return sum / max(kinds, 1)
}
