// Package packing puts pods on priced machines by their requests alone. It knows nothing
// of Kubernetes, and its result is only a proposal for the scheduler to judge.
package packing

import (
	"cmp"
	"slices"
)

// A Machine is something that can be bought any number of times.
type Machine struct {
	Room  Amounts
	Price float64
}

// An Item is some equal pods.
type Item struct {
	Request Amounts
	Count   int
	// Limits has, for each machine, how many of the pods it may take whatever its room. With 0 it takes none.
	Limits []int
}

// A Bin is one machine that is bought.
type Bin struct {
	// Machine is an index, and Worth what the bin's pods are worth at the rates.
	Machine int
	Worth   float64
	// Counts are by item.
	Counts []int
}

// A Problem is items to pack.
type Problem struct {
	Machines []Machine
	Items    []Item
	// MayBuy, unless nil, says whether a machine is still for sale after these bins.
	MayBuy func(machine int, bins []Bin) bool
}

// Demand sums the items' requests.
func (p Problem) Demand() Amounts {
	var demand Amounts
	for _, item := range p.Items {
		if demand == nil {
			demand = make(Amounts, len(item.Request))
		}
		demand.Add(item.Request, float64(item.Count))
	}
	return demand
}

// Pack buys one bin at a time: the one whose pods are worth most for its price. Pods that no
// machine takes are left out.
func (p Problem) Pack() []Bin {
	if len(p.Items) == 0 {
		return nil
	}
	pk := packer{Problem: p, rates: Rates(p.Machines, p.Demand()), left: make([]int, len(p.Items))}
	// A resource that is in surplus has the rate 0. Its pods must still count for something.
	least := slices.MinFunc(p.Machines, func(a, b Machine) int { return cmp.Compare(a.Price, b.Price) }).Price * 1e-6
	for i, item := range p.Items {
		pk.left[i], pk.worth, pk.order = item.Count, append(pk.worth, max(least, item.Request.Dot(pk.rates))), append(pk.order, i)
	}
	slices.SortStableFunc(pk.order, func(a, b int) int { return cmp.Compare(pk.worth[b], pk.worth[a]) })

	var bins []Bin
	var tails []tail
	// A machine's best bin can only get worse as pods are taken, so its last one bounds it.
	bounds := make([]float64, len(p.Machines))
	for m, machine := range p.Machines {
		bounds[m] = machine.Room.Dot(pk.rates)/machine.Price + 1
	}
	for {
		pk.order = slices.DeleteFunc(pk.order, func(i int) bool { return pk.left[i] == 0 })
		if t, found := pk.cheapestForAll(bins); found {
			tails = append(tails, t)
		}
		bin, found := pk.best(bounds, bins)
		if !found {
			break
		}
		bins = append(bins, bin)
		for i, n := range bin.Counts {
			pk.left[i] -= n
		}
	}
	// Near the end, one larger machine may cost less than several that each have a better price for their pods.
	for _, t := range slices.Backward(tails) {
		if t.after < len(bins) && p.Machines[t.bin.Machine].Price <= p.Price(bins[t.after:]) {
			bins = append(bins[:t.after], t.bin)
		}
	}
	return bins
}

// Blend moves each item's request part of the way towards the average mix of resources. Its worth
// stays the same. A packing of the result depends less on each pod getting the machine that suits
// it.
func Blend(items []Item, rates Amounts, share float64) []Item {
	demand := Problem{Items: items}.Demand()
	blended, total := slices.Clone(items), demand.Dot(rates)
	for i, item := range items {
		request := slices.Clone(item.Request)
		for j, rate := range rates {
			if rate > 0 && total > 0 {
				request[j] += share * (demand[j]*item.Request.Dot(rates)/total - request[j])
			}
		}
		blended[i].Request = request
	}
	return blended
}

// Price sums the bins' prices.
func (p Problem) Price(bins []Bin) (price float64) {
	for _, bin := range bins {
		price += p.Machines[bin.Machine].Price
	}
	return price
}

type packer struct {
	Problem
	rates Amounts
	// worth and left are by item. order has the items that are left, the most valuable first.
	worth []float64
	left  []int
	order []int
}

// A tail is one bin for all the pods that are left after some number of bins.
type tail struct {
	after int
	bin   Bin
}

func (pk *packer) forSale(m int, bins []Bin) bool { return pk.MayBuy == nil || pk.MayBuy(m, bins) }

func (pk *packer) cheapestForAll(bins []Bin) (t tail, found bool) {
	rest := make(Amounts, len(pk.rates))
	for _, i := range pk.order {
		rest.Add(pk.Items[i].Request, float64(pk.left[i]))
	}
	for m, machine := range pk.Machines {
		if len(pk.order) == 0 || found && machine.Price >= pk.Machines[t.bin.Machine].Price || machine.Room.Holds(rest) == 0 {
			continue
		}
		if !slices.ContainsFunc(pk.order, func(i int) bool { return pk.Items[i].Limits[m] < pk.left[i] }) && pk.forSale(m, bins) {
			t, found = tail{len(bins), Bin{m, rest.Dot(pk.rates), slices.Clone(pk.left)}}, true
		}
	}
	return t, found
}

func (pk *packer) best(bounds []float64, bins []Bin) (best Bin, found bool) {
	byBound := make([]int, len(bounds))
	for m := range byBound {
		byBound[m] = m
	}
	slices.SortStableFunc(byBound, func(a, b int) int { return cmp.Compare(bounds[b], bounds[a]) })
	highest := 0.0
	for _, m := range byBound {
		if bounds[m] <= highest {
			break
		}
		if !pk.forSale(m, bins) {
			bounds[m] = 0
			continue
		}
		bin := pk.fill(m)
		if bounds[m] = bin.Worth / pk.Machines[m].Price; bounds[m] > highest {
			best, highest, found = bin, bounds[m], true
		}
	}
	return best, found
}

// fill takes the most valuable pods first. At first it passes over those that would use up one
// resource well before the others, since that leaves room which no pod can use.
func (pk *packer) fill(m int) Bin {
	const mostImbalance = 0.15
	bin, whole := Bin{Machine: m, Counts: make([]int, len(pk.Items))}, pk.Machines[m].Room
	room := slices.Clone(whole)
	imbalance := func(request Amounts) float64 {
		lowest, highest := 1.0, 0.0
		for j, rate := range pk.rates {
			if rate > 0 && whole[j] > 0 {
				share := (room[j] - request[j]) / whole[j]
				lowest, highest = min(lowest, share), max(highest, share)
			}
		}
		return highest - lowest
	}
	for _, allowed := range []float64{mostImbalance / 3, mostImbalance, 1} {
		for _, i := range pk.order {
			item := &pk.Items[i]
			for bin.Counts[i] < min(pk.left[i], item.Limits[m]) && room.Holds(item.Request) > 0 && imbalance(item.Request) <= allowed {
				room.Add(item.Request, -1)
				bin.Counts[i]++
				bin.Worth += pk.worth[i]
			}
		}
	}
	return bin
}
