package fleet

import (
	"context"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// reserveFor plays a plan's rounds in drawn orders, and returns one more round for the pods that
// those leave without a node. It also returns a finding if no purchase makes one of them end well.
func (b *buyer) reserveFor(ctx context.Context, plan *playedPlan) (reserve []Purchase, doubts []verdict.Finding, err error) {
	if len(plan.bought) == 0 {
		return nil, nil, nil
	}
	pods := podsOnNewNodes(plan)
	margin := marginFor(plan.result.Snapshot, pods)
	var offers []int
	for draw := range drawsFor(len(plan.result.Pods)) {
		rounds := plan.rounds
		if offers != nil {
			rounds = append(slices.Clip(rounds), offers)
		}
		drawn, err := b.playDrawn(ctx, rounds, true, uint64(1+draw), margin)
		endsWorse := func() bool {
			return err == nil && drawn.result.Verdict == verdict.No && plan.result.Verdict != verdict.No
		}
		if endsWorse() && margin != nil { // Some pod may need the whole of a machine.
			drawn, err = b.playDrawn(ctx, rounds, true, uint64(1+draw), nil)
		}
		if err != nil {
			return nil, nil, err
		}
		if endsWorse() && doubts == nil {
			cause := drawn.result.Findings[0]
			doubts = append(doubts, verdict.Finding{
				Code: verdict.DependsOnOrder, Object: cause.Object, Effect: verdict.EffectUnknown,
				Message: "if pods come in another order, no purchase was found that helps: " + cause.Message,
			})
		}
		for i, offer := range slices.Concat(drawn.rounds...) {
			if p := drawn.bought[i]; p.Step > len(rounds) && len(movable(drawn.result.Snapshot, p.Node)) > 0 {
				offers = append(offers, offer)
			}
		}
	}
	taken := func(name string) bool { return b.start.Node(name) != nil || plan.result.Snapshot.Node(name) != nil }
	for i, node := range b.market.newNodes(offers, taken) {
		reserve = append(reserve, b.market.purchase(node, offers[i], len(plan.rounds)+1))
	}
	return reserve, doubts, nil
}
