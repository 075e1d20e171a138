package engine

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

const (
	// maxCallDepth bounds recursion, which the engine would otherwise follow
	// until memory runs out.
	maxCallDepth = 1024
	// maxScore is the highest valid result.
	maxScore = 100
	// DebugLogic logs a script's inputs.
	DebugLogic = `console.log("[arbiter]", "pod:", JSON.stringify(pod), "node:", JSON.stringify(node));`
)

var debugCode = sync.OnceValue(func() *goja.Program { return goja.MustCompile("debug", DebugLogic, false) })

// Inputs are all that a script can see.
type Inputs struct {
	Pod, Node jsonview.Object
	Now       time.Time
	// Seed decides what Math.random gives.
	Seed [4]string
	// KeepLog asks for the console's lines, and Debug for [DebugLogic]'s among them.
	KeepLog, Debug bool
}

// An Outcome is what one run gave. With a Fault, Score is 0.
type Outcome struct {
	Score int64
	Fault *Fault
	Log   []string
}

// A Runtime is good for one run. The engine has no reset, and creates built-ins
// only on first use, so a new one is both the only clean one and cheap.
type Runtime struct {
	vm      *goja.Runtime
	inputs  Inputs
	random  *rand.Rand
	console console
}

// NewRuntime returns a pristine JavaScript world.
func NewRuntime() *Runtime {
	return &Runtime{vm: goja.New()}
}

// Interrupt makes the run fail with this cause, as soon as it is outside any
// built-in. Any goroutine may call it, at any time.
func (r *Runtime) Interrupt(cause error) { r.vm.Interrupt(cause) }

// Run runs the program, then calls its score function.
func (r *Runtime) Run(p *Program, inputs Inputs) (outcome Outcome) {
	// An interrupt outside the engine's own entry points arrives as a panic,
	// and so would a defect in the engine.
	defer func() {
		if problem := recover(); problem != nil {
			outcome.Fault = p.uncatchable(problem)
		}
		outcome.Log = r.console.lines
	}()
	r.inputs = inputs
	thrown := r.vm.Try(func() {
		r.prepare()
		must(r.vm.RunProgram(p.code))
		outcome.Score, outcome.Fault = r.callScore()
	})
	if thrown != nil {
		// Turning the value into text runs more of the script, which may throw too.
		message := "a value that has no text"
		_ = r.vm.Try(func() { message = thrown.Value().String() })
		outcome.Fault = p.faultAt(thrown.Stack(), ErrThrown, message)
	}
	return outcome
}

// must rethrows a failure of JavaScript code that Go called.
func must(value goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *Runtime) prepare() {
	r.vm.SetMaxCallStackSize(maxCallDepth)
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetTimeSource(func() time.Time { return r.inputs.Now })
	r.vm.SetRandSource(r.nextRandom)
	r.console = console{vm: r.vm, keep: r.inputs.KeepLog, room: math.MaxInt}
	r.setGlobal("pod", r.inputs.Pod)
	r.setGlobal("node", r.inputs.Node)
	r.setGlobal("console", &r.console)
	// Run apart, the debug line neither shifts the script's line numbers nor
	// displaces its 'use strict'.
	if r.inputs.Debug && r.inputs.KeepLog {
		must(r.vm.RunProgram(debugCode()))
	}
	r.console.room = maxLogSize
}

func (r *Runtime) setGlobal(name string, source jsonview.Object) {
	must(nil, r.vm.GlobalObject().Set(name, toJS(r.vm, source)))
}

func (r *Runtime) nextRandom() float64 {
	if r.random == nil {
		var seed [32]byte
		for i, part := range r.inputs.Seed {
			hash := fnv.New64a()
			hash.Write([]byte(part))
			copy(seed[8*i:], hash.Sum(nil))
		}
		r.random = rand.New(rand.NewChaCha8(seed))
	}
	return r.random.Float64()
}

func (r *Runtime) callScore() (int64, *Fault) {
	score, ok := goja.AssertFunction(r.vm.Get("score"))
	if !ok {
		return 0, &Fault{Cause: ErrNoScoreFunction, Message: "the script defines no function named score"}
	}
	result := must(score(goja.Undefined()))
	// NaN fails both comparisons.
	if whole := math.Trunc(result.ToNumber().ToFloat()); whole >= 0 && whole <= maxScore {
		return int64(whole), nil
	}
	return 0, &Fault{Cause: ErrInvalidResult, Message: fmt.Sprintf("score returned %s, not a number from 0 to %d", describe(result), maxScore)}
}

// describe runs none of the script's code.
func describe(value goja.Value) string {
	if _, ok := value.(*goja.Object); ok {
		return "an object"
	}
	if goja.IsString(value) {
		return strconv.Quote(shorten(value.String(), maxMessageSize))
	}
	return value.String()
}

func (p *Program) uncatchable(problem any) *Fault {
	err, _ := problem.(error)
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return p.faultAt(interrupted.Stack(), interrupted.Unwrap(), "interrupted")
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return p.faultAt(overflow.Stack(), ErrThrown, fmt.Sprintf("calls are nested more than %d deep", maxCallDepth))
	}
	return p.faultAt(nil, ErrThrown, fmt.Sprint("the engine failed: ", problem))
}
