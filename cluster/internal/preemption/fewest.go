package preemption

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// Fewest takes victims for one pod after another, each time on the node where that takes
// the fewest for each pod that gains room. Together they break no budget.
//
// It prices all nodes once for pods of one size. A price can only rise as budgets are
// spent, so from then on it is enough to check the cheapest node again.
type Fewest struct {
	budgets *budgets.View
	rules   pdb.Rules
	taken   []*v1.Pod
	// offers are for pods with these requests, cheapest first.
	requests  map[v1.ResourceName]int64
	offers    []offer
	callsLeft int
	gaveUp    bool
}

// An offer is a node with the victims that make room on it.
type offer struct {
	node    string
	victims []*v1.Pod
	// price is the number of victims for each pod that then fits.
	price float64
	// priority is the highest among the victims.
	priority int32
}

func compareOffers(a, b offer) int {
	return cmp.Or(cmp.Compare(a.price, b.price), cmp.Compare(a.priority, b.priority), cmp.Compare(a.node, b.node))
}

// NewFewest takes the budgets as they are before the first victim.
func NewFewest(view *budgets.View, rules pdb.Rules) *Fewest {
	return &Fewest{budgets: view, rules: rules, callsLeft: maxCalls}
}

// Exhaustive is false once a node has been skipped that might have had victims.
func (f *Fewest) Exhaustive() bool { return !f.gaveUp }

// Next takes victims for the pod of a decision that found no node. So many pods need
// room, this one included. The node is "" if there are no victims.
func (f *Fewest) Next(d *framework.Decision, pods int) (name string, victims []*v1.Pod, err error) {
	if !MayPreempt(d) {
		return "", nil, nil
	}
	if requests := requestsOf(d.Pod); !maps.Equal(requests, f.requests) {
		f.requests, f.offers = requests, nil
		search := NewSearch(d, f.budgets)
		for _, n := range search.nodes {
			if err := d.Err(); err != nil {
				return "", nil, err
			}
			if search.inspect(n); n.obstacles == nil {
				continue
			}
			if victims, enough := f.largestFirst(n, new(pdb.Ledger), pods); enough {
				f.offers = append(f.offers, f.offerOf(n, victims, pods))
			}
		}
		slices.SortFunc(f.offers, compareOffers)
	}
	for len(f.offers) > 0 {
		o, found, err := f.check(d, f.offers[0].node, pods)
		if f.offers = f.offers[1:]; err != nil {
			return "", nil, err
		} else if !found {
			continue
		}
		at, _ := slices.BinarySearchFunc(f.offers, o, compareOffers)
		if f.offers = slices.Insert(f.offers, at, o); at == 0 {
			f.taken = append(f.taken, o.victims...)
			return o.node, o.victims, nil
		}
	}
	return "", nil, nil
}

func requestsOf(pod *v1.Pod) map[v1.ResourceName]int64 {
	requests := map[v1.ResourceName]int64{v1.ResourcePods: 1}
	for _, name := range usage.Requested(pod) {
		requests[name] = frees(pod, name)
	}
	return requests
}

// check returns a node's offer as it is now, with the budgets that are left.
func (f *Fewest) check(d *framework.Decision, name string, pods int) (o offer, found bool, err error) {
	search, n := &Search{decision: d, budgets: f.budgets}, &node{name: name}
	if search.inspect(n); n.obstacles == nil {
		return o, false, d.Err()
	}
	ledger := f.budgets.Ledger(f.rules, n.candidates).Charge(f.taken...)
	if victims, enough := f.largestFirst(n, ledger, pods); enough && (n.obstacles.OnlyResources || n.obstacles.FitsWithout(victims)) {
		return f.offerOf(n, victims, pods), true, nil
	}
	plan, err := search.selectVictims(n, ledger, min(f.callsLeft, pdb.DefaultMaxCalls))
	f.callsLeft, found = f.callsLeft-plan.SearchCalls, plan.Outcome == pdb.OutcomeSafe
	f.gaveUp = f.gaveUp || !found && (!plan.Exhaustive || n.mayHideASet())
	return f.offerOf(n, plan.Victims, pods), found, err
}

// largestFirst takes the candidate that frees most of what is lacking, until nothing is.
// Of equals it takes the one that leaves most room for further pods, and then the least important.
func (f *Fewest) largestFirst(n *node, ledger *pdb.Ledger, pods int) (victims []*v1.Pod, enough bool) {
	type candidate struct {
		pod   *v1.Pod
		frees []int64
	}
	names := slices.Sorted(maps.Keys(n.obstacles.Lacking))
	lacking, all := make([]int64, len(names)), make([]int64, 0, len(names)*len(n.candidates))
	for i, name := range names {
		lacking[i] = n.obstacles.Lacking[name]
	}
	candidates := make([]candidate, 0, len(n.candidates))
	for _, pod := range slices.Backward(n.candidates) {
		for _, name := range names {
			all = append(all, frees(pod, name))
		}
		candidates = append(candidates, candidate{pod, all[len(all)-len(names):]})
	}
	requests := make([]float64, len(names))
	for i, name := range names {
		requests[i] = float64(max(1, f.requests[name]))
	}
	// covers says how far a candidate goes towards room for this many pods, as a share of one pod.
	covers := func(c candidate, pods int) (share float64) {
		for i, request := range requests {
			share += min(float64(c.frees[i]), max(0, float64(lacking[i])+float64(pods-1)*request)) / request
		}
		return share
	}
	for slices.ContainsFunc(lacking, func(amount int64) bool { return amount > 0 }) {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return covers(c, 1) == 0 })
		if len(candidates) == 0 {
			return nil, false
		}
		best := slices.MaxFunc(candidates, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(covers(a, 1), covers(b, 1)), cmp.Compare(covers(a, pods), covers(b, pods)))
		})
		if ledger.Check(best.pod).Allowed() {
			victims, ledger = append(victims, best.pod), ledger.Charge(best.pod)
			for i := range lacking {
				lacking[i] -= best.frees[i]
			}
		}
		clear(best.frees) // It has had its turn.
	}
	return victims, true
}

func (f *Fewest) offerOf(n *node, victims []*v1.Pod, pods int) offer {
	if len(n.obstacles.Lacking) == 0 {
		pods = 1
	}
	for name, lacking := range n.obstacles.Lacking {
		for _, victim := range victims {
			lacking -= frees(victim, name)
		}
		pods = int(min(int64(pods), 1+max(0, -lacking)/max(1, f.requests[name])))
	}
	o := offer{node: n.name, victims: victims, price: float64(len(victims)) / float64(pods)}
	for i, victim := range victims {
		if priority := podstate.Priority(victim); i == 0 || priority > o.priority {
			o.priority = priority
		}
	}
	return o
}
