package arbiter

import (
	"errors"
	"fmt"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// These causes of a [Failure] make a script count as 0 on one node.
var (
	// ErrNoScoreFunction means that the global score is missing or not a function.
	ErrNoScoreFunction = engine.ErrNoScoreFunction
	// ErrThrown means an uncaught exception, or calls nested too deep.
	ErrThrown = engine.ErrThrown
	// ErrInvalidResult means that score returned undefined, or something else
	// that does not convert and truncate to 0 to 100.
	ErrInvalidResult = engine.ErrInvalidResult
)

// These causes of a [Failure] make a script count as 0 on all the nodes of a call, so
// that the order of the nodes cannot matter. So does the end of the call's context,
// where the cause is the context's error.
var (
	// ErrInvalidScript means a syntax error, or a script over [MaxSourceSize].
	ErrInvalidScript = engine.ErrInvalidScript
	// ErrTimeout means that [Options.RunTimeout] or [Options.CallTimeout] was reached.
	ErrTimeout = runner.ErrTimeout
	// ErrLimited means that the [Limiter] or the [Sandbox] did not let the script
	// start, because of what an earlier run did.
	ErrLimited = runner.ErrLimited
	// ErrCrashed means that the [Sandbox]'s worker ended while it ran the script,
	// which is most often for lack of memory.
	ErrCrashed = runner.ErrCrashed
	// ErrNoWorker means that the [Sandbox] is closed, or could not start its worker.
	ErrNoWorker = runner.ErrNoWorker
	// ErrUntrusted means that a Score did not run, because the options have neither a
	// Sandbox nor TrustScores.
	ErrUntrusted = errors.New("a Score runs only with Options.Sandbox, or with Options.TrustScores")
)

// A Failure is why a script counted as 0. Its weight still counts.
type Failure struct {
	// Script is a Score's namespace/name, or the name given to [Compile].
	Script string `json:"script"`
	// Node is where the script failed. It is empty if no node is to blame.
	Node string `json:"node,omitempty"`
	// Line and Column count from 1 in the script's own source, and are 0 if the
	// failure has no place there.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Message may hold any text that the script threw.
	Message string `json:"message"`
	// Cause is one of this package's errors, or a context's.
	Cause error `json:"-"`
}

func newFailure(script *Script, node string, fault *engine.Fault) *Failure {
	return &Failure{script.name, node, fault.Line, fault.Column, fault.Message, fault.Cause}
}

// Error returns one printable line, such as
// "kube-system/load:3:14 on node a: TypeError: ...".
func (f *Failure) Error() string {
	where := f.Script
	if f.Line > 0 {
		where += fmt.Sprintf(":%d:%d", f.Line, f.Column)
	}
	if f.Node != "" {
		where += " on node " + f.Node
	}
	return printable.Line(where + ": " + f.Message)
}

// Unwrap returns the cause, for [errors.Is].
func (f *Failure) Unwrap() error { return f.Cause }
