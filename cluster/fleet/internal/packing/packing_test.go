package packing_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

func drawProblem(random *rand.Rand) (p packing.Problem) {
	amounts := func(most int) packing.Amounts {
		return packing.Amounts{float64(1 + random.IntN(most)), float64(1 + random.IntN(most))}
	}
	for range 1 + random.IntN(5) {
		p.Machines = append(p.Machines, packing.Machine{Room: amounts(16), Price: float64(1 + random.IntN(9))})
	}
	for range 1 + random.IntN(6) {
		item := packing.Item{Request: amounts(5), Count: 1 + random.IntN(9)}
		for range p.Machines {
			item.Limits = append(item.Limits, []int{0, 1, 99, 99}[random.IntN(4)])
		}
		p.Items = append(p.Items, item)
	}
	return p
}

// With two resources, the cheapest mix of fractions of machines has at most two types.
func cheapestMix(machines []packing.Machine, demand packing.Amounts) float64 {
	least := math.Inf(1)
	for _, a := range machines {
		least = min(least, a.Price*max(demand[0]/a.Room[0], demand[1]/a.Room[1]))
		for _, b := range machines {
			determinant := a.Room[0]*b.Room[1] - a.Room[1]*b.Room[0]
			x, y := (demand[0]*b.Room[1]-demand[1]*b.Room[0])/determinant, (a.Room[0]*demand[1]-a.Room[1]*demand[0])/determinant
			if determinant != 0 && x >= 0 && y >= 0 {
				least = min(least, x*a.Price+y*b.Price)
			}
		}
	}
	return least
}

func TestTheBoundIsThePriceOfTheCheapestMix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		p := drawProblem(random)
		if got, want := p.Demand().Dot(packing.Rates(p.Machines, p.Demand())), cheapestMix(p.Machines, p.Demand()); math.Abs(got-want) > 1e-6 {
			t.Fatalf("%+v: got %g, want %g", p, got, want)
		}
	}
}

func TestAPackingTakesAllThatFitsAndOverfillsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		p := drawProblem(random)
		packed := make([]int, len(p.Items))
		for _, bin := range p.Pack() {
			room := slices.Clone(p.Machines[bin.Machine].Room)
			for i, n := range bin.Counts {
				room.Add(p.Items[i].Request, -float64(n))
				if packed[i] += n; n > p.Items[i].Limits[bin.Machine] || slices.Min(room) < 0 {
					t.Fatalf("%+v: %+v is overfilled", p, bin)
				}
			}
		}
		for i, item := range p.Items {
			want := 0
			for m, machine := range p.Machines {
				if item.Limits[m] > 0 && machine.Room.Holds(item.Request) > 0 {
					want = item.Count
				}
			}
			if packed[i] != want {
				t.Fatalf("%+v: %d of item %d are packed, want %d", p, packed[i], i, want)
			}
		}
	}
}
