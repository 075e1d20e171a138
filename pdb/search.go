package pdb

import "slices"

// maxFailedPools bounds how many failed pools the search adds to its list, so that
// going through the list stays cheaper than a call of fits. The first ones are kept,
// as they are the largest and rule out the most.
const maxFailedPools = 128

// stepsPerCall is how many branches taken by the hints alone count as one call.
const stepsPerCall = 8

// A search is a branch and bound for victims that both fit and are safe, which means
// that they break no budget. Each branch has a pool, the pods that it may evict, and
// has taken some of them, which it is sure to evict.
//
// Two facts prune it. A subset of a safe set is safe, and a subset of a pool that does
// not fit is assumed not to fit. The worst case is still exponential, hence maxCalls.
type search struct {
	*memoizedFits
	callsBefore, maxCalls int
	cutShort              bool

	failedPools      []podSet // pools that do not fit
	failedPoolsAdded int      // by the search, rather than by kube-scheduler's procedure

	// While trustHints holds, a pool that covers the shortages is assumed to fit, which
	// counts as a step, and fits is called only for safe sets. It ends when a set that
	// covers them does not fit: something is then in the way that the hints do not know.
	trustHints bool
	steps      int

	allowed   podSet  // the pods that could go alone
	budgetsOf [][]int // for each of them, its budgets, as positions in room
	room      []int64 // what each budget has left after the pods taken
	taken     []bool
}

func newSearch(l *Ledger, m *memoizedFits, maxCalls int) *search {
	n := len(m.pods)
	s := &search{
		memoizedFits: m, callsBefore: m.calls, maxCalls: maxCalls, trustHints: m.shortages != nil,
		allowed: everyPod(n), budgetsOf: make([][]int, n), taken: make([]bool, n),
	}
	// The sets that did not fit in kube-scheduler's procedure often settle the matter:
	// a node full of exhausted budgets then needs no call at all.
	for set, fits := range m.answers {
		if !fits {
			s.failedPools = append(s.failedPools, podSet(set))
		}
	}
	positions := map[*budget]int{}
	for i, pod := range m.pods {
		reason, budgets := l.judge(l.budgetsToCharge(pod, nil))
		if reason != ReasonAllowed {
			s.allowed = s.allowed.without(i)
			continue
		}
		for _, bu := range budgets {
			if _, seen := positions[bu]; !seen {
				positions[bu], s.room = len(s.room), append(s.room, l.room(bu))
			}
			s.budgetsOf[i] = append(s.budgetsOf[i], positions[bu])
		}
	}
	return s
}

func (s *search) used() int { return s.calls - s.callsBefore + s.steps/stepsPerCall }

// best finds any safe set first, so as to have an answer if the calls run out.
// Then, from the most important pod down, it looks for a set that spares each
// victim without touching a pod that is already spared.
func (s *search) best() (podSet, bool) {
	pool := s.allowed
	victims, found := s.find(pool)
	if !found {
		return nil, false
	}
	for i := range s.allowed.members() {
		if victims.has(i) {
			better, found := s.find(pool.without(i))
			if !found {
				// The pod has to go. Its budgets have room for it, unless fits has
				// refused a superset of a set that it accepted.
				if s.hasRoomFor(i) {
					s.take(i)
				}
				continue
			}
			victims = better
		}
		pool = pool.without(i)
	}
	return victims, true
}

// find returns a safe set within the pool that fits and has no needless member.
// It branches only on contested pods, those with a budget that cannot cover all its
// pods in the pool. So pods without a budget never multiply the work.
func (s *search) find(pool podSet) (podSet, bool) {
	pool = s.affordable(pool)
	if !s.couldCover(pool) {
		return nil, false
	}
	i, contested := s.leastImportantContested(pool)
	if contested && s.shortages != nil {
		i = s.largestContested(pool)
	}
	if !s.mayFit(pool, contested) {
		return nil, false
	}
	if !contested {
		return s.spare(pool, slices.Collect(pool.members())), true
	}
	s.take(i)
	victims, found := s.find(pool)
	s.release(i)
	if found {
		return victims, true
	}
	return s.find(pool.without(i))
}

// mayFit reports whether the preemptor fits without the whole pool. It gives up if
// too few calls would be left to put needless victims back afterwards, so even a
// search that is cut short returns none.
func (s *search) mayFit(pool podSet, contested bool) bool {
	if s.knownNotToFit(pool) {
		return false
	}
	if s.cutShort || 1+s.callsToSpare(pool) > s.maxCalls-s.used() {
		s.cutShort = true
		return false
	}
	if contested && s.trustHints {
		s.steps++
		return !s.ended()
	}
	if s.fits(pool) {
		return true
	}
	s.trustHints = false
	if s.failedPoolsAdded < maxFailedPools {
		s.failedPools = append(s.failedPools, pool)
		s.failedPoolsAdded++
	}
	return false
}

func (s *search) knownNotToFit(pool podSet) bool {
	fits, known := s.answers[string(pool)]
	refused := known && !fits
	return refused || slices.ContainsFunc(s.failedPools, pool.within)
}

// callsToSpare is the most calls that spare makes on the pool.
func (s *search) callsToSpare(pool podSet) int {
	if s.shortages != nil {
		return pool.len() + 1
	}
	return pool.len()
}

// take makes the pod a sure victim of this branch, and spends its budgets.
func (s *search) take(i int) {
	s.taken[i] = true
	for _, bu := range s.budgetsOf[i] {
		s.room[bu]--
	}
}

// release undoes take.
func (s *search) release(i int) {
	s.taken[i] = false
	for _, bu := range s.budgetsOf[i] {
		s.room[bu]++
	}
}

func (s *search) hasRoomFor(i int) bool {
	return !slices.ContainsFunc(s.budgetsOf[i], func(bu int) bool { return s.room[bu] <= 0 })
}

// affordable drops the pods, not yet taken, of budgets that are used up.
func (s *search) affordable(pool podSet) podSet {
	for i := range pool.members() {
		if !s.taken[i] && !s.hasRoomFor(i) {
			pool = pool.without(i)
		}
	}
	return pool
}

// leastImportantContested returns a pod, not yet taken, with a budget that the
// pool would overspend. If there is none, the pool is safe.
func (s *search) leastImportantContested(pool podSet) (pod int, contested bool) {
	left := slices.Clone(s.room)
	for i := range pool.members() {
		if s.taken[i] {
			continue
		}
		for _, bu := range s.budgetsOf[i] {
			left[bu]--
			if left[bu] < 0 {
				pod, contested = i, true
			}
		}
	}
	return pod, contested
}
