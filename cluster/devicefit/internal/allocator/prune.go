package allocator

import "slices"

// A pruner finds branches that end in neither a solution nor an error.
type pruner struct {
	*search
	// candidates has, for each option, the suitable devices that no claim keeps from
	// it, and faulty the broken ones.
	candidates, faulty [][]int
	// risky is set for each request that may end in an error.
	risky []bool
	bounds
	symmetry
}

// A solution is how a search ended, in terms that hold on any node with like devices.
type solution struct {
	status Status
	picks  []pick
	fault  fault
}

// maxSolutions bounds what a demand remembers, for a cluster whose nodes all differ.
const maxSolutions = 256

func (s *search) runPruned() Status {
	p := newPruner(s)
	// Whether an error is met before a claim passes its limit of devices depends on the
	// order of everything that was tried, so such a search stays a plain one.
	if slices.Contains(p.risky, true) && s.mayPassLimit() {
		return s.serve(0)
	}
	if !p.canServe(nil, 0, 0) {
		return NoSolution
	}
	problem := p.classify()
	if s.partial {
		s.pruner = p
		return s.serve(0)
	}

	s.mutex.Lock()
	known, found := s.solved[problem]
	s.mutex.Unlock()
	if found {
		for _, pick := range known.picks {
			s.take(pick.option, int(pick.device))
		}
		s.fault = known.fault
		return known.status
	}
	s.pruner = p
	status := s.serve(0)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.solved == nil || len(s.solved) == maxSolutions {
		s.solved = map[string]solution{}
	}
	s.solved[problem] = solution{status, slices.Clone(s.picks), s.fault}
	return status
}

func newPruner(s *search) *pruner {
	p := &pruner{search: s, candidates: make([][]int, len(s.options)), faulty: make([][]int, len(s.options)), risky: make([]bool, len(s.goal))}
	for r, request := range s.goal {
		for _, o := range request.options {
			for d := range s.devices {
				switch {
				case s.inUse(o, d):
				case s.cell(o, d).match == broken:
					p.faulty[o.index] = append(p.faulty[o.index], d)
				case s.available(o, d):
					p.candidates[o.index] = append(p.candidates[o.index], d)
				}
			}
			p.risky[r] = p.risky[r] || len(p.faulty[o.index]) > 0 || o.all && len(o.constraints) > 0
		}
	}
	p.listCosts()
	return p
}

func (s *search) mayPassLimit() bool {
	most := make([]int, len(s.claims))
	for _, request := range s.goal {
		largest := 0
		for _, o := range request.options {
			largest = max(largest, min(s.countOf(o), maxDevices+1))
		}
		most[request.claim] += largest
	}
	return slices.Max(most) > maxDevices
}

// skips reports whether [search.extend] would find nothing.
func (p *pruner) skips(o *option, missing, from int) bool {
	// With a broken device ahead, the first dead end is an error. So the search is short.
	if missing > 0 && slices.ContainsFunc(p.faulty[o.index], func(d int) bool { return !p.inUse(o, d) }) {
		return false
	}
	return p.seenBefore(o, missing) || !p.canServe(o, missing, from)
}
