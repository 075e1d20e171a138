package arbiter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A script runs on its nodes in batches that grow. The first node goes alone, so
// that a script that gets stuck on every node takes one core and not all. Small
// early batches also let the memo answer for later nodes that read alike. The
// largest size bounds the logs that a sandbox's worker holds at once.
const (
	batchGrowth  = 8
	maxBatchSize = 256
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

// run takes the scripts one after another, so that those that finish keep their
// results if the call runs out of time.
func (c *call) run(ctx context.Context) []scriptResults {
	if len(c.nodes) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, c.options.CallTimeout)
	defer cancel()
	results := make([]scriptResults, len(c.scripts))
	for i, script := range c.scripts {
		results[i] = c.runScript(limited, script)
		f := results[i].failure
		pastDeadline := f != nil && errors.Is(f.Cause, context.DeadlineExceeded)
		// If the caller's context is still live, the deadline was CallTimeout.
		if pastDeadline && ctx.Err() == nil {
			f.Cause, f.Message = ErrTimeout, fmt.Sprintf("the call took more than %v", c.options.CallTimeout)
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

// runScript takes what it can from the memo, and runs the script on the other nodes.
func (c *call) runScript(ctx context.Context, script *Script) scriptResults {
	if err := ctx.Err(); err != nil {
		return c.failed(script, runner.CutShort(err).Fault)
	}
	if refusal := c.runner().Admit(script.code); refusal != nil {
		return c.failed(script, refusal)
	}
	job := c.newJob(script)
	remembered := c.options.Memo.open(job)
	outcomes := make([]*runner.Outcome, len(c.nodes))
	for next, size := 0, 1; next < len(c.nodes); size = max(min(size*batchGrowth, maxBatchSize), c.options.Parallelism) {
		batch := runner.Batch{Job: job, Parallelism: c.options.Parallelism}
		var places []int // of the batch's nodes among the call's
		for ; next < len(c.nodes) && len(places) < size; next++ {
			if err := ctx.Err(); err != nil {
				return c.failed(script, runner.CutShort(err).Fault)
			}
			outcomes[next] = remembered.Get(&c.nodes[next])
			if outcomes[next] == nil {
				batch.Nodes, places = append(batch.Nodes, &c.nodes[next]), append(places, next)
			}
		}
		if len(places) == 0 {
			break
		}
		ran, abort := c.runner().Run(ctx, batch)
		if abort != nil {
			return c.aborted(script, abort, places)
		}
		for i, place := range places {
			outcomes[place] = &ran[i]
			remembered.Put(batch.Nodes[i], &ran[i])
			if !c.explain {
				// A script decides how large its traces are, so they must not pile up.
				ran[i].PodReads, ran[i].NodeReads = reads.Trace{}, reads.Trace{}
			}
		}
	}
	return scriptResults{script: script, outcomes: outcomes}
}

// aborted keeps only the log of the run that timed out, if one did.
func (c *call) aborted(script *Script, abort *runner.Abort, places []int) scriptResults {
	r := c.failed(script, abort.Fault)
	if late := abort.Late; late != nil {
		place := places[late.Index]
		r.failure.Node = c.nodes[place].Name()
		r.outcomes[place] = &runner.Outcome{Outcome: engine.Outcome{Log: late.Log}}
	}
	return r
}

// failed returns the results of a script that counts as 0 on every node.
func (c *call) failed(script *Script, fault *engine.Fault) scriptResults {
	return scriptResults{script, slices.Repeat([]*runner.Outcome{{}}, len(c.nodes)), newFailure(script, "", fault)}
}
