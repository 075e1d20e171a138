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

var errClosed = errors.New("the sandbox is closed")

// A host is the calling program's side of a sandbox.
type host struct {
	memoryLimit int64
	backoff     backoff

	// open ends when the sandbox is closed, and that kills the worker.
	open  context.Context
	close context.CancelFunc

	// turn is a lock that can be waited for with a context. It guards worker.
	turn   chan struct{}
	worker *process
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
	// Such a source is refused unread, which spares the worker from receiving it.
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
		cause := h.worker.causeOfEnd()
		h.backoff.add(batch.Script.ID(), cause, time.Now())
		return nil, &runner.Abort{Fault: &engine.Fault{Cause: runner.ErrCrashed, Message: "it ended the sandbox's worker: " + cause}}
	case err != nil:
		return nil, noWorker(err)
	case answer.Stuck:
		h.worker.stop()
		h.backoff.add(batch.Script.ID(), "stuck past its deadline", time.Now())
	case answer.Exhausted:
		h.worker.stop()
	}
	return answer.decode()
}

// exchange starts a worker if there is none alive, and has it run the batch.
func (h *host) exchange(ctx context.Context, batch runner.Batch) (*reply, error) {
	if h.worker == nil || h.worker.hasEnded() {
		worker, err := startProcess(h.open, h.memoryLimit)
		if err != nil {
			return nil, err
		}
		h.worker = worker
	}
	return h.worker.exchange(ctx, batch)
}

func noWorker(err error) *runner.Abort {
	return &runner.Abort{Fault: &engine.Fault{Cause: runner.ErrNoWorker, Message: "not run: " + err.Error()}}
}
