package pdb

import "slices"

// maxLearnt keeps the look through failed pools cheap beside a call of fits.
// The first ones are kept, as they are the largest.
const maxLearnt = 128

// stepsPerCall is how many branches taken by the hints alone count as one call.
const stepsPerCall = 8

// A search looks for victims that both fit and are safe. A subset of a safe set
// is safe, and a superset of a set that fits is taken to fit. Even with hints the
// worst case is exponential, hence the bound.
type search struct {
	*oracle
	callsBefore, maxCalls int
	cutShort              bool
	tooFew                []podSet // pools that do not fit, and so rule out their subsets
	learnt                int      // how many of them the search itself has added
	// byHints holds until the hints have led to a set that does not fit. So long,
	// the search asks only about safe sets, and counts its other steps.
	byHints bool
	steps   int

	allowed podSet  // the pods that could go alone
	payers  [][]int // for each of them, its budgets, as positions in room
	room    []int64 // what each budget has left after the pods taken
	taken   []bool  // the pods that the current branch is sure to evict
}

func newSearch(l *Ledger, o *oracle, maxCalls int) *search {
	n := len(o.pods)
	s := &search{oracle: o, callsBefore: o.calls, maxCalls: maxCalls, allowed: everyPod(n), payers: make([][]int, n), taken: make([]bool, n)}
	s.byHints = o.shortages != nil
	// What kube-scheduler's procedure was refused often settles the matter: a
	// node full of exhausted budgets then needs no call at all.
	for set, fits := range o.answers {
		if !fits {
			s.tooFew = append(s.tooFew, podSet(set))
		}
	}
	positions := map[*budget]int{}
	for i, pod := range o.pods {
		reason, payers := l.judge(l.payers(pod, nil))
		if reason != ReasonAllowed {
			s.allowed = s.allowed.without(i)
			continue
		}
		for _, bu := range payers {
			if _, seen := positions[bu]; !seen {
				positions[bu], s.room = len(s.room), append(s.room, l.room(bu))
			}
			s.payers[i] = append(s.payers[i], positions[bu])
		}
	}
	return s
}

func (s *search) used() int { return s.calls - s.callsBefore + s.steps/stepsPerCall }

// best finds any safe set first, so as to have an answer if the bound strikes.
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
				// There is room for it, unless fits broke the assumption.
				if s.hasRoomFor(i) {
					s.take(i, true)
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
// It branches only on pods whose budget cannot cover all that are left in the
// pool, so pods without a budget never multiply the work.
func (s *search) find(pool podSet) (podSet, bool) {
	pool = s.affordable(pool)
	if !s.couldCover(pool) {
		return nil, false
	}
	i, contested := s.leastImportantContested(pool)
	if contested && s.shortages != nil {
		i = s.worthiestContested(pool)
	}
	if !s.probe(pool, contested) {
		return nil, false
	}
	if !contested {
		return s.spare(pool, slices.Collect(pool.members())), true
	}
	s.take(i, true)
	victims, found := s.find(pool)
	s.take(i, false)
	if found {
		return victims, true
	}
	return s.find(pool.without(i))
}

// probe asks whether the pool fits, unless that would leave too few calls to
// trim it. A plan thus evicts no pod needlessly, wherever the bound strikes.
func (s *search) probe(pool podSet, contested bool) bool {
	if fits, known := s.answers[string(pool)]; known && !fits || slices.ContainsFunc(s.tooFew, pool.within) {
		return false
	}
	if s.cutShort || 1+s.callsToTrim(pool) > s.maxCalls-s.used() {
		s.cutShort = true
		return false
	}
	if contested && s.byHints {
		s.steps++
		return s.ctx.Err() == nil || s.fits(pool) // which records the error
	}
	fits := s.fits(pool)
	s.byHints = s.byHints && fits
	if !fits && s.learnt < maxLearnt {
		s.tooFew, s.learnt = append(s.tooFew, pool), s.learnt+1
	}
	return fits
}

func (s *search) callsToTrim(pool podSet) int {
	if s.shortages != nil {
		return pool.len() + 1
	}
	return pool.len()
}

// take spends the pod's budgets, or refunds them.
func (s *search) take(i int, taken bool) {
	s.taken[i] = taken
	for _, bu := range s.payers[i] {
		if taken {
			s.room[bu]--
		} else {
			s.room[bu]++
		}
	}
}

func (s *search) hasRoomFor(i int) bool {
	return !slices.ContainsFunc(s.payers[i], func(bu int) bool { return s.room[bu] <= 0 })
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
		for _, bu := range s.payers[i] {
			if left[bu]--; left[bu] < 0 {
				pod, contested = i, true
			}
		}
	}
	return pod, contested
}
