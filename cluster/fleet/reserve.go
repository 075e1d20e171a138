package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// reserveFor plays a plan's rounds in random orders, and returns one more round for the pods that
// those leave without a node. It also returns a finding if no purchase makes one of them end as well.
func (b *buyer) reserveFor(ctx context.Context, plan *playedPlan) (reserve []Purchase, doubts []verdict.Finding, err error) {
	if len(plan.result.Pods) == 0 {
		return nil, nil, nil
	}
	margin := marginFor(plan.result.Snapshot, podsOnNewNodes(plan))
	var offers []int
	// A reserve that has just grown is tried in one more order.
	const mostExtraOrders = 2
	orders, grew := ordersFor(len(plan.result.Pods)), false
	for seed := 1; seed <= orders || grew && seed <= orders+mostExtraOrders; seed++ {
		rounds := plan.rounds
		if offers != nil {
			rounds = append(slices.Clip(rounds), offers)
		}
		other, err := b.playWithSeed(ctx, rounds, true, uint64(seed), margin)
		if err == nil && margin != nil && endsWorse(other.result, plan.result) { // Some pod may need the whole of a machine.
			other, err = b.playWithSeed(ctx, rounds, true, uint64(seed), nil)
		}
		if err != nil {
			return nil, nil, err
		}
		if doubts == nil && endsWorse(other.result, plan.result) {
			doubts = []verdict.Finding{doubtAbout(other.result, plan.result)}
		}
		grew = false
		for i, offer := range slices.Concat(other.rounds...) {
			if p := other.bought[i]; p.Step > len(rounds) && len(movable(other.result.Snapshot, p.Node)) > 0 {
				offers, grew = append(offers, offer), true
			}
		}
		if seed == orders {
			margin = nil // The extra orders try the reserve as it would be bought.
		}
	}
	if offers == nil {
		return nil, doubts, nil
	}
	taken := func(name string) bool { return b.start.Node(name) != nil || plan.result.Snapshot.Node(name) != nil }
	for i, node := range b.market.newNodes(offers, taken) {
		reserve = append(reserve, b.market.purchase(node, offers[i], len(plan.rounds)+1))
	}
	return reserve, doubts, nil
}

func endsWorse(other, usual *cluster.Result) bool {
	return other.Verdict == verdict.No && (usual.Verdict != verdict.No || other.Unplaced() > usual.Unplaced())
}

// doubtAbout names the first failure in another order that the usual one does not have.
func doubtAbout(other, usual *cluster.Result) verdict.Finding {
	isNew := func(f verdict.Finding) bool {
		return f.Effect == verdict.EffectNo && !slices.ContainsFunc(usual.Findings, func(known verdict.Finding) bool { return known.Object == f.Object && known.Code == f.Code })
	}
	cause := other.Findings[max(0, slices.IndexFunc(other.Findings, isNew))]
	return verdict.Finding{
		Code: verdict.DependsOnOrder, Object: cause.Object, Effect: verdict.EffectUnknown,
		Message: "if pods come in another order, no purchase was found that helps: " + strings.TrimSuffix(cause.Message, "."),
	}
}
