package arbiter

import (
	"context"
	"slices"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/memo"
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

// maxScriptLog is the bytes that one script may log over all the nodes of a call.
// Beside its text, each line takes the bytes of a string's header.
const (
	maxScriptLog = 16 << 20
	lineOverhead = 16
)

// A progress is how far one script has come through the nodes of a call.
type progress struct {
	*call
	*scriptResults
	job        *runner.Job
	remembered *memo.Cursor
	// next is the first node without an outcome.
	next, batchSize int
	logged          int
	spent           time.Duration
}

func (c *call) start(script *Script, results *scriptResults) *progress {
	*results = scriptResults{script: script, outcomes: make([]*runner.Outcome, len(c.nodes))}
	job := c.newJob(script)
	return &progress{call: c, scriptResults: results, job: job, remembered: c.options.Memo.open(job), batchSize: 1}
}

func (p *progress) finished() bool { return p.failure != nil || p.next == len(p.nodes) }

// runBatch takes what it can from the memo, until it has a batch of other nodes to run.
func (p *progress) runBatch(ctx context.Context) {
	if !p.options.mayRun() {
		p.fail(&engine.Fault{Cause: ErrUntrusted, Message: ErrUntrusted.Error()})
		return
	}
	first := p.next
	if first == 0 && ctx.Err() == nil {
		if refusal := p.runner().Admit(p.script.code); refusal != nil {
			p.fail(refusal)
			return
		}
	}
	batch := runner.Batch{Job: p.job, Parallelism: p.options.Parallelism}
	var places []int // of the batch's nodes among the call's
	for ; p.next < len(p.nodes) && len(places) < p.batchSize; p.next++ {
		if err := ctx.Err(); err != nil {
			p.fail(runner.CutShort(err).Fault)
			return
		}
		p.outcomes[p.next] = p.remembered.Get(&p.nodes[p.next])
		if p.outcomes[p.next] == nil {
			batch.Nodes, places = append(batch.Nodes, &p.nodes[p.next]), append(places, p.next)
		}
	}
	p.batchSize = max(min(p.batchSize*batchGrowth, maxBatchSize), p.options.Parallelism)
	if len(places) > 0 {
		ran, abort := p.runner().Run(ctx, batch)
		if abort != nil {
			p.abort(abort, places)
			return
		}
		for i, place := range places {
			p.remembered.Put(batch.Nodes[i], &ran[i])
			// Only a copy is kept, so that the batch's other logs can be freed.
			p.outcomes[place] = new(ran[i])
			if !p.explain {
				// A script decides how large its traces are, so they must not pile up.
				p.outcomes[place].PodReads, p.outcomes[place].NodeReads = reads.Trace{}, reads.Trace{}
			}
		}
	}
	if p.keepLog {
		p.limitLogs(p.outcomes[first:p.next])
	}
}

// limitLogs drops the logs of the nodes that come after the script has logged too much.
func (p *progress) limitLogs(outcomes []*runner.Outcome) {
	for i, outcome := range outcomes {
		for _, line := range outcome.Log {
			p.logged += len(line) + lineOverhead
		}
		if p.logged > maxScriptLog && len(outcome.Log) > 0 {
			outcomes[i] = new(*outcome) // The memo may hold the original.
			outcomes[i].Log = []string{"(dropped: the script has logged too much on other nodes)"}
		}
	}
}

// abort keeps only the log of the run that timed out, if one did.
func (p *progress) abort(abort *runner.Abort, places []int) {
	p.fail(abort.Fault)
	if late := abort.Late; late != nil {
		place := places[late.Index]
		p.failure.Node = p.nodes[place].Name()
		p.outcomes[place] = &runner.Outcome{Outcome: engine.Outcome{Log: late.Log}}
	}
}

// fail makes the script count as 0 on every node.
func (p *progress) fail(fault *engine.Fault) {
	p.outcomes, p.failure = slices.Repeat([]*runner.Outcome{{}}, len(p.nodes)), newFailure(p.script, "", fault)
}
