package pdb

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// Hints say what the preemptor lacks on a node, and what each candidate would
// free. They let the search skip the sets that cannot fit, and try the likely ones
// first. A set that frees less than is lacking is taken not to fit, without a
// call. One that frees enough must still be accepted by the [FitsFunc].
type Hints struct {
	// Lacking holds how much more of each resource is needed, in any unit. If a figure is
	// too high, valid victims are missed. If it is too low, the search only needs more
	// calls.
	Lacking map[v1.ResourceName]int64
	// Frees returns how much of a resource a candidate frees, in the same unit.
	// If it is nil, the hints are ignored.
	Frees func(candidate *v1.Pod, resource v1.ResourceName) int64
}

// A shortage is one resource that is lacking, and what each candidate frees of it.
type shortage struct {
	lacking      int64
	frees        []int64
	largestFirst []int // the pods' positions
}

type shortages []shortage

func (h *Hints) shortagesFor(pods []*v1.Pod) (all shortages) {
	if h == nil || h.Frees == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(h.Lacking)) {
		s := shortage{lacking: h.Lacking[name], frees: make([]int64, len(pods)), largestFirst: make([]int, len(pods))}
		if s.lacking <= 0 {
			continue
		}
		for i, pod := range pods {
			s.frees[i], s.largestFirst[i] = max(0, h.Frees(pod, name)), i
		}
		slices.SortStableFunc(s.largestFirst, func(a, b int) int { return cmp.Compare(s.frees[b], s.frees[a]) })
		all = append(all, s)
	}
	return all
}

// coveredBy reports whether the victims free all that is lacking.
func (all shortages) coveredBy(victims podSet) bool {
	for _, s := range all {
		var freed int64
		for i := range victims.members() {
			freed = amount.Add(freed, s.frees[i])
			if freed >= s.lacking {
				break
			}
		}
		if freed < s.lacking {
			return false
		}
	}
	return true
}

// shareFreed is the share of each shortage that pod i frees, summed over them.
func (all shortages) shareFreed(i int) (share float64) {
	for _, s := range all {
		share += float64(min(s.frees[i], s.lacking)) / float64(s.lacking)
	}
	return share
}

// couldCover reports whether some safe set within the pool might free all that is
// lacking. For each resource it lets every budget give up its largest pods. That is
// exact for one resource and one budget a pod. Otherwise it may say true for a pool
// that has no such set, but never false for one that has.
func (s *search) couldCover(pool podSet) bool {
	for _, short := range s.shortages {
		left, freed := slices.Clone(s.room), int64(0)
		for _, i := range short.largestFirst {
			if !pool.has(i) {
				continue
			}
			if !s.taken[i] && len(s.budgetsOf[i]) > 0 {
				first := s.budgetsOf[i][0]
				left[first]--
				if left[first] < 0 {
					continue
				}
			}
			freed = amount.Add(freed, short.frees[i])
		}
		if freed < short.lacking {
			return false
		}
	}
	return true
}

// largestContested returns the pod that frees the most, of those not yet taken
// whose budget the pool would overspend.
func (s *search) largestContested(pool podSet) (pod int) {
	left, highest := slices.Clone(s.room), -1.0
	for i := range pool.members() {
		for _, bu := range s.budgetsOf[i] {
			if !s.taken[i] {
				left[bu]--
			}
		}
	}
	for i := range pool.members() {
		overspent := !s.taken[i] && slices.ContainsFunc(s.budgetsOf[i], func(bu int) bool { return left[bu] < 0 })
		if overspent && s.shortages.shareFreed(i) >= highest {
			pod, highest = i, s.shortages.shareFreed(i)
		}
	}
	return pod
}
