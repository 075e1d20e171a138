package arbiter

import (
	"context"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A Sandbox runs scripts in a worker process, for [Options.Sandbox]. Make one with
// [github.com/schedpolicy/schedpolicy/arbiter/sandbox.New], which says what it
// guarantees. It is safe for concurrent use.
type Sandbox runner.Handle

func (s *Sandbox) runner() runner.Remote { return (*runner.Handle)(s).Remote() }

// Compile is like the function [Compile], but it compiles in the worker, and gives
// up when the context ends. An error is a [*Failure].
func (s *Sandbox) Compile(ctx context.Context, name, source string) (*Script, error) {
	script := newScript(name, source, 1)
	if abort := s.runner().Compile(ctx, script.code); abort != nil {
		return nil, newFailure(script, "", abort.Fault)
	}
	return script, nil
}

// Close kills the worker and waits until it is gone. Scripts that are running, or
// come later, fail with [ErrNoWorker]. Closing again, or closing nil, does nothing.
func (s *Sandbox) Close() {
	if s != nil && s.runner() != nil {
		s.runner().Close()
	}
}
