package allocator

import "slices"

// A supply is a counter, or a capacity of a shared device.
type supply struct {
	// used is an index into search.used, and left is what there was before any pick.
	used int32
	left float64
	// measure is the same for resources of one name, such as the memory of each GPU.
	measure int
}

type cost struct {
	resource int
	amount   float64
}

const noGroup = -1

// slack keeps the rounding of floats from ruling out an exact fit.
const slack = 1 + 1e-9

func (p *pruner) listCosts() {
	type setID struct {
		counters int32
		name     string
	}
	resources, measures, sets := map[int32]int{}, map[string]int{}, map[setID]int{}
	add := func(costs []cost, used int32, name string, left, amount float64) []cost {
		if amount == 0 {
			return costs
		}
		if _, known := resources[used]; !known {
			resources[used] = len(p.resources)
			p.resources = append(p.resources, supply{used, left, numberOf(measures, name)})
		}
		return append(costs, cost{resources[used], amount})
	}
	p.costs, p.group, p.hints = make([][]cost, len(p.cells)), slices.Repeat([]int{noGroup}, len(p.devices)), make([]int32, len(p.constraints))
	for _, request := range p.goal {
		for _, o := range request.options {
			for _, d := range p.candidates[o.index] {
				var costs []cost
				switch dev := &p.devices[d]; {
				case dev.Shared:
					p.group[d] = numberOf(sets, setID{counters: int32(-1 - d)})
					for i, need := range p.needsOf(o, d) {
						costs = add(costs, dev.capacities+int32(i), string(dev.Capacities[i].Name), dev.Left[i].Float(), need.Float())
					}
				case len(dev.Draws) > 0:
					p.group[d] = numberOf(sets, setID{dev.counters, dev.ConsumesCounters[0].CounterSet})
					for _, draw := range dev.Draws {
						c := &dev.view.Counters[dev.Counter(draw)]
						costs = add(costs, dev.counters+dev.Counter(draw), c.Name, c.Left.Float(), draw.Amount.Float())
					}
				}
				p.costs[o.index*len(p.devices)+d] = costs
			}
		}
	}
	p.measures, p.groups = len(measures), len(sets)
}

// numberOf numbers keys from 0 in the order in which they first come.
func numberOf[K comparable](numbers map[K]int, key K) int {
	number, known := numbers[key]
	if !known {
		number = len(numbers)
		numbers[key] = number
	}
	return number
}

func (p *pruner) costsOf(c choice) []cost { return p.costs[c.option.index*len(p.devices)+c.device] }

// room may be too high, but never too low.
func (p *pruner) room(r int) float64 {
	return p.resources[r].left*slack - p.used[p.resources[r].used].Float()
}
