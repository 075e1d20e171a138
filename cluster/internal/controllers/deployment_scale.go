package controllers

import (
	"cmp"
	"math"
	"slices"
)

// scale follows a change in the number of replicas. That comes before any rollout, so a
// change of both replicas and template first scales the old revision.
func (d deployment) scale(sets []*sizedSet, current *sizedSet) {
	replicas := d.replicas()
	inUse := slices.DeleteFunc(slices.Clone(sets), func(set *sizedSet) bool { return set.size == 0 })
	switch {
	case len(sets) == 0:
	case len(inUse) == 0:
		cmp.Or(current, sets[len(sets)-1]).size = replicas
	case len(inUse) == 1:
		inUse[0].size = replicas
	case current != nil && current.size == replicas && current.available == replicas && !d.isSizedForOtherReplicas(current):
		for _, set := range inUse {
			if set != current {
				set.size = 0
			}
		}
	case !d.recreates():
		d.scaleInProportion(inUse)
	}
}

// scaleInProportion shares a change among the sets of a rollout that is under way. It
// takes them oldest first.
func (d deployment) scaleInProportion(sets []*sizedSet) {
	allowed, _ := d.limits()
	if allowed += d.replicas(); d.replicas() == 0 {
		allowed = 0
	}
	left := allowed
	for _, set := range sets {
		left -= set.size
	}
	// The largest set goes first. Among equals, the younger grows first and the older shrinks first.
	if left > 0 {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *sizedSet) int { return cmp.Compare(b.size, a.size) })
	growing := left > 0
	for _, set := range sets {
		before := cmp.Or(numberIn(set, maxReplicasAnnotation), int(d.Status.Replicas))
		if left == 0 || before == 0 {
			continue
		}
		change := int(math.Round(float64(set.size)*float64(allowed)/float64(before))) - set.size
		if growing {
			change = min(change, left)
		} else {
			change = max(change, left)
		}
		set.size, left = set.size+change, left-change
	}
	sets[0].size = max(0, sets[0].size+left)
}
