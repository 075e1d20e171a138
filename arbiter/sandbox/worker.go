package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const (
	// stopGrace is how long an interrupted run gets to end before it counts as stuck.
	// That costs the worker its life, so it allows for a busy machine.
	stopGrace = 150 * time.Millisecond
	// minProcs is the GOMAXPROCS with which a worker starts.
	minProcs = 2
)

// A worker takes over here, rather than in a function that main must call. A program
// that left such a call out would start a second copy of itself, perhaps a scheduler.
func init() {
	limit, isWorker := os.LookupEnv(workerVariable)
	if !isWorker || !slices.Equal(os.Args, []string{workerName}) {
		return
	}
	if err := serve(limit); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A worker is the state of the worker process. Only the goroutine that reads requests
// uses it. Each batch runs on another, so that this one can see the host go away.
type worker struct {
	memory  *memoryGuard
	replies *gob.Encoder

	nodes     map[string]*heldNode
	nodeBytes int64
	scripts   map[runner.ScriptID]*runner.Script
	job       *runner.Job
	cancel    context.CancelFunc
}

// serve returns when standard input ends, as it does when the host dies.
func serve(memoryLimit string) error {
	// Ctrl-C reaches both processes, and the host may want to finish its work.
	signal.Ignore(os.Interrupt)
	limit, err := strconv.ParseInt(memoryLimit, 10, 64)
	if err != nil {
		return err
	}
	memory, err := newMemoryGuard(limit)
	if err != nil {
		return err
	}
	w := &worker{
		memory: memory, replies: gob.NewEncoder(os.Stdout), cancel: func() {},
		nodes: map[string]*heldNode{}, scripts: map[runner.ScriptID]*runner.Script{},
	}
	if _, err := os.Stdout.WriteString(greeting); err != nil {
		return err
	}
	requests := gob.NewDecoder(bufio.NewReaderSize(os.Stdin, pipeBufferSize))
	for err == nil {
		var r request
		err = requests.Decode(&r)
		if err == nil {
			err = w.handle(&r)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (w *worker) handle(r *request) error {
	for _, name := range r.ForgetNodes {
		w.nodeBytes -= w.nodes[name].size()
		delete(w.nodes, name)
	}
	for _, update := range r.Nodes {
		w.putNode(update)
	}
	if r.ForgetScripts {
		clear(w.scripts)
	}
	if r.Job != nil {
		w.setJob(r.Job)
	}
	if r.Batch != nil && r.Batch.Procs > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(r.Batch.Procs)
	}
	if err := w.memory.makeRoom(w.nodeBytes, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	if r.Batch != nil {
		w.start(r.Batch)
	}
	if r.Cancel {
		w.cancel()
	}
	return nil
}

func (w *worker) putNode(update nodeUpdate) {
	node := &heldNode{update.Name, update.Raw, update.Rest}
	if old := w.nodes[node.name]; old != nil {
		node.raw = cmp.Or(node.raw, old.raw)
		w.nodeBytes -= old.size()
	}
	w.nodes[node.name] = node
	w.nodeBytes += node.size()
}

func (w *worker) setJob(m *jobMessage) {
	if w.scripts[m.Script] == nil {
		w.scripts[m.Script] = runner.NewScript(m.Source)
	}
	w.job = &runner.Job{
		Script: w.scripts[m.Script], Pod: jsonview.Decode(m.Pod).(jsonview.Object), Now: time.Unix(m.Seconds, m.Nanoseconds), Settings: m.Settings,
	}
}

func (w *worker) start(m *batchMessage) {
	batch := runner.Batch{Job: w.job, Parallelism: m.Parallelism, Nodes: make([]runner.Node, len(m.Nodes))}
	for i, name := range m.Nodes {
		batch.Nodes[i] = w.nodes[name]
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	go func() {
		defer cancel()
		// This fails only if the host is gone, and then standard input ends too.
		_ = w.replies.Encode(run(ctx, batch, w.memory))
	}()
}

func run(ctx context.Context, batch runner.Batch, memory *memoryGuard) *reply {
	defer memory.watch()()
	stuck := false
	r := encodeReply(runner.Run(ctx, batch, stopGrace, func(<-chan struct{}) { stuck = true }))
	r.Stuck, r.Exhausted = stuck, memory.exhausted()
	return r
}

// A heldNode is the worker's copy of a node, still encoded. It serves as the global too.
type heldNode struct{ name, raw, rest string }

// heldNodeOverhead is about what a node takes beside its text.
const heldNodeOverhead = 128

func (n *heldNode) size() int64 {
	return int64(heldNodeOverhead + len(n.name) + len(n.raw) + len(n.rest))
}

func (n *heldNode) Name() string            { return n.name }
func (n *heldNode) Global() jsonview.Object { return n }

func (n *heldNode) Keys() []string {
	keys := append(jsonview.Decode(n.rest).(jsonview.Object).Keys(), rawKey)
	slices.Sort(keys)
	return keys
}

func (n *heldNode) Field(key string) (jsonview.Value, bool) {
	if key == rawKey {
		return jsonview.Decode(n.raw), true
	}
	return jsonview.Decode(n.rest).(jsonview.Object).Field(key)
}

// Version is of no use in a worker, which has no memo.
func (*heldNode) Version() runner.Version { return runner.Version{} }
