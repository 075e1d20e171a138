package arbiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A call is one Score or Explain under way. Its nodes are the known ones.
type call struct {
	*Evaluation
	nodes            []callNode
	keepLog, explain bool
}

// scriptResults are what one script gave on the nodes of a call.
type scriptResults struct {
	script *Script
	// outcomes are in the order of the nodes.
	outcomes []*runner.Outcome
	// failure, if set, makes the script count as 0 on every node.
	failure *Failure
}

// newCall also returns where each of the call's nodes stands among the names.
func (e *Evaluation) newCall(names []string) (c *call, places []int) {
	c, places = &call{Evaluation: e, nodes: make([]callNode, 0, len(names))}, make([]int, 0, len(names))
	for place, name := range names {
		if entry := e.snapshot.nodes.Peek(name); entry != nil {
			c.nodes, places = append(c.nodes, callNode{e, entry}), append(places, place)
		}
	}
	return c, places
}

// run gives the next batch to the script that has had the least time so far. So if the
// call runs out of time, it is the slow scripts that are unfinished.
func (c *call) run(ctx context.Context) []scriptResults {
	if len(c.nodes) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, c.options.CallTimeout)
	defer cancel()
	results, unfinished := make([]scriptResults, len(c.scripts)), make([]*progress, len(c.scripts))
	for i, script := range c.scripts {
		unfinished[i] = c.start(script, &results[i])
	}
	for len(unfinished) > 0 {
		p, began := slices.MinFunc(unfinished, func(a, b *progress) int { return cmp.Compare(a.spent, b.spent) }), time.Now()
		p.runBatch(limited)
		p.spent += time.Since(began)
		unfinished = slices.DeleteFunc(unfinished, (*progress).finished)
	}
	for _, r := range results {
		pastDeadline := r.failure != nil && errors.Is(r.failure.Cause, context.DeadlineExceeded)
		// If the caller's context is still live, the deadline was CallTimeout.
		if pastDeadline && ctx.Err() == nil {
			r.failure.Cause, r.failure.Message = ErrTimeout, fmt.Sprintf("the call took more than %v", c.options.CallTimeout)
		}
	}
	if c.options.Log != nil {
		c.log(results)
	}
	return results
}

func (c *call) log(results []scriptResults) {
	for _, r := range results {
		for i, outcome := range r.outcomes {
			for _, line := range outcome.Log {
				c.options.Log(r.script.name, c.nodes[i].Name(), line)
			}
		}
	}
}

func (c *call) runner() runner.Runner {
	if c.options.Sandbox != nil {
		return c.options.Sandbox.runner()
	}
	return inProcess{c.options.Limiter}
}

func (c *call) newJob(script *Script) *runner.Job {
	o := &c.options
	return &runner.Job{Script: script.code, Pod: c.pod, Cluster: &c.snapshot.nodes, Now: o.Now, Settings: runner.Settings{
		Seed:    [...]string{c.podKey.Namespace, c.podKey.Name, script.name},
		KeepLog: c.keepLog, Debug: o.Debug, Trace: c.explain || o.Memo != nil, RunTimeout: o.RunTimeout,
	}}
}
