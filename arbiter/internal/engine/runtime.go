package engine

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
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

// A Runtime is good for one run, because the engine cannot undo what a script
// changed. A new one is cheap, since built-ins are created on first use.
type Runtime struct {
	vm      *goja.Runtime
	inputs  Inputs
	random  *rand.Rand // nil until the script asks for a number
	readNow bool
	console console
}

// NewRuntime returns a pristine JavaScript world.
func NewRuntime() *Runtime { return &Runtime{vm: goja.New()} }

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
	r.prepare(inputs)
	var number float64
	result, err := r.callScore(p)
	if err == nil {
		err = r.try(func() { number = result.ToNumber().ToFloat() })
	}
	if err != nil {
		return Outcome{Fault: r.faultOf(p, err)}
	}
	// NaN fails both comparisons.
	if whole := math.Trunc(number); whole >= 0 && whole <= maxScore {
		return Outcome{Score: int64(whole)}
	}
	return Outcome{Fault: invalidResult(result)}
}

func (r *Runtime) callScore(p *Program) (goja.Value, error) {
	if _, err := r.vm.RunProgram(p.code); err != nil {
		return nil, err
	}
	var global goja.Value
	if err := r.try(func() { global = r.vm.Get("score") }); err != nil {
		return nil, err
	}
	score, ok := goja.AssertFunction(global)
	if !ok {
		return nil, ErrNoScoreFunction
	}
	return score(goja.Undefined())
}

// try returns what f's JavaScript throws: a getter, valueOf or toString is the
// script's code too.
func (r *Runtime) try(f func()) error {
	if thrown := r.vm.Try(f); thrown != nil {
		return thrown
	}
	return nil
}

// must rethrows a failure of JavaScript code that Go called.
func must(value goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *Runtime) prepare(inputs Inputs) {
	r.inputs = inputs
	r.console = console{vm: r.vm, keep: inputs.KeepLog, room: math.MaxInt}

	r.vm.SetMaxCallStackSize(maxCallDepth)
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetTimeSource(r.now)
	r.vm.SetRandSource(r.nextRandom)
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
	must(nil, r.vm.GlobalObject().DefineDataProperty(name, toJS(r.vm, source), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// now drops the time's own zone, which Date() would print and no other method uses.
func (r *Runtime) now() time.Time {
	r.readNow = true
	return r.inputs.Now.Local()
}

// ReadNow reports whether the run asked for the time.
func (r *Runtime) ReadNow() bool { return r.readNow }

// ReadSeed reports whether the run asked for a random number.
func (r *Runtime) ReadSeed() bool { return r.random != nil }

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
