package sandbox

import (
	"context"
	"errors"
	"slices"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// The host writes requests to the worker's standard input, as a gob stream. The worker
// writes the greeting to its standard output, and then one reply for each batch. Both
// are the same executable, so the protocol needs no version.
const (
	// workerVariable is set in a worker's environment, to its memory limit.
	workerVariable = "ARBITER_SANDBOX_WORKER"
	// workerName is what a list of processes shows.
	workerName = "arbiter-sandbox"
	greeting   = workerName + " is ready\n"

	pipeBufferSize = 64 << 10
)

// A request changes what the worker holds, and may then start a batch. The worker
// applies its fields in this order.
type request struct {
	ForgetNodes   []string
	Nodes         []nodeUpdate
	ForgetScripts bool
	Job           *jobMessage
	Batch         *batchMessage
	// Cancel stops the batch under way, if there is one.
	Cancel bool
}

// A nodeUpdate has the global node in jsonview's encoding. node.raw is the larger part
// and changes less often, so it travels apart, and is empty if it has not changed.
type nodeUpdate struct {
	Name, Raw, Rest string
}

const rawKey = "raw"

// A jobMessage serves the batches that follow it.
type jobMessage struct {
	Script runner.ScriptID
	// Source is left out if the worker has it.
	Source string
	Pod    string
	// A time.Time has no encoding in some zones.
	Seconds, Nanoseconds int64
	Settings             runner.Settings
}

type batchMessage struct {
	Nodes       []string
	Parallelism int
	// Procs is the worker's GOMAXPROCS.
	Procs int
}

// A reply is the results of [runner.Run].
type reply struct {
	Outcomes []outcomeMessage
	Abort    *faultMessage
	Late     *runner.LateRun
	// Stuck means that a run could not be interrupted, so the worker must be killed.
	Stuck bool
	// Exhausted means that the worker must be replaced, with no script to blame.
	Exhausted bool
}

type outcomeMessage struct {
	Score               int64
	Fault               *faultMessage
	Log                 []string
	PodReads, NodeReads reads.Trace
	TooManyReads        bool
}

type faultMessage struct {
	// Cause is an index into causes.
	Cause        int
	Message      string
	Line, Column int
}

// causes are those that a worker can report. Any other counts as the first.
var causes = []error{
	engine.ErrThrown, engine.ErrInvalidScript, engine.ErrNoScoreFunction, engine.ErrInvalidResult, runner.ErrTimeout, context.Canceled,
}

func encodeReply(outcomes []runner.Outcome, abort *runner.Abort) *reply {
	if abort != nil {
		return &reply{Abort: encodeFault(abort.Fault), Late: abort.Late}
	}
	r := &reply{Outcomes: make([]outcomeMessage, len(outcomes))}
	for i, o := range outcomes {
		r.Outcomes[i] = outcomeMessage{o.Score, encodeFault(o.Fault), o.Log, o.PodReads, o.NodeReads, o.TooManyReads}
	}
	return r
}

func (r *reply) decode() ([]runner.Outcome, *runner.Abort) {
	if r.Abort != nil {
		return nil, &runner.Abort{Fault: r.Abort.decode(), Late: r.Late}
	}
	outcomes := make([]runner.Outcome, len(r.Outcomes))
	for i, o := range r.Outcomes {
		outcomes[i] = runner.Outcome{
			Outcome:  engine.Outcome{Score: o.Score, Fault: o.Fault.decode(), Log: o.Log},
			PodReads: o.PodReads, NodeReads: o.NodeReads, TooManyReads: o.TooManyReads,
		}
	}
	return outcomes, nil
}

func encodeFault(f *engine.Fault) *faultMessage {
	if f == nil {
		return nil
	}
	cause := slices.IndexFunc(causes, func(cause error) bool { return errors.Is(f.Cause, cause) })
	return &faultMessage{max(cause, 0), f.Message, f.Line, f.Column}
}

func (f *faultMessage) decode() *engine.Fault {
	if f == nil {
		return nil
	}
	return &engine.Fault{Cause: causes[f.Cause], Message: f.Message, Line: f.Line, Column: f.Column}
}
