package localstorage

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

const (
	maxScore     = 100
	neutralScore = 50
)

// A groupDemand is all of a pod's volumes in one group, taken as one.
type groupDemand = placement.Demand

func groupDemands(demands []placement.Demand) []groupDemand {
	var groups []groupDemand
	for _, d := range demands {
		i := slices.IndexFunc(groups, func(g groupDemand) bool { return g.Kind == d.Kind && g.Group == d.Group })
		if i < 0 {
			groups = append(groups, d)
		} else {
			groups[i].Size = amount.Add(groups[i].Size, d.Size)
		}
	}
	return groups
}

// Score rates each node by itself, from 0 to 100. With m the mean, over the groups
// that the pod uses, of its demand divided by the group's free space, that is
// floor(100 × m) under [Binpack] and floor(100 × (1 − m)) under [Spreadout]. The
// node that a pod is tied to scores 100, any node 50 for a pod without demand, and
// a refused node 0.
//
// The arithmetic is exact up to 8 EiB.
func (e *Evaluation) Score(nodes []string) []int64 {
	scores := make([]int64, len(nodes))
	shares := make([]amount.Share, len(e.usual.groups))
	var trial placement.Trial
	for i, node := range nodes {
		v := e.on(node)
		v.fit.Try(&trial, node)
		scores[i] = e.score(v, &trial, shares)
	}
	return scores
}

// score uses shares, one for each group at least, as scratch space.
func (e *Evaluation) score(v *variant, trial *placement.Trial, shares []amount.Share) int64 {
	switch {
	case !trial.Reason.Fits():
		return 0
	case len(v.fit.Pins) > 0:
		return maxScore
	case len(v.groups) == 0:
		return neutralScore
	}
	shares = shares[:len(v.groups)]
	for i := range v.groups {
		group := &v.groups[i]
		shares[i] = amount.Share{Part: group.Size}
		for _, pool := range trial.Pools {
			if pool.Serves(group) {
				shares[i].Whole = amount.Add(shares[i].Whole, pool.Free())
			}
		}
	}
	if e.spread {
		return amount.Emptiness(maxScore, shares)
	}
	return amount.Fullness(maxScore, shares)
}
