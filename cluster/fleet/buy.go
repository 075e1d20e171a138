package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// MaxRounds is the most rounds of buying in a plan, besides its reserve.
const MaxRounds = 5

// AnyMachine is the key in [cluster.Placement.OnNewNode] of the reason why no machine takes a pod.
const AnyMachine = "any in the catalogue"

// An Order is the answer of [Buy]: how the changes end, and the nodes that it takes.
type Order struct {
	*cluster.Result
	// Bought is in the order of buying. Let the scheduler fill the nodes of one round before you add
	// those of the next. If it gets all nodes at once, it spreads the pods and leaves gaps.
	Bought []Purchase `json:"bought"`
	// Reserve is one more round, to buy only if pods still wait after the last. They may if a real
	// scheduler gets them in another order. The price does not include it.
	Reserve []Purchase `json:"reserve,omitempty"`
	Price   Price      `json:"price"`
}

// Buy is [cluster.Snapshot.Simulate], in which the pods that fit nowhere get the cheapest
// nodes that it finds. Without changes it buys for all Pending pods. If the verdict is no,
// the order still has the nodes for the pods that can be helped. Errors are those of Simulate.
func Buy(ctx context.Context, snap *cluster.Snapshot, options Options, changes ...cluster.Change) (*Order, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		pending := slices.DeleteFunc(snap.PodsOn(""), func(pod *v1.Pod) bool { return !podstate.Active(pod) || snap.WorkloadOf(pod).Kind == "DaemonSet" })
		changes = []cluster.Change{cluster.Schedule(pending...)}
	}
	snap, notes, err := options.settled(snap)
	if err != nil {
		return nil, err
	}
	b := &buyer{options: &options, start: snap, changes: changes, refusals: map[cluster.Workload]string{}}
	plan, err := b.play(ctx, nil, true)
	// Pods may come a few at a time, as in a StatefulSet or a drain. Now that all are
	// known, they are packed together and their nodes are bought first.
	if err == nil && len(plan.rounds) > MaxRounds {
		var all [][]int
		if all, err = b.repacked(ctx, plan); err == nil {
			plan, err = b.play(ctx, all, true)
		}
	}
	if err == nil {
		plan, err = b.inFewRounds(ctx, plan)
	}
	if err == nil {
		plan, err = b.withoutIdleNodes(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	reserve, doubts, err := b.reserveFor(ctx, plan)
	if err != nil {
		return nil, err
	}
	order := b.order(plan, append(notes, doubts...))
	order.Reserve = reserve
	return order, nil
}

// inFewRounds returns a plan with at most MaxRounds.
func (b *buyer) inFewRounds(ctx context.Context, plan *playedPlan) (_ *playedPlan, err error) {
	for try := 1; err == nil && len(plan.rounds) > MaxRounds; try++ {
		isLastTry := try == MaxRounds
		plan, err = b.play(ctx, withLateRoundsJoined(plan.rounds), !isLastTry)
	}
	return plan, err
}

// withLateRoundsJoined makes the last round that is allowed take in those after it.
func withLateRoundsJoined(rounds [][]int) [][]int {
	const last = MaxRounds - 1
	return append(rounds[:last:last], slices.Concat(rounds[last:]...))
}

type buyer struct {
	options *Options
	start   *cluster.Snapshot
	changes []cluster.Change
	// market is nil until some pod needs a node.
	market *market
	// refusals say why no machine takes a workload's pods.
	refusals map[cluster.Workload]string
}

// A playedPlan is rounds of offers, and what came of buying them.
type playedPlan struct {
	rounds [][]int
	bought []Purchase
	result *cluster.Result
}

// play simulates the changes. Each time that pods fit nowhere, it buys the next of these
// rounds. After the last, it goes on choosing rounds if it may.
func (b *buyer) play(ctx context.Context, rounds [][]int, mayChoose bool) (*playedPlan, error) {
	return b.playWithSeed(ctx, rounds, mayChoose, 0, nil)
}

// playWithSeed is play in the order of a seed, on new nodes that are smaller by the margin.
func (b *buyer) playWithSeed(ctx context.Context, rounds [][]int, mayChoose bool, seed uint64, margin margin) (*playedPlan, error) {
	plan, options := new(playedPlan), b.options.simulateOptions()
	options.Seed = seed
	var before []*v1.Pod
	options.Autoscaler = func(ctx context.Context, snap *cluster.Snapshot, waiting []*v1.Pod) (_ []cluster.NewNode, err error) {
		var offers []int
		n := len(plan.rounds)
		lastChoiceHelpedNobody := n > len(rounds) && slices.Equal(waiting, before)
		switch {
		case n < len(rounds):
			offers = rounds[n]
		case mayChoose && !lastChoiceHelpedNobody:
			offers, err = b.choose(ctx, snap, waiting, MaxRounds-n)
		}
		if before = waiting; err != nil || len(offers) == 0 {
			return nil, err
		}
		plan.rounds = append(plan.rounds, offers)
		if seed == 0 {
			b.options.report(min(len(plan.rounds), MaxRounds), MaxRounds)
		}
		nodes := b.market.newNodes(offers, func(name string) bool { return snap.Node(name) != nil || b.start.Node(name) != nil })
		for i, node := range nodes {
			plan.bought = append(plan.bought, b.market.purchase(node, offers[i], len(plan.rounds)))
		}
		return margin.takenFromNew(nodes), nil
	}
	var err error
	plan.result, err = b.start.Simulate(ctx, options, b.changes...)
	return plan, err
}

// packFor returns the bins that the pods would need if they were packed well. With roughly, it
// packs only about as well as the scheduler does.
func (b *buyer) packFor(ctx context.Context, snap *cluster.Snapshot, pods []*v1.Pod, roughly bool) (bins []packing.Bin, err error) {
	if b.market == nil {
		if b.market, err = newMarket(snap, b.options, pods); err != nil {
			return nil, err
		}
	}
	classes, err := b.market.classify(ctx, snap, pods)
	if err != nil {
		return nil, err
	}
	for _, c := range classes {
		if c.refusal != "" {
			b.refusals[snap.WorkloadOf(c.pods[0])] = c.refusal
		}
	}
	left := allowanceOf(b.options.NodePools, snap)
	zones, fee := anyZone, 0.0
	if roughly {
		zones = evenZones
	}
	items, err := b.market.waitingItems(ctx, snap, b.market.bundled(classes), zones, left)
	if roughly && len(items) > 0 {
		demand := packing.Problem{Items: items}.Demand()
		rates := packing.Rates(b.market.machines, demand)
		items, fee = packing.Blend(items, rates, blend), smallFee*demand.Dot(rates)/float64(len(pods))
	}
	return b.market.pack(items, left, fee), err
}

// shareToBuy is how much of a packing one round buys. The scheduler spreads pods evenly, so on
// just enough nodes it leaves a gap on each, and no room for the large pods that come last.
// On too few nodes it fills the gaps too, and the next round can suit the pods that are left.
const shareToBuy = 0.87

// A round buys its whole packing if that has at most fewNodes. For more than manyPods it packs only roughly.
const fewNodes, manyPods = 3, 100

func (b *buyer) choose(ctx context.Context, snap *cluster.Snapshot, waiting []*v1.Pod, roundsLeft int) ([]int, error) {
	bins, err := b.packFor(ctx, snap, waiting, len(waiting) > manyPods && roundsLeft > 1)
	if err != nil || len(bins) == 0 {
		return nil, err
	}
	// On too few nodes, a gang would leave all of them empty.
	if hasGang := slices.ContainsFunc(waiting, isInGroup); roundsLeft == 1 || hasGang && roundsLeft > 0 {
		return b.enoughFor(ctx, snap, waiting, offersOf(bins))
	}
	if len(bins) <= fewNodes || roundsLeft < 1 {
		return offersOf(bins), nil
	}
	// The share is taken of each zone, since pods that must spread need room in all of them.
	var offers []int
	all, taken := map[string]float64{}, map[string]float64{}
	zoneOf := func(offer int) string { return b.market.offers[offer].Node.Labels[v1.LabelTopologyZone] }
	for _, offer := range offersOf(bins) {
		all[zoneOf(offer)] += b.market.offers[offer].Price
	}
	for _, offer := range offersOf(bins) {
		if zone, price := zoneOf(offer), b.market.offers[offer].Price; taken[zone] == 0 || taken[zone]+price/2 <= shareToBuy*all[zone] {
			offers, taken[zone] = append(offers, offer), taken[zone]+price
		}
	}
	return offers, nil
}

func isInGroup(pod *v1.Pod) bool {
	name, _ := podgroup.Of(pod)
	return name != ""
}

// enoughFor adds to the offers until the scheduler places every pod that some machine takes.
func (b *buyer) enoughFor(ctx context.Context, snap *cluster.Snapshot, waiting []*v1.Pod, offers []int) ([]int, error) {
	const mostTries, mostInVain = 20, 2
	fewestLeft, inVain := len(waiting), 0
	for range mostTries {
		grown, err := snap.WithNewNodes(b.market.newNodes(offers, func(name string) bool { return snap.Node(name) != nil })...)
		if err != nil {
			return nil, err
		}
		placed, err := grown.Place(ctx, waiting, b.options.simulateOptions().Options)
		if err != nil {
			return nil, err
		}
		var left []*v1.Pod
		for _, pod := range waiting {
			if pod = placed.Snapshot.Pod(pod.Namespace, pod.Name); pod.Spec.NodeName == "" {
				left = append(left, pod)
			}
		}
		if len(left) >= fewestLeft {
			inVain++
		}
		if fewestLeft = min(fewestLeft, len(left)); fewestLeft == 0 || inVain > mostInVain {
			break
		}
		more, err := b.packFor(ctx, placed.Snapshot, left, false)
		if err != nil || len(more) == 0 {
			return offers, err
		}
		offers = append(offers, offersOf(more)...)
	}
	return offers, nil
}

// podsOnNewNodes leaves out the pods that belong to their nodes.
func podsOnNewNodes(plan *playedPlan) (pods []*v1.Pod) {
	for _, p := range plan.bought {
		pods = append(pods, movable(plan.result.Snapshot, p.Node)...)
	}
	return pods
}

// repacked returns one round for all the pods that ended on new nodes.
func (b *buyer) repacked(ctx context.Context, plan *playedPlan) ([][]int, error) {
	snap, pods := plan.result.Snapshot, podsOnNewNodes(plan)
	var gone cluster.Objects
	for _, p := range plan.bought {
		gone.Nodes, gone.Pods = append(gone.Nodes, snap.Node(p.Node)), append(gone.Pods, snap.PodsOn(p.Node)...)
	}
	for i, pod := range pods {
		pods[i] = new(*pod)
		pods[i].Spec.NodeName = ""
	}
	bins, err := b.packFor(ctx, snap.Without(gone).With(cluster.Objects{Pods: pods}), pods, false)
	if len(bins) == 0 {
		return nil, err
	}
	return [][]int{offersOf(bins)}, err
}

// withoutIdleNodes drops the nodes that end without a pod, unless the changes then end worse.
// A rollout may need such a node on its way.
func (b *buyer) withoutIdleNodes(ctx context.Context, plan *playedPlan) (*playedPlan, error) {
	rounds, idle := make([][]int, len(plan.rounds)), 0
	for i, offer := range slices.Concat(plan.rounds...) {
		if p := plan.bought[i]; len(movable(plan.result.Snapshot, p.Node)) > 0 {
			rounds[p.Step-1] = append(rounds[p.Step-1], offer)
		} else {
			idle++
		}
	}
	if idle == 0 {
		return plan, nil
	}
	rounds = slices.DeleteFunc(rounds, func(round []int) bool { return round == nil })
	if plan.result.Unplaced() > 0 { // The idle nodes may have used up a NodePool's limits.
		fuller, err := b.play(ctx, rounds, true)
		if err == nil {
			fuller, err = b.inFewRounds(ctx, fuller)
		}
		if err != nil {
			return nil, err
		}
		if fuller.result.Unplaced() < plan.result.Unplaced() {
			return b.withoutIdleNodes(ctx, fuller)
		}
	}
	leaner, err := b.play(ctx, rounds, false)
	if err != nil {
		return nil, err
	}
	asGood := func(a, b cluster.WorkloadResult) bool { return a.Ready >= b.Ready && a.Updated >= b.Updated }
	if leaner.result.Verdict == plan.result.Verdict && leaner.result.Outcome == plan.result.Outcome && maps.EqualFunc(leaner.result.Workloads, plan.result.Workloads, asGood) {
		return leaner, nil
	}
	return plan, nil
}

func (b *buyer) order(plan *playedPlan, notes []verdict.Finding) *Order {
	o, prices := &Order{Result: plan.result, Bought: append([]Purchase{}, plan.bought...)}, newPriceList(b.options.Machines)
	before, unpriced := prices.total(b.start)
	kept, spent := 0.0, 0.0
	for _, node := range b.start.Nodes() {
		if price, _ := prices.of(node); o.Snapshot.Node(node.Name) != nil {
			kept += price
		}
	}
	for _, p := range o.Bought {
		spent += p.Price
	}
	o.Price = Price{Before: before, After: rounded(kept + spent), LowerBound: rounded(kept)}
	if b.market != nil {
		notes = append(notes, b.market.doubts...)
		o.Price.LowerBound = rounded(kept + b.leastToSpend(plan))
	}
	o.Answer = withFindings(o.Answer, slices.Concat(notes, unpriced)...)
	o.NotChecked = verdict.Unjudged(o.Findings)
	notFound := "one would take it, but no purchase was found after which the scheduler places it"
	if left := allowanceOf(b.options.NodePools, o.Snapshot); b.market != nil && len(left) > 0 {
		notFound += ", within the NodePools' limits"
		if full := b.market.fullPools(left); len(full) > 0 {
			notFound += ": " + phrase.List(full, "and") + " may buy no more"
		}
	}
	for i, p := range o.Pods {
		if p.Node == "" && b.market != nil {
			o.Pods[i].OnNewNode = map[string]string{AnyMachine: cmp.Or(b.refusals[p.Workload], notFound)}
		}
	}
	return o
}

// leastToSpend bounds the price of room for the pods on new nodes, less what the old nodes have left.
func (b *buyer) leastToSpend(plan *playedPlan) float64 {
	m, snap := b.market, plan.result.Snapshot
	demand := make(packing.Amounts, len(m.resources))
	for _, pod := range podsOnNewNodes(plan) {
		demand.Add(m.amounts(snap.Requests(pod)), 1)
	}
	for _, node := range b.start.Nodes() {
		if now := snap.Node(node.Name); now != nil && !now.Spec.Unschedulable {
			demand.Add(atLeastZero(m.amounts(snap.Free(node.Name))), -1)
		}
	}
	return atLeastZero(demand).Dot(packing.Rates(m.machines, demand))
}

func atLeastZero(amounts packing.Amounts) packing.Amounts {
	for i := range amounts {
		amounts[i] = max(0, amounts[i])
	}
	return amounts
}
