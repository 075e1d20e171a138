package prioritiestest

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/priorities"
)

var shared = storagekit.Laws[Scenario, priorities.Objects]{
	Nodes: Scenario.NodeNames, Reserve: Reserve,
	Fields: func(s *Scenario) (*priorities.Objects, *[]*priorities.Reservation) {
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

// FilterRelaxesWithFreeSpace checks that 3 GiB more in every volume group refuses no
// node that passed. It first makes each LVM class name a group, since greedy
// placement over several has no such law.
func FilterRelaxesWithFreeSpace(s Scenario, filter FilterFunc) error {
	s.Objects.StorageClasses = slices.Clone(s.Objects.StorageClasses)
	for i, class := range s.Objects.StorageClasses {
		if class.Parameters[typeKey] == string(priorities.KindLVM) && class.Parameters[groupKey] == "" {
			s.Objects.StorageClasses[i] = class.DeepCopy()
			s.Objects.StorageClasses[i].Parameters[groupKey] = groupNames()[0]
		}
	}
	relaxed := s
	relaxed.Objects.NodeLocalStorages = nil
	for _, old := range s.Objects.NodeLocalStorages {
		report := *old
		groups := slices.Clone(old.Status.NodeStorageInfo.VolumeGroups)
		for i := range groups {
			groups[i].Allocatable += 3 * amount.GiB
		}
		report.Status.NodeStorageInfo.VolumeGroups = groups
		relaxed.Objects.NodeLocalStorages = append(relaxed.Objects.NodeLocalStorages, &report)
	}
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
