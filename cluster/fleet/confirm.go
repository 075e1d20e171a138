package fleet

import (
	"context"
	"runtime"
	"sync"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A position is the cluster after some steps.
type position struct {
	// snap is where the usual order leads.
	snap *cluster.Snapshot
	// drawn is where the drawn orders lead, on nodes that lack the margin. It is nil at the start, and
	// after the user has asked again: then it is known where the pods are.
	drawn []*cluster.Snapshot
}

// confirm plays a step that works in the usual order in drawn orders too, until one fails. Each
// goes on from a drawn order of the earlier steps. The number of cores does not change the result.
func (c *consolidation) confirm(ctx context.Context, from position, t *trial) error {
	starts, nodes := from.drawn, c.margin.takenFromNew(t.nodes)
	if starts == nil {
		starts = []*cluster.Snapshot{from.snap.With(cluster.Objects{Nodes: c.margin.takenFrom(from.snap.Nodes())})}
	}
	// A search tries many steps, so one of them may well pass a single order by luck.
	for draws := max(2, drawsFor(t.evicted())); len(t.drawn) < draws; {
		batch := min(draws-len(t.drawn), runtime.GOMAXPROCS(0))
		results, errs := make([]*cluster.Result, batch), make([]error, batch)
		var wg sync.WaitGroup
		for i := range batch {
			draw := len(t.drawn) + i
			wg.Go(func() { results[i], errs[i] = c.play(ctx, starts[draw%len(starts)], nodes, t.remove, uint64(1+draw)) })
		}
		wg.Wait()
		for i, result := range results {
			if errs[i] != nil {
				return errs[i]
			}
			if objectionTo(result) != "" {
				t.result, t.failsByChance = result, true
				return nil
			}
			t.drawn = append(t.drawn, result.Snapshot)
		}
	}
	return nil
}
