// Package runner runs one script on a batch of nodes, under deadlines. Package
// arbiter and the sandbox's worker both use it, which is why their results agree.
package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// The causes of an [Abort]. Package arbiter exports and describes them.
var (
	ErrTimeout  = errors.New("script timed out")
	ErrLimited  = errors.New("script held back")
	ErrCrashed  = errors.New("script ended the sandbox's worker")
	ErrNoWorker = errors.New("the sandbox has no worker")
)

// A Runner runs scripts, in this process or another.
type Runner interface {
	// Admit returns why the script may not start now, or nil if it may.
	Admit(*Script) *engine.Fault
	// Run returns an outcome for each of the batch's nodes, or else why it has none.
	Run(context.Context, Batch) ([]Outcome, *Abort)
}

// A Remote is a runner in another process.
type Remote interface {
	Runner
	Compile(context.Context, *Script) *Abort
	Close()
}

// A Handle carries a [Remote] from package sandbox to package arbiter, out of the
// sight of their callers.
type Handle struct{ remote Remote }

// NewHandle returns a handle for the runner.
func NewHandle(remote Remote) *Handle { return &Handle{remote} }

// Remote returns the runner, which is nil in a zero Handle.
func (h *Handle) Remote() Remote { return h.remote }

// A ScriptID is the SHA-256 of a script's source.
type ScriptID [sha256.Size]byte

// A Script is a source text. Its functions do their work once, when first called.
type Script struct {
	Source  string
	ID      func() ScriptID
	Compile func() (*engine.Program, *engine.Fault)
}

// NewScript compiles nothing yet.
func NewScript(source string) *Script {
	return &Script{
		Source:  source,
		ID:      sync.OnceValue(func() ScriptID { return sha256.Sum256([]byte(source)) }),
		Compile: sync.OnceValues(func() (*engine.Program, *engine.Fault) { return engine.Compile(source) }),
	}
}

// A Job is what the runs of one script for one pod have in common.
type Job struct {
	Script *Script
	Pod    jsonview.Object
	Now    time.Time
	Settings
	// Cluster lets a sandbox forget the nodes that are gone.
	Cluster interface {
		Len() int
		Has(node string) bool
	}
}

// Settings are the part of a [Job] that is plain data.
type Settings struct {
	// Seed is the pod's namespace and name, and the script's name. With the node's
	// name, it decides what Math.random gives.
	Seed           [3]string
	KeepLog, Debug bool
	// Trace asks for the reads in each [Outcome].
	Trace      bool
	RunTimeout time.Duration
}

// A Batch is a job and some of its nodes.
type Batch struct {
	*Job
	Nodes       []Node
	Parallelism int
}

// A Node is one node of a batch.
type Node interface {
	Name() string
	// Global returns the global node for one run.
	Global() jsonview.Object
	Version() Version
}

// A Version stands for all that a script can see of a node: two nodes with the same
// name and version read the same. Nodes of different versions may do so too.
type Version struct {
	// Raw is the update that last changed node.raw, and All the one that last changed
	// the node, its pods or its metrics.
	Raw, All *immutable.Batch
	// DefaultsAt is the time in Unix seconds, if the node may show default metrics.
	DefaultsAt int64
	// Unusable counts the metrics that are empty or too old. The oldest expire first,
	// so the count also says which they are.
	Unusable  int32
	Estimated bool
}

// An Outcome is what one run gave, and with [Settings.Trace] what it read.
type Outcome struct {
	engine.Outcome
	// PodReads are below [Job.PodRoot], and NodeReads below [NodeRoot].
	PodReads, NodeReads reads.Trace
	// TooManyReads means that they were not recorded.
	TooManyReads bool
}

// An Abort is why a batch has no outcomes.
type Abort struct {
	Fault *engine.Fault
	// Late is the run that passed RunTimeout, if one did.
	Late *LateRun
}

// A LateRun is a run that timed out.
type LateRun struct {
	// Index is that of its node in the batch.
	Index int
	Log   []string
}

// CutShort returns the abort for a context's error.
func CutShort(err error) *Abort {
	return &Abort{Fault: &engine.Fault{Cause: err, Message: "the call was cut short: " + err.Error()}}
}
