package allocator

import "slices"

// matchDevices reports whether some of the wants can all have devices of their own,
// with no more in a group than its resources allow.
func (p *pruner) matchDevices(included func(*want) bool) bool {
	n, total := &p.network, 0
	firstGroup, firstWant := firstFree+len(p.devices), firstFree+len(p.devices)+p.groups
	n.reset(firstWant + len(p.wants))
	linked, members := make([]bool, len(p.devices)), make([][]choice, p.groups)
	for i := range p.wants {
		w := &p.wants[i]
		if !included(w) {
			continue
		}
		total += w.count
		n.link(source, firstWant+i, w.count)
		for _, c := range w.choices {
			group := p.group[c.device]
			n.link(firstWant+i, firstFree+c.device, 1)
			if group != noGroup {
				members[group] = append(members[group], c)
			}
			switch {
			case linked[c.device]:
			case group == noGroup:
				n.link(firstFree+c.device, sink, 1)
			case p.devices[c.device].Shared:
				n.link(firstFree+c.device, firstGroup+group, len(p.wants))
			default:
				n.link(firstFree+c.device, firstGroup+group, 1)
			}
			linked[c.device] = true
		}
	}
	for group, choices := range members {
		if len(choices) > 0 {
			n.link(firstGroup+group, sink, p.mostOf(choices))
		}
	}
	return n.carries(total, &p.work)
}

// mostOf bounds how many of the choices can be picked together, by the resources that all of them take from.
func (p *pruner) mostOf(choices []choice) int {
	most := float64(len(choices))
	for _, first := range p.costsOf(choices[0]) {
		least := first.amount
		for _, other := range choices[1:] {
			costs := p.costsOf(other)
			i := slices.IndexFunc(costs, func(c cost) bool { return c.resource == first.resource })
			if i < 0 {
				least = 0
				break
			}
			least = min(least, costs[i].amount)
		}
		if least > 0 {
			most = min(most, p.room(first.resource)/least)
		}
	}
	p.work += len(choices)
	return int(most)
}

// matchValues reports whether the wants under a distinctAttribute can all have values of their own.
func (p *pruner) matchValues(constraint int) bool {
	n, total := &p.network, 0
	firstWant := firstFree + len(p.numbers) + 1
	n.reset(firstWant + len(p.wants))
	for value := range len(p.numbers) + 1 {
		n.link(firstFree+value, sink, 1)
	}
	for i, w := range p.wants {
		if w.coveredBy(constraint) {
			total += w.count
			n.link(source, firstWant+i, w.count)
			for _, c := range w.choices {
				n.link(firstWant+i, firstFree+int(p.value(constraint, c.device)), 1)
			}
		}
	}
	return n.carries(total, &p.work)
}
