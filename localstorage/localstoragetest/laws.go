package localstoragetest

import (
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

var shared = storagekit.Laws[Scenario, localstorage.Objects]{
	Nodes: Scenario.NodeNames, Reserve: Reserve,
	Fields: func(s *Scenario) (*localstorage.Objects, *[]*localstorage.Reservation) {
		return &s.Objects, &s.Objects.Reservations
	},
}

// FilterIgnoresOrder checks that the same nodes pass whatever the order of the
// objects.
func FilterIgnoresOrder(s Scenario, filter FilterFunc) error {
	return shared.FilterIgnoresOrder(s, filter)
}

// FilterKeepsInput checks that the filter changes nothing in the scenario.
func FilterKeepsInput(s Scenario, filter FilterFunc) error {
	return law.KeepsInput(s, func() { filter(s) })
}

// FilterRelaxesWithFreeSpace checks that 3 GiB more in every named group refuses no
// node that passed. Those are the LVM groups, and the CSI pools of classes of which
// no node reaches two. Greedy placement over several pools has no such law.
func FilterRelaxesWithFreeSpace(s Scenario, filter FilterFunc) error {
	const more = 3
	relaxed := s.withRoom(func(_ string, kind localstorage.Kind, pool string) int64 {
		if kind == localstorage.KindDiskGroup || kind == localstorage.KindCSICapacity && s.onlyChoice(pool) {
			return more * amount.GiB
		}
		return 0
	})
	return storagekit.StillPass(filter(s), filter(relaxed), "once its groups have more free space")
}

// FilterIgnoresOwnReservation checks that the same nodes pass while the pod holds a
// reservation, as it does when it is tried again.
func FilterIgnoresOwnReservation(s Scenario, filter FilterFunc) error {
	return shared.FilterIgnoresOwnReservation(s, filter)
}

// FilterRecoversOnRelease checks that the same nodes pass once another pod's
// reservation has come and gone. Only a filter that keeps state can break it.
func FilterRecoversOnRelease(s Scenario, filter FilterFunc) error {
	return shared.FilterRecoversOnRelease(s, filter)
}

// FilterAgrees checks that the same nodes pass as with a reference, such as
// [Filter].
func FilterAgrees(s Scenario, filter, reference FilterFunc) error {
	return shared.FilterAgrees(s, filter, reference)
}

// ScoreInRange checks that each node gets one score, from 0 to 100.
func ScoreInRange(s Scenario, score ScoreFunc) error {
	return law.InRange(s.NodeNames(), score(s, s.NodeNames()))
}

// ScoreIgnoresOrder checks that each node keeps its score whatever the order of
// the objects and of the nodes asked about.
func ScoreIgnoresOrder(s Scenario, score ScoreFunc) error {
	return shared.ScoreIgnoresOrder(s, score)
}

// ScoreKeepsInput checks that scoring changes neither the scenario nor the list
// of nodes.
func ScoreKeepsInput(s Scenario, score ScoreFunc) error {
	return law.ScoreKeepsInput(s, s.NodeNames(), func(nodes []string) []int64 { return score(s, nodes) })
}

// ScoreRecoversOnRelease is [FilterRecoversOnRelease] for scores.
func ScoreRecoversOnRelease(s Scenario, score ScoreFunc) error {
	return shared.ScoreRecoversOnRelease(s, score)
}

// ScoreAgrees checks that each node gets the same score as from a reference, such as
// [Score]. A score that is always 0 obeys all the other laws.
func ScoreAgrees(s Scenario, score, reference ScoreFunc) error {
	return shared.ScoreAgrees(s, score, reference)
}

// ReserveMatchesFilter checks that reserve succeeds exactly where filter passes.
func ReserveMatchesFilter(s Scenario, reserve ReserveFunc, filter FilterFunc) error {
	return shared.ReserveMatchesFilter(s, reserve, filter)
}

// withRoom returns the scenario with copies of its reports, in which each pool has
// this many bytes more.
func (s Scenario) withRoom(more func(node string, kind localstorage.Kind, pool string) int64) Scenario {
	reports, capacities := s.Objects.NodeStorageResources, s.Objects.CSIStorageCapacities
	s.Objects.NodeStorageResources, s.Objects.CSIStorageCapacities = nil, nil
	for _, old := range reports {
		report := *old
		report.Status.Allocatable = map[string]localstorage.Amount{}
		for key, free := range old.Status.Allocatable {
			pool, kind := strings.TrimPrefix(key, prefix), localstorage.KindDiskGroup
			if strings.Contains(pool, "/") {
				kind = localstorage.KindRawDisk
			}
			report.Status.Allocatable[key] = free + localstorage.Amount(more(report.Name, kind, pool)/amount.GiB)
		}
		s.Objects.NodeStorageResources = append(s.Objects.NodeStorageResources, &report)
	}
	for _, c := range capacities {
		c = c.DeepCopy()
		if c.Capacity != nil {
			c.Capacity.Add(storagekit.Bytes(more("", localstorage.KindCSICapacity, poolName(c))))
		}
		s.Objects.CSIStorageCapacities = append(s.Objects.CSIStorageCapacities, c)
	}
	return s
}
