package sandbox

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// killGrace is how long a worker gets to answer once the caller has stopped waiting.
// One that does is kept, with the nodes that it holds.
const killGrace = time.Second

// startRetry is how long a failure to start a worker stands, before another is tried.
const startRetry = 5 * time.Second

const stuckCause = "it ended the sandbox's worker: stuck past its deadline"

var errClosed = errors.New("the sandbox is closed")

// A host is the calling program's side of a sandbox.
type host struct {
	memoryLimit int64
	backoff     backoff

	// open ends when the sandbox is closed, and that kills the worker.
	open  context.Context
	close context.CancelFunc

	// turn is a lock that can be waited for with a context. It guards the rest.
	turn          chan struct{}
	worker        *process
	startErr      error
	startFailedAt time.Time
}

func newHost(memoryLimit int64) *host {
	h := &host{memoryLimit: memoryLimit, turn: make(chan struct{}, 1)}
	h.open, h.close = context.WithCancel(context.Background())
	return h
}

func (h *host) Close() {
	h.close()
	h.turn <- struct{}{}
	defer func() { <-h.turn }()
	if h.worker != nil {
		h.worker.stop()
		h.worker = nil
	}
}

func (h *host) Admit(script *runner.Script) *engine.Fault {
	if h.open.Err() != nil {
		return noWorker(errClosed).Fault
	}
	// Such a source is refused unread, so the worker never has to receive it.
	if len(script.Source) > engine.MaxSourceSize {
		_, fault := script.Compile()
		return fault
	}
	if refusal := h.backoff.refusal(script.ID(), time.Now()); refusal != "" {
		return &engine.Fault{Cause: runner.ErrLimited, Message: refusal}
	}
	return nil
}

func (h *host) Compile(ctx context.Context, script *runner.Script) *runner.Abort {
	job := &runner.Job{Script: script, Pod: jsonview.Map{}, Settings: runner.Settings{RunTimeout: math.MaxInt64}}
	_, abort := h.Run(ctx, runner.Batch{Job: job, Parallelism: 1})
	return abort
}

// Run returns as soon as the context ends. The exchange with the worker goes on in
// the background until the worker is idle or dead, and keeps the turn until then.
func (h *host) Run(ctx context.Context, batch runner.Batch) ([]runner.Outcome, *runner.Abort) {
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, runner.CutShort(ctx.Err())
	}
	var outcomes []runner.Outcome
	var abort *runner.Abort
	done := make(chan struct{})
	go func() {
		outcomes, abort = h.runInTurn(ctx, batch)
		close(done)
		<-h.turn
	}()
	select {
	case <-done:
		if ctx.Err() == nil {
			return outcomes, abort
		}
	case <-ctx.Done():
	}
	return nil, runner.CutShort(ctx.Err())
}

func (h *host) runInTurn(ctx context.Context, batch runner.Batch) ([]runner.Outcome, *runner.Abort) {
	// The script may have ended the worker in another call while this one waited.
	if refusal := h.Admit(batch.Script); refusal != nil {
		return nil, &runner.Abort{Fault: refusal}
	}
	earlier := h.worker
	answer, err := h.exchange(ctx, batch)
	// A worker that was killed from outside while idle may have taken the batch as it died.
	killedFromOutside := errors.Is(err, errNoReply) && h.worker == earlier && len(earlier.stderr) == 0 && ctx.Err() == nil
	if errors.Is(err, errNotDelivered) || killedFromOutside {
		// That is not the script's doing, so it gets another worker.
		answer, err = h.exchange(ctx, batch)
	}
	switch {
	case h.open.Err() != nil:
		return nil, noWorker(errClosed)
	case errors.Is(err, errNoReply):
		cause := "it ended the sandbox's worker: " + h.worker.causeOfEnd()
		if killedByHost := ctx.Err() != nil && len(h.worker.stderr) == 0; killedByHost {
			h.backoff.suspect(batch.Script.ID(), stuckCause, time.Now())
		} else {
			h.backoff.add(batch.Script.ID(), cause, time.Now())
		}
		return nil, &runner.Abort{Fault: &engine.Fault{Cause: runner.ErrCrashed, Message: cause}}
	case err != nil:
		return nil, noWorker(err)
	}
	if answer.Stuck || answer.Exhausted {
		h.worker.stop()
	}
	outcomes, abort := answer.decode()
	switch passedRunTimeout := abort != nil && abort.Late != nil; {
	case answer.Stuck && passedRunTimeout:
		h.backoff.add(batch.Script.ID(), stuckCause, time.Now())
	case answer.Stuck:
		h.backoff.suspect(batch.Script.ID(), stuckCause, time.Now())
	case passedRunTimeout:
		h.backoff.suspect(batch.Script.ID(), "it keeps timing out", time.Now())
	}
	return outcomes, abort
}

// exchange starts a worker if there is none alive, and has it run the batch.
func (h *host) exchange(ctx context.Context, batch runner.Batch) (*reply, error) {
	if h.worker == nil || h.worker.hasEnded() {
		if time.Since(h.startFailedAt) < startRetry {
			return nil, h.startErr
		}
		worker, err := startProcess(h.open, h.memoryLimit)
		if err != nil {
			h.startErr, h.startFailedAt = err, time.Now()
			return nil, err
		}
		h.worker = worker
	}
	return h.worker.exchange(ctx, batch)
}

func noWorker(err error) *runner.Abort {
	return &runner.Abort{Fault: &engine.Fault{Cause: runner.ErrNoWorker, Message: "not run: " + err.Error()}}
}
