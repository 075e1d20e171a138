package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A style is one way to choose the machines for a group's pods. It is partly chance which machines
// the scheduler fills best, so several styles are tried.
type style struct {
	zones zoning
	fee   float64
}

// A fee is added to each machine's price while packing, in units of what a pod is worth. It favours
// large machines, which still have room for a large pod when they are nearly full.
const smallFee, largeFee = 0.5, 1.5

// stylesFor gives more styles in a small cluster, where chance counts most and trials are cheap.
func (s *survey) stylesFor(pods int) (styles []style) {
	const veryManyPods = 8 * manyPods
	zonings, fees := []zoning{evenZones, ownZone}, []float64{largeFee, smallFee}
	switch {
	case pods <= manyPods:
		zonings, fees = []zoning{anyZone, ownZone}, []float64{0}
	case s.isOneOfMany(pods):
		zonings, fees = zonings[:1], fees[:1]
	case pods > veryManyPods:
		zonings = zonings[:1]
	case s.demand[podsIndex] <= veryManyPods:
		fees = append(fees, 0, 2*smallFee, 2*largeFee, 4*largeFee)
	}
	for _, fee := range fees {
		for _, zones := range zonings {
			styles = append(styles, style{zones, fee})
		}
	}
	return styles
}

// isLarge reports whether the cluster has more pods than one step may move.
func (s *survey) isLarge() bool { return s.demand[podsIndex] > mostMoved }

// isOneOfMany reports whether a step of so many pods is a large one in a cluster that needs several.
// Its trials are slow, and later steps will use its spare room, so its machines are chosen less finely.
func (s *survey) isOneOfMany(pods int) bool { return pods > manyPods && s.isLarge() }

// A bid is the machines that one style offers for a group. It starts with hardly any room to
// spare, and after each failure gets more in the zones that ran out.
type bid struct {
	fee    float64
	shares []*share
	// add is nil once the bid has nothing more to offer.
	add []int
}

// grow asks for more room for the workloads that lack it, and reports whether there was more to ask for.
func (b *bid) grow(wanted map[cluster.Workload][]string, coarsely bool) bool {
	if coarsely {
		return addSpareRoom(b.shares)
	}
	return addExtraPods(b.shares, wanted) || addSpareRoom(sharesToGrow(b.shares, wanted))
}

// tryReplacing looks for cheaper machines for a group of nodes. It always tries the cheapest bid, so
// the first that works is the best.
func (c *consolidation) tryReplacing(ctx context.Context, group []*node) (last attempt, err error) {
	var bids []*bid
	for _, s := range c.stylesFor(countPods(group)) {
		b := &bid{fee: s.fee * c.podWorth, shares: c.shareOut(c.snap, group, s.zones)}
		b.add, bids = c.machinesFor(b.shares, b.fee), append(bids, b)
	}
	for last.step == nil && len(last.obstacles) == 0 {
		bids = slices.DeleteFunc(bids, func(b *bid) bool {
			saving := priceOfAll(group) - c.market.priceOf(b.add)
			if b.add == nil || saving <= c.leastSaving(group...) {
				return true
			}
			why := cmp.Or(c.outsideLimits(saving, countPods(group)), c.whyTooSmall(saving))
			last.whyNot = cmp.Or(why, last.whyNot)
			return why != ""
		})
		if len(bids) == 0 {
			break
		}
		cheapest := slices.MinFunc(bids, func(a, b *bid) int { return cmp.Compare(c.market.priceOf(a.add), c.market.priceOf(b.add)) })
		if last, err = c.tryBid(ctx, group, cheapest); err != nil {
			return attempt{}, err
		}
	}
	return last, ctx.Err()
}

// whyTooSmall says why a replacement is not worth a step of its own, or is "". A large cluster that
// is nearly full offers hundreds of tiny ones, and trying them would take most of the search's
// time. A limit on evictions asks for small steps, and also keeps them few.
func (c *consolidation) whyTooSmall(saving float64) string {
	const leastShare = 0.002
	if c.isLarge() && c.MaxEvictions == nil && saving < leastShare*priceOfAll(c.nodes) {
		return fmt.Sprintf("it cannot be removed, and replacing it would save less than %g%% of the fleet's price", 100*leastShare)
	}
	return ""
}

// tryBid simulates a bid, and leaves in it the machines to try next, or none.
func (c *consolidation) tryBid(ctx context.Context, group []*node, b *bid) (attempt, error) {
	tried := b.add
	b.add = nil
	t, err := c.try(ctx, c.position, tried, group)
	if err != nil {
		return attempt{}, err
	}
	why := cmp.Or(t.objection(), c.outsideLimits(t.saving, t.evicted()))
	if why == "" {
		return attempt{step: t}, nil
	}
	zones, err := c.zonesWanted(ctx, t)
	for b.grow(zones, c.isOneOfMany(countPods(group))) {
		if add := c.machinesFor(b.shares, b.fee); !slices.Equal(add, tried) {
			b.add = add
			break
		}
	}
	if len(group) > 1 {
		why = "" // It may be about another node.
	}
	return attempt{whyNot: why, obstacles: obstaclesOf(t, zones)}, err
}

// zonesWanted returns, for each workload with a pod that has no node, the zones in which a new node would take it.
func (c *consolidation) zonesWanted(ctx context.Context, t *trial) (map[cluster.Workload][]string, error) {
	showroom, names, err := newShowroom(t.result.Snapshot, c.samplesFor(t.result))
	if err != nil {
		return nil, err
	}
	options := c.simulateOptions().Options
	options.Nodes = names
	zones := map[cluster.Workload][]string{}
	for _, p := range t.result.Pods {
		if p.Node != "" || zones[p.Workload] != nil {
			continue
		}
		decision, err := showroom.Decide(ctx, showroom.Pod(p.Pod.Namespace, p.Pod.Name), options)
		if err != nil {
			return nil, err
		}
		for _, name := range decision.Feasible() {
			if zone := showroom.Node(name).Labels[v1.LabelTopologyZone]; !slices.Contains(zones[p.Workload], zone) {
				zones[p.Workload] = append(zones[p.Workload], zone)
			}
		}
	}
	return zones, nil
}

// samplesFor returns few offers, which between them take the pods without a node in every domain where any offer does.
func (s *survey) samplesFor(drain *cluster.Result) (samples []offer) {
	type sample struct {
		class        *class
		zone, domain string
	}
	seen, picked := map[sample]bool{}, map[int]bool{}
	for _, p := range drain.Pods {
		if p.Node != "" {
			continue
		}
		c := s.classes[classKey{workload: p.Workload}]
		if c == nil {
			return s.market.offers
		}
		for i, o := range s.market.offers {
			key := sample{c, o.Node.Labels[v1.LabelTopologyZone], o.Node.Labels[c.spreadKey]}
			if c.limits[i] == 0 || seen[key] {
				continue
			}
			if seen[key] = true; !picked[i] {
				picked[i], samples = true, append(samples, o)
			}
		}
	}
	return samples
}

// obstaclesOf returns, by node, the findings about its pods that more room would not solve.
func obstaclesOf(t *trial, lackRoom map[cluster.Workload][]string) map[string]string {
	byObject, obstacles := map[string]verdict.Finding{}, map[string]string{}
	for _, f := range slices.Backward(t.result.Findings) {
		if f.Effect != verdict.EffectNone {
			byObject[f.Object] = f
		}
	}
	for _, move := range t.result.Moves {
		f := cmp.Or(byObject["Pod/"+move.Pod.String()], byObject[move.Workload.String()])
		if f.Code != "" && lackRoom[move.Workload] == nil && obstacles[move.From] == "" {
			obstacles[move.From] = "its drain has the verdict " + string(f.Effect) + ": " + f.String()
		}
	}
	return obstacles
}
