package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/engine"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/reads"
)

// Run runs the batch in this process. A batch with no nodes only compiles its script.
//
// At a deadline, the runs under way are interrupted and get grace to end. Run then
// returns without those that are stuck in a built-in, and gives abandon a channel for
// each, which is closed if it ever ends.
func Run(ctx context.Context, b Batch, grace time.Duration, abandon func(ended <-chan struct{})) ([]Outcome, *Abort) {
	outcomes, tasks := make([]Outcome, len(b.Nodes)), max(len(b.Nodes), 1)
	recorders := make([]recorderPair, min(b.Parallelism, tasks))
	p := startPool(len(recorders), tasks, func(worker, task int, runtime *engine.Runtime) {
		// Compiling can be slow too, so it is part of the first run.
		program, fault := b.Script.Compile()
		switch {
		case fault != nil || len(b.Nodes) == 0:
		case b.Trace:
			outcomes[task] = b.runTraced(runtime, program, b.Nodes[task], &recorders[worker])
		default:
			outcomes[task].Outcome = runtime.Run(program, b.inputs(b.Pod, b.Nodes[task].Global(), b.Nodes[task].Name()))
		}
	})
	finished, late := p.wait(ctx, b.RunTimeout)
	if finished {
		if _, fault := b.Script.Compile(); fault != nil {
			return nil, &Abort{Fault: fault}
		}
		return outcomes, nil
	}
	for _, stuck := range p.stop(ErrTimeout, grace) {
		abandon(stuck.done)
	}
	if late == nil {
		return nil, CutShort(ctx.Err())
	}
	return nil, b.timedOut(late, outcomes)
}

func (j *Job) timedOut(late *attempt, outcomes []Outcome) *Abort {
	abort := &Abort{
		Fault: &engine.Fault{Cause: ErrTimeout, Message: fmt.Sprintf("a run took more than %v", j.RunTimeout)},
		Late:  &LateRun{Index: late.task},
	}
	// A worker that is stuck may still write its outcome, so that must not be read.
	if closed(late.worker.done) && len(outcomes) > 0 {
		outcome := outcomes[late.task]
		abort.Late.Log = outcome.Log
		if outcome.Fault != nil {
			abort.Fault.Line, abort.Fault.Column = outcome.Fault.Line, outcome.Fault.Column
		}
	}
	return abort
}

func (j *Job) inputs(pod, node jsonview.Object, nodeName string) engine.Inputs {
	return engine.Inputs{
		Pod: pod, Node: node, Now: j.Now, Seed: [...]string{j.Seed[0], j.Seed[1], nodeName, j.Seed[2]}, KeepLog: j.KeepLog, Debug: j.Debug,
	}
}

type recorderPair struct{ pod, node reads.Recorder }

func (j *Job) runTraced(runtime *engine.Runtime, program *engine.Program, node Node, recorders *recorderPair) Outcome {
	podRoot, nodeRoot := recorders.pod.Start(j.PodRoot()), recorders.node.Start(NodeRoot{node})
	podGlobal, _ := podRoot.Field(KeyPod)
	nodeGlobal, _ := nodeRoot.Field(KeyNode)
	outcome := runtime.Run(program, j.inputs(podGlobal.(jsonview.Object), nodeGlobal.(jsonview.Object), node.Name()))

	// The engine takes the time and the seed as plain values. Reading them here puts
	// them on record.
	if runtime.ReadNow() {
		podRoot.Field(KeyNow)
	}
	if runtime.ReadSeed() {
		podRoot.Field(KeySeed)
		nodeRoot.Field(KeySeed)
	}
	podReads, podComplete := recorders.pod.Finish()
	nodeReads, nodeComplete := recorders.node.Finish()
	return Outcome{outcome, podReads, nodeReads, !podComplete || !nodeComplete}
}
