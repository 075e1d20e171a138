package fleet

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// An outcome is the cluster after some steps, with the pods in one order.
type outcome struct {
	snap    *cluster.Snapshot
	evicted int
}

// A position is where a plan stands after some steps.
type position struct {
	// outcome is that of the usual order.
	outcome
	// random has the outcomes of random orders. It is nil if it is known where the pods are.
	random []outcome
	// askAgain is set if that is known only because the user is to stop here and ask again.
	askAgain bool
}

// afterAskingAgain forgets the random orders.
func (p position) afterAskingAgain() position { return position{outcome: p.outcome, askAgain: true} }

// confirm plays a step that works in the usual order in random orders too, until one fails. Each
// goes on from a random order of the earlier steps. The number of cores does not change the result.
func (c *consolidation) confirm(ctx context.Context, from position, t *trial) error {
	starts := from.random
	if starts == nil {
		starts = []outcome{from.outcome}
	}
	margin := marginFor(from.snap, podsOfAll(t.remove))
	nodes := margin.takenFromNew(t.nodes)
	// A search tries many steps, so one of them may well pass a single order by luck.
	for orders := max(2, ordersFor(t.evicted())); len(t.random) < orders; {
		done := len(t.random)
		batch := min(orders-done, runtime.GOMAXPROCS(0))
		results, errs := make([]*cluster.Result, batch), make([]error, batch)
		var wg sync.WaitGroup
		for i := range batch {
			start, seed := starts[(done+i)%len(starts)], uint64(1+done+i)
			wg.Go(func() { results[i], errs[i] = c.play(ctx, margin.takenFromAll(start.snap), nodes, t.remove, seed) })
		}
		wg.Wait()
		for i, result := range results {
			if errs[i] != nil {
				return errs[i]
			}
			evicted := starts[(done+i)%len(starts)].evicted + len(result.Moves)
			if t.risk = c.riskIn(result, evicted, margin); t.risk != "" {
				t.result = result
				return nil
			}
			t.random = append(t.random, outcome{result.Snapshot, evicted})
		}
	}
	return nil
}

// riskIn says what is wrong with a drain in a random order, or is "".
func (c *consolidation) riskIn(drain *cluster.Result, evictedInAll int, margin margin) string {
	switch why := objectionTo(drain); {
	case why != "" && margin != nil:
		return fmt.Sprintf("it could fail by chance. With %g%% less room and the pods in another order, %s", 100*marginShare, why)
	case why != "":
		return "it could fail by chance. With the pods in another order, " + why
	case c.MaxEvictions != nil && evictedInAll > *c.MaxEvictions:
		return fmt.Sprintf("removing it could by chance pass the limit on evictions, which is %d", *c.MaxEvictions)
	default:
		return ""
	}
}
