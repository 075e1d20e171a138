package arbiter

import (
	"sync"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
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
	name, source string
	weight       int64
	compiled     func() (*engine.Program, *engine.Fault)
}

// Compile returns the script with weight 1. The name is what failures call it.
// An error is a [*Failure] that wraps [ErrInvalidScript].
//
// Compile has no deadline, and it evaluates constant expressions: it is no safer
// than running the script.
func Compile(name, source string) (*Script, error) {
	script := newScript(name, source, 1)
	if _, fault := script.compiled(); fault != nil {
		return nil, newFailure(script, "", fault)
	}
	return script, nil
}

func newScript(name, source string, weight int64) *Script {
	return &Script{name, source, weight, sync.OnceValues(func() (*engine.Program, *engine.Fault) { return engine.Compile(source) })}
}

// WithWeight returns the same script with another weight.
func (s *Script) WithWeight(weight int64) *Script {
	next := *s
	next.weight = weight
	return &next
}
