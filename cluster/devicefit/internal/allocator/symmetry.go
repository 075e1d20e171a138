package allocator

import (
	"encoding/binary"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
)

// symmetry tells which states of a search are the same except for the names of devices.
//
// Devices that draw on a common counter form a unit, such as the partitions of one
// GPU. Any other device is a unit by itself. Two devices of one unit and one kind
// can be swapped, and so can two units of one kind. The search goes in order, so
// when it meets such a state again, the first one has led nowhere.
type symmetry struct {
	// unit and kind are indexed by device, and unitKind by the first device of a unit.
	unit, kind, unitKind []int
	seen                 map[string]struct{}
	key                  code
	parts, unitMembers   []string
}

// maxSeen bounds the memory of a search, which goes on without noting more states.
const maxSeen = 1 << 17

// A code is a list of numbers as bytes, to be used as the key of a map.
type code []byte

func (c *code) add(numbers ...int) {
	for _, n := range numbers {
		*c = binary.AppendVarint(*c, int64(n))
	}
}

func (c *code) addAmounts(amounts ...inventory.Amount) {
	for _, a := range amounts {
		*c = binary.AppendVarint(binary.AppendVarint(*c, a.Units), int64(a.Nanos))
	}
}

func (c *code) addFlags(flags ...bool) {
	for _, flag := range flags {
		if flag {
			c.add(1)
		} else {
			c.add(0)
		}
	}
}

// addSet adds the parts in a way that their order does not change.
func (c *code) addSet(parts []string) {
	slices.Sort(parts)
	c.add(len(parts))
	for _, part := range parts {
		c.add(len(part))
		*c = append(*c, part...)
	}
}

// classify sorts the devices into units and kinds. It returns a code of the whole
// problem: on a node with the same code, the search goes the same way.
func (p *pruner) classify() string {
	matters := make([]bool, len(p.devices))
	for _, request := range p.goal {
		for _, o := range request.options {
			lists := [][]int{p.candidates[o.index], p.faulty[o.index], nil}
			if o.all {
				lists[2] = p.members[o.index]
			}
			for _, d := range slices.Concat(lists...) {
				matters[d] = true
			}
		}
	}
	p.findUnits(matters)

	var problem code
	kinds, unitKinds := map[string]int{}, map[string]int{}
	units, counters := make([]code, len(p.devices)), make([]map[int32]int, len(p.devices))
	p.kind, p.unitKind, p.seen = make([]int, len(p.devices)), make([]int, len(p.devices)), map[string]struct{}{}
	for d, unit := range p.unit {
		if !matters[d] {
			continue
		}
		if unit == d && len(p.devices[d].Draws) > 0 {
			counters[unit] = map[int32]int{}
		}
		description := p.describe(d, counters[unit])
		p.kind[d] = numberOf(kinds, string(description))
		units[unit].add(p.kind[d])
		problem.add(d, unit, len(description))
		problem = append(problem, description...)
	}
	for unit, members := range units {
		p.unitKind[unit] = numberOf(unitKinds, string(members))
	}
	return string(problem)
}

// findUnits gives each device the first device of its unit.
func (p *pruner) findUnits(matters []bool) {
	p.unit = make([]int, len(p.devices))
	root := func(d int) int {
		for p.unit[d] != d {
			d = p.unit[d]
		}
		return d
	}
	firstToDraw := map[int32]int{}
	for d := range p.devices {
		if p.unit[d] = d; !matters[d] {
			continue
		}
		for _, draw := range p.devices[d].Draws {
			counter := p.devices[d].counters + p.devices[d].Counter(draw)
			if other, drawn := firstToDraw[counter]; drawn {
				a, b := root(d), root(other)
				p.unit[max(a, b)] = min(a, b)
			} else {
				firstToDraw[counter] = d
			}
		}
	}
	for d := range p.unit {
		p.unit[d] = root(d)
	}
}

// describe returns all that the search reads of a device. It numbers the counters within the unit.
func (p *pruner) describe(d int, counters map[int32]int) code {
	dev, c := &p.devices[d], code(nil)
	c.addFlags(dev.Held, dev.Shared, dev.draws(), dev.view.Overdrawn != nil)
	c.add(len(dev.Left), len(dev.Draws))
	c.addAmounts(dev.Left...)
	for _, draw := range dev.Draws {
		c.add(numberOf(counters, dev.counters+dev.Counter(draw)))
		c.addAmounts(draw.Amount, dev.view.Counters[dev.Counter(draw)].Left)
	}
	for _, request := range p.goal {
		for _, o := range request.options {
			if p.inUse(o, d) && !o.all {
				continue
			}
			match := p.cell(o, d).match
			c.add(int(match))
			if match != suitable && match != tainted {
				continue
			}
			c.addAmounts(p.needsOf(o, d)...)
			for _, constraint := range o.constraints {
				c.add(int(p.value(constraint, d)))
			}
			// Whether such a request ends in an error depends on the order of its devices.
			if o.all && len(o.constraints) > 0 {
				c.add(d)
			}
		}
	}
	return c
}

// seenBefore reports whether the search has been in a state like the present one, and notes it.
func (p *pruner) seenBefore(o *option, missing int) bool {
	type state struct {
		unit int
		code string
	}
	states := make([]state, 0, 2*maxDevices)
	for i, pick := range p.picks {
		dev := &p.devices[pick.device]
		if int(dev.last) != i+1 {
			continue
		}
		p.key = p.key[:0]
		p.key.add(p.kind[pick.device])
		if dev.Shared {
			p.key.addFlags(missing > 0 && pick.option == o)
			p.key.addAmounts(p.used[dev.capacities:][:len(dev.Left)]...)
		} else {
			p.key.addFlags(pick.option.claim == o.claim)
			p.key.add(int(dev.picked))
		}
		states = append(states, state{p.unit[pick.device], string(p.key)})
	}
	slices.SortFunc(states, func(a, b state) int { return a.unit - b.unit })

	p.parts = p.parts[:0]
	for i, s := range states {
		p.unitMembers = append(p.unitMembers, s.code)
		if i+1 == len(states) || states[i+1].unit != s.unit {
			p.key = p.key[:0]
			p.key.add(p.unitKind[s.unit])
			p.key.addSet(p.unitMembers)
			p.parts, p.unitMembers = append(p.parts, string(p.key)), p.unitMembers[:0]
		}
	}

	p.key = p.key[:0]
	p.key.addSet(p.parts)
	p.addProgress(o, missing)
	p.work += 8 * (len(p.picks) + 1) // A pick's part of the key costs about this many looks at a device.
	if _, seen := p.seen[string(p.key)]; seen {
		return true
	}
	if len(p.seen) < maxSeen {
		p.seen[string(p.key)] = struct{}{}
	}
	return false
}

// addProgress adds to the key how far the requests are, and what that binds the rest of the claim to.
func (p *pruner) addProgress(o *option, missing int) {
	p.key.add(o.request, missing, p.inClaim(o.claim))
	if missing > 0 {
		p.key.add(o.index)
	}
	for c, constraint := range p.constraints {
		switch chosen := p.chosen[c]; {
		case constraint.claim != o.claim || len(chosen) == 0:
		case constraint.distinct:
			for _, value := range slices.Sorted(slices.Values(chosen)) {
				p.key.add(c, int(value))
			}
		default:
			p.key.add(c, int(chosen[0]))
		}
	}
}
