package arbiter

import (
	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const (
	// MaxSourceSize is the size in bytes of the largest script: 256 KiB.
	MaxSourceSize = engine.MaxSourceSize

	// DebugLogic is the snippet that [Options.Debug] runs ahead of each script.
	// It logs "[arbiter] pod: {...} node: {...}".
	DebugLogic = engine.DebugLogic
)

// A Script is JavaScript with a name and a weight, for [Options.Scripts].
type Script struct {
	name   string
	weight int64
	code   *runner.Script
}

// Compile returns the script with weight 1. The name is what failures call it.
// An error is a [*Failure] that wraps [ErrInvalidScript].
//
// Compile has no deadline, and it evaluates constant expressions: it is no safer
// than running the script. [Sandbox.Compile] is.
func Compile(name, source string) (*Script, error) {
	script := newScript(name, source, 1)
	if _, fault := script.code.Compile(); fault != nil {
		return nil, newFailure(script, "", fault)
	}
	return script, nil
}

func newScript(name, source string, weight int64) *Script {
	return &Script{name, weight, runner.NewScript(source)}
}

// WithWeight returns the same script with another weight.
func (s *Script) WithWeight(weight int64) *Script {
	next := *s
	next.weight = weight
	return &next
}
