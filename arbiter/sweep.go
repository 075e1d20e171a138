package arbiter

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
)

// A sweep is one script's results over the nodes of a call.
type sweep struct {
	script *Script
	// outcomes are in the order of the nodes.
	outcomes []engine.Outcome
	// failure, if set, voids every node's score.
	failure *Failure
}

// A call is one Score or Explain under way. Its nodes are the known ones.
type call struct {
	*Evaluation
	nodes   []*v1.Node
	keepLog bool
}

// run takes the scripts one after another, so that those that finish keep their
// results if the call runs out of time.
func (c *call) run(ctx context.Context) []sweep {
	if len(c.nodes) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, c.options.CallTimeout)
	defer cancel()
	sweeps := make([]sweep, len(c.scripts))
	for i, script := range c.scripts {
		sweeps[i] = c.sweep(limited, script)
		// The caller's own context was well, so it is CallTimeout that struck.
		if f := sweeps[i].failure; f != nil && errors.Is(f.Cause, context.DeadlineExceeded) && ctx.Err() == nil {
			f.Cause, f.Message = ErrTimeout, fmt.Sprintf("the call took more than %v", c.options.CallTimeout)
		}
	}
	if c.options.Log != nil {
		for _, s := range sweeps {
			for i, outcome := range s.outcomes {
				for _, line := range outcome.Log {
					c.options.Log(s.script.name, c.nodes[i].Name, line)
				}
			}
		}
	}
	return sweeps
}

func (c *call) sweep(ctx context.Context, script *Script) sweep {
	if err := ctx.Err(); err != nil {
		return c.void(script, cutShort(err))
	}
	room, refusal := c.options.Limiter.admit(script)
	if room == 0 {
		return c.void(script, &engine.Fault{Cause: ErrLimited, Message: refusal})
	}
	outcomes := make([]engine.Outcome, len(c.nodes))
	// The first node goes alone, so that a script that sticks on every node
	// takes one core with it, not all.
	for _, batch := range [][2]int{{0, 1}, {1, len(c.nodes)}} {
		first, end := batch[0], batch[1]
		if first == end {
			break
		}
		crew := startCrew(min(c.options.Parallelism, room, end-first), first, end, func(i int, runtime *engine.Runtime) {
			outcomes[i] = c.runOn(runtime, script, c.nodes[i])
		})
		if finished, late := crew.wait(ctx, c.options.RunTimeout); !finished {
			return c.abort(ctx, script, crew, late, outcomes)
		}
		if _, fault := script.compiled(); fault != nil {
			return c.void(script, fault)
		}
	}
	return sweep{script: script, outcomes: outcomes}
}

// runOn compiles a Score on its first use, which is thus under the deadline too.
func (c *call) runOn(runtime *engine.Runtime, script *Script, node *v1.Node) engine.Outcome {
	program, fault := script.compiled()
	if fault != nil {
		return engine.Outcome{Fault: fault}
	}
	return runtime.Run(program, engine.Inputs{
		Pod:     c.pod,
		Node:    &nodeGlobal{Evaluation: c.Evaluation, node: node},
		Now:     c.options.Now,
		Seed:    [...]string{c.podKey.Namespace, c.podKey.Name, node.Name, script.name},
		KeepLog: c.keepLog,
		Debug:   c.options.Debug,
	})
}

// abort ends a sweep whose context is over, or one of whose runs is late. Stuck
// workers may yet write to outcomes, so it is not handed on.
func (c *call) abort(ctx context.Context, script *Script, crew *crew, late *attempt, outcomes []engine.Outcome) sweep {
	for _, stuck := range crew.stop(ErrTimeout) {
		c.options.Limiter.abandon(script, stuck.done)
	}
	if late == nil {
		return c.void(script, cutShort(ctx.Err()))
	}
	s := c.void(script, &engine.Fault{Cause: ErrTimeout, Message: fmt.Sprintf("a run took more than %v", c.options.RunTimeout)})
	s.failure.Node = c.nodes[late.task].Name
	if closed(late.worker.done) {
		last := outcomes[late.task]
		s.outcomes[late.task].Log = last.Log
		if last.Fault != nil {
			s.failure.Line, s.failure.Column = last.Fault.Line, last.Fault.Column
		}
	}
	return s
}

func cutShort(err error) *engine.Fault {
	return &engine.Fault{Cause: err, Message: "the call was cut short: " + err.Error()}
}

func (c *call) void(script *Script, fault *engine.Fault) sweep {
	return sweep{script, make([]engine.Outcome, len(c.nodes)), newFailure(script, "", fault)}
}
