package allocator

import (
	"math"
	"slices"
)

// bounds holds what the checks below need. Each check is a condition that any
// solution meets, so failing one proves that there is none.
type bounds struct {
	// costs has, for each option and device, what a pick would take.
	costs [][]cost
	// resources are the counters and capacities that some candidate takes from.
	resources []supply
	measures  int
	// group has, for each device, its first counter set, or for a shared one a group of its own.
	group  []int
	groups int
	// hints has, for each constraint, the value that last worked.
	hints []int32

	wants   []want
	choices []choice
	network network
}

// A want is a number of devices that a request still needs, with those that it could have.
type want struct {
	count   int
	claim   int
	admin   bool
	choices []choice
}

type choice struct {
	option *option
	device int
}

// canServe reports whether an option might get its missing devices, from this one
// on, and the later requests theirs. A nil option stands for the start. It looks no
// further than a request that may end in an error, since reaching that one counts too.
func (p *pruner) canServe(o *option, missing, from int) bool {
	if !p.mightServe(o, missing, from) {
		return false
	}
	// A constraint that the remaining devices must agree on needs one value that works for them all.
	var open []int
	for _, w := range p.wants {
		for _, c := range w.choices[0].option.constraints {
			if !p.constraints[c].distinct && len(p.chosen[c]) == 0 && !slices.Contains(open, c) && w.coveredBy(c) {
				open = append(open, c)
			}
		}
	}
	for _, c := range open {
		if !p.someValueServes(c, o, missing, from) {
			return false
		}
	}
	return true
}

func (w *want) coveredBy(constraint int) bool {
	return !slices.ContainsFunc(w.choices, func(c choice) bool { return !slices.Contains(c.option.constraints, constraint) })
}

func (p *pruner) someValueServes(c int, o *option, missing, from int) bool {
	defer func() { p.chosen[c] = p.chosen[c][:0] }()
	values := int32(len(p.numbers))
	for i := range values {
		value := (p.hints[c]+i)%values + 1
		p.chosen[c] = append(p.chosen[c][:0], value)
		if p.mightServe(o, missing, from) {
			p.hints[c] = value - 1
			return true
		}
	}
	return false
}

func (p *pruner) mightServe(o *option, missing, from int) bool {
	if !p.listWants(o, missing, from) {
		return false
	}
	if !p.enoughInTotal() || !p.matchDevices(func(w *want) bool { return !w.admin }) {
		return false
	}
	// Admin access competes only within its claim.
	for claim := range p.claims {
		inClaim := func(w *want) bool { return w.claim == claim }
		if slices.ContainsFunc(p.wants, func(w want) bool { return w.admin && inClaim(&w) }) && !p.matchDevices(inClaim) {
			return false
		}
	}
	for c := range p.constraints {
		if p.constraints[c].distinct && !p.matchValues(c) {
			return false
		}
	}
	return true
}

// listWants reports whether each request has enough devices, taken by itself. A
// prioritized list wants the least of its alternatives, from the devices of any.
func (p *pruner) listWants(current *option, missing, from int) bool {
	p.wants, p.choices = p.wants[:0], p.choices[:0]
	next := 0
	if current != nil {
		next = current.request + 1
	}
	if missing > 0 {
		if !p.listChoices(current, missing, from) {
			return false
		}
		p.wants = append(p.wants, want{missing, current.claim, current.admin, p.choices})
	}
	for r := next; r < len(p.goal) && !p.risky[r]; r++ {
		w, first := want{count: math.MaxInt, claim: p.goal[r].claim}, len(p.choices)
		for _, o := range p.goal[r].options {
			if count := p.countOf(o); count > 0 && p.listChoices(o, count, 0) {
				w.count, w.admin = min(w.count, count), o.admin
			}
		}
		if w.choices = p.choices[first:]; len(w.choices) == 0 {
			return false
		}
		p.wants = append(p.wants, w)
	}
	return true
}

// listChoices adds the devices that the option could have now, unless they are too few.
func (p *pruner) listChoices(o *option, count, from int) bool {
	before := len(p.choices)
	p.work += len(p.candidates[o.index])
	for _, d := range p.candidates[o.index] {
		if d >= from && p.available(o, d) {
			p.choices = append(p.choices, choice{o, d})
		}
	}
	if len(p.choices)-before < count {
		p.choices = p.choices[:before]
		return false
	}
	return true
}

// enoughInTotal compares, for each measure, the least that the wants take with all that they can reach.
func (p *pruner) enoughInTotal() bool {
	if p.measures == 0 {
		return true
	}
	balance, least, one := make([]float64, p.measures), make([]float64, p.measures), make([]float64, p.measures)
	counted := make([]bool, len(p.resources))
	for _, w := range p.wants {
		for i, choice := range w.choices {
			clear(one)
			for _, c := range p.costsOf(choice) {
				measure := p.resources[c.resource].measure
				one[measure] += c.amount
				if !counted[c.resource] {
					counted[c.resource] = true
					balance[measure] += p.room(c.resource)
				}
			}
			for measure, amount := range one {
				if i == 0 || amount < least[measure] {
					least[measure] = amount
				}
			}
		}
		p.work += len(w.choices)
		for measure, amount := range least {
			balance[measure] -= amount * float64(w.count)
		}
	}
	return slices.Min(balance) >= 0
}
