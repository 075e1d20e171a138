package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"io"
	"runtime"
	"slices"
	"weak"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

const (
	// maxRequestSize keeps requests small, because the worker raises its memory limit
	// for new nodes only after it has read them.
	maxRequestSize = 1 << 20
	// Compiled scripts count against the memory limit, so past either of these the
	// worker forgets them all.
	maxScripts     = 256
	maxScriptBytes = 1 << 20
)

// A sender writes requests to one worker. It knows what the worker holds, and sends
// only what differs.
type sender struct {
	encoder *gob.Encoder
	buffer  []byte

	nodes       map[string]runner.Version
	scripts     map[runner.ScriptID]bool
	scriptBytes int
	// job is weak so that it keeps no old snapshot alive.
	job weak.Pointer[runner.Job]
}

func newSender(w io.Writer) *sender {
	return &sender{encoder: gob.NewEncoder(w), nodes: map[string]runner.Version{}, scripts: map[runner.ScriptID]bool{}}
}

func (s *sender) send(r *request) error { return s.encoder.Encode(r) }

// sendBatch sends what the worker lacks for the batch, and then the batch. If the
// context ends first it returns that error, and the worker keeps what it has been sent.
func (s *sender) sendBatch(ctx context.Context, batch runner.Batch) error {
	r, size := &request{ForgetNodes: s.forgetGoneNodes(batch.Job)}, 0
	names := make([]string, len(batch.Nodes))
	for i, node := range batch.Nodes {
		names[i] = node.Name()
		if update, changed := s.updateFor(node); changed {
			r.Nodes, size = append(r.Nodes, update), size+len(update.Raw)+len(update.Rest)
		}
		if size < maxRequestSize {
			continue
		}
		if err := cmp.Or(s.send(r), ctx.Err()); err != nil {
			return err
		}
		r, size = new(request), 0
	}
	s.addJob(r, batch.Job)
	// One more than the runs can use, for the goroutines that watch time and memory.
	procs := min(batch.Parallelism, runtime.GOMAXPROCS(0)) + 1
	r.Batch = &batchMessage{Nodes: names, Parallelism: batch.Parallelism, Procs: procs}
	return s.send(r)
}

// forgetGoneNodes searches only when the worker has more nodes than the cluster does.
func (s *sender) forgetGoneNodes(job *runner.Job) (gone []string) {
	if job.Cluster == nil || len(s.nodes) <= job.Cluster.Len() {
		return nil
	}
	for name := range s.nodes {
		if !job.Cluster.Has(name) {
			gone = append(gone, name)
			delete(s.nodes, name)
		}
	}
	return gone
}

func (s *sender) updateFor(node runner.Node) (update nodeUpdate, changed bool) {
	held, version := s.nodes[node.Name()], node.Version()
	if held == version {
		return update, false
	}
	s.nodes[node.Name()] = version
	global := node.Global()
	update = nodeUpdate{Name: node.Name(), Rest: s.encode(withoutRaw{global})}
	if held.Raw != version.Raw {
		raw, _ := global.Field(rawKey)
		update.Raw = s.encode(raw)
	}
	return update, true
}

func (s *sender) addJob(r *request, job *runner.Job) {
	if s.job.Value() == job {
		return
	}
	s.job = weak.Make(job)
	r.Job = &jobMessage{
		Script: job.Script.ID(), Pod: s.encode(job.Pod),
		Seconds: job.Now.Unix(), Nanoseconds: int64(job.Now.Nanosecond()), Settings: job.Settings,
	}
	if s.scripts[r.Job.Script] {
		return
	}
	r.Job.Source = job.Script.Source
	if len(s.scripts) == maxScripts || s.scriptBytes+len(r.Job.Source) > maxScriptBytes {
		r.ForgetScripts, s.scriptBytes = true, 0
		clear(s.scripts)
	}
	s.scripts[r.Job.Script] = true
	s.scriptBytes += len(r.Job.Source)
}

func (s *sender) encode(value jsonview.Value) string {
	s.buffer = jsonview.Append(s.buffer[:0], value)
	return string(s.buffer)
}

// withoutRaw hides node.raw from the encoder, which asks only for the keys listed.
type withoutRaw struct{ jsonview.Object }

func (o withoutRaw) Keys() []string {
	return slices.DeleteFunc(o.Object.Keys(), func(key string) bool { return key == rawKey })
}
