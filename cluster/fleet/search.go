package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A consolidation is a search in progress.
type consolidation struct {
	*ConsolidateOptions
	start *cluster.Snapshot
	// position is after the steps so far.
	position
	prices priceList
	// survey is made afresh for each pass over the nodes.
	*survey
	lowerBound float64
	steps      []*trial
	// beforeLast is the position before the last step, or nil if that was in an earlier pass.
	beforeLast *position
	// stays says why a node was kept. blocked says why no drain of it can end well, and is reported in preference.
	stays, blocked map[string]string
	// findings are about the plan as a whole, and not about one of its steps.
	findings []verdict.Finding
	// removed has the nodes that are gone, whose names are not used again.
	removed map[string]bool
}

// worthMovingTwice delays removals while overpriced nodes are yet to be replaced, since pods that
// land on those move twice. A removal still goes first if its saving for each eviction is this
// many times a pod's worth.
const worthMovingTwice = 3

// mostMoved is about the most pods in one step.
const mostMoved = 2000

// search passes over the nodes until one pass finds nothing. That last pass remembers nothing of
// the earlier ones, not even their random orders, so a new search on its result finds nothing either.
func (c *consolidation) search(ctx context.Context) (err error) {
	if err := c.finishMoves(ctx); err != nil {
		return err
	}
	for isFirst := true; ; isFirst = false {
		if c.survey, err = c.newSurvey(ctx); err != nil {
			return err
		}
		if isFirst {
			c.lowerBound = c.leastPrice()
		}
		before := c.position
		c.beforeLast = nil
		switch err := c.pass(ctx); {
		case err != nil:
			return err
		case c.snap == before.snap && c.random == nil:
			return ctx.Err()
		case c.snap == before.snap:
			c.position = c.afterAskingAgain() // More may be possible for one who asks again, and so knows where the pods landed.
		}
	}
}

// pass first replaces the nodes of overpriced types, so that few pods land on a node that goes
// later. If the limit on evictions is too low for all of those, it takes the steps that save most
// now.
func (c *consolidation) pass(ctx context.Context) error {
	if c.MaxEvictions == nil {
		if err := c.removeNodes(ctx, worthMovingTwice*c.podWorth*c.shareOfRoomOnOverpricedNodes()); err != nil {
			return err
		}
	}
	onOverpricedNodes := countPods(slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !c.isOverpriced(n) }))
	if c.MaxEvictions == nil || c.evicted+onOverpricedNodes <= *c.MaxEvictions {
		if err := c.replaceNodes(ctx, c.isOverpriced); err != nil {
			return err
		}
	}
	if err := c.removeNodes(ctx, 0); err != nil {
		return err
	}
	return c.replaceNodes(ctx, func(*node) bool { return true })
}

// removeNodes removes one node at a time, the one that saves most for each eviction first.
func (c *consolidation) removeNodes(ctx context.Context, leastPerEviction float64) error {
	for tried := map[string]bool{}; ctx.Err() == nil; {
		c.report(len(tried), len(tried)+len(c.nodes))
		candidates := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool {
			return tried[n.name] || n.whyKept != "" || n.pricePerPod() < leastPerEviction
		})
		if len(candidates) == 0 {
			return nil
		}
		n := slices.MinFunc(candidates, func(a, b *node) int {
			return cmp.Or(cmp.Compare(b.pricePerPod(), a.pricePerPod()), cmp.Compare(a.name, b.name))
		})
		tried[n.name] = true
		switch a, err := c.tryRemoving(ctx, n); {
		case err != nil:
			return err
		case a.step == nil:
			c.stays[n.name], c.findings = a.whyNot, append(c.findings, a.doubts...)
		default:
			if err := c.take(ctx, a.step); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// An attempt has a step that works, or says why there is none.
type attempt struct {
	step   *trial
	whyNot string
	// doubts are what the drain could not judge about the input as a whole. They would stop any step.
	doubts []verdict.Finding
	// obstacles says, by node, what would block any step that drains it.
	obstacles map[string]string
}

func (c *consolidation) tryRemoving(ctx context.Context, n *node) (attempt, error) {
	if why := c.outsideLimits(n.price, len(n.pods)); why != "" {
		return attempt{whyNot: why}, nil
	}
	if !c.othersHaveRoom(n) {
		return attempt{whyNot: "there is no room for its pods on other nodes" + c.market.noneCheaper(c.allowance)}, nil
	}
	t, err := c.try(ctx, c.position, nil, []*node{n})
	if err != nil {
		return attempt{}, err
	}
	if why := cmp.Or(t.objection(), c.outsideLimits(t.saving, t.evicted())); why != "" {
		doubts := slices.DeleteFunc(slices.Clone(t.result.Findings), func(f verdict.Finding) bool { return f.Effect != verdict.EffectUnknown || f.Object != "" })
		return attempt{whyNot: why, doubts: doubts}, nil
	}
	return attempt{step: t}, nil
}

// outsideLimits says which of the caller's limits a step would break, or is "".
func (c *consolidation) outsideLimits(saving float64, evictions int) string {
	switch {
	case saving < c.MinSaving:
		return fmt.Sprintf("no step that removes it saves %g", c.MinSaving)
	case c.MaxEvictions != nil && c.evicted+evictions > *c.MaxEvictions:
		return fmt.Sprintf("removing it would pass the limit on evictions, which is %d", *c.MaxEvictions)
	default:
		return ""
	}
}

// replaceNodes replaces the chosen nodes that waste enough, as many at once as it can. The
// larger a step, the better its pods pack, and the fewer of them move twice.
func (c *consolidation) replaceNodes(ctx context.Context, chosen func(*node) bool) error {
	waiting := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !chosen(n) })
	slices.SortFunc(waiting, c.byWastePerPod)
	for total, size := len(waiting), len(waiting); ; {
		waiting = slices.DeleteFunc(waiting, func(n *node) bool { return !c.isWorthReplacing(n) })
		if c.report(total-len(waiting), total); len(waiting) == 0 {
			return ctx.Err()
		}
		group := c.withinLimits(waiting[:min(size, len(waiting))])
		a, err := c.tryReplacing(ctx, group)
		switch {
		case err != nil:
			return err
		case a.step != nil:
			if err := c.take(ctx, a.step); err != nil {
				return err
			}
			waiting, size = waiting[len(group):], 2*len(group)
		case len(a.obstacles) > 0:
			maps.Copy(c.blocked, a.obstacles)
			waiting = slices.DeleteFunc(waiting, func(n *node) bool { return a.obstacles[n.name] != "" })
		case len(group) > 1:
			size = (len(group) + 1) / 2
		default:
			c.stays[group[0].name] = cmp.Or(a.whyNot, c.stays[group[0].name])
			waiting, size = waiting[1:], 2
		}
	}
}

// withinLimits returns as many of the nodes as one step may drain, and at least one.
func (c *consolidation) withinLimits(nodes []*node) []*node {
	left := mostMoved
	if c.MaxEvictions != nil {
		left = min(left, *c.MaxEvictions-c.evicted)
	}
	for i, n := range nodes {
		if left -= len(n.pods); left < 0 {
			return nodes[:max(i, 1)]
		}
	}
	return nodes
}

// take adds a step to the plan. If it saves more for each eviction than the last, the two are
// joined into one step, if that works too and is not too large. This keeps the steps in order, and
// fewer pods move twice.
func (c *consolidation) take(ctx context.Context, t *trial) error {
	if c.beforeLast != nil && shouldJoin(c.steps[len(c.steps)-1], t) {
		last := c.steps[len(c.steps)-1]
		add, remove := joined(last, t)
		both, err := c.try(ctx, *c.beforeLast, add, remove)
		if err != nil {
			return err
		}
		if both.objection() == "" && both.evicted() <= last.evicted()+t.evicted() {
			c.position, c.steps, t = *c.beforeLast, c.steps[:len(c.steps)-1], both
		}
	}
	c.beforeLast, c.steps = new(c.position), append(c.steps, t)
	c.position = position{outcome: outcome{t.result.Snapshot, c.evicted + t.evicted()}, random: t.random}
	if t.evicted() > manyPods { // It was played in too few orders to build on.
		c.position = c.afterAskingAgain()
	}
	for _, n := range t.remove {
		c.removed[n.name] = true
	}
	c.update(c.snap)
	t.result.Snapshot, t.random = nil, nil // Only the last position is needed.
	return nil
}

func shouldJoin(first, second *trial) bool {
	return second.savingPerEviction() > first.savingPerEviction() && first.evicted()+second.evicted() <= mostMoved
}

// joined returns what two steps do together. A node that the first adds and the second removes is never bought.
func joined(first, second *trial) (add []int, remove []*node) {
	remove = slices.Concat(first.remove, second.remove)
	for i, p := range first.bought {
		if j := slices.IndexFunc(remove, func(n *node) bool { return n.name == p.Node }); j >= 0 {
			remove = slices.Delete(remove, j, j+1)
		} else {
			add = append(add, first.add[i])
		}
	}
	return append(add, second.add...), remove
}
