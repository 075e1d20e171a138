package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/internal/runner"
)

// A tap stands in for the worker. It runs nothing, and lists what it is sent.
type tap struct {
	*host
	sender   *sender
	requests *gob.Decoder
	received []string
}

func (p *tap) Run(ctx context.Context, batch runner.Batch) ([]runner.Outcome, *runner.Abort) {
	if err := p.sender.sendBatch(ctx, batch); err != nil {
		return nil, noWorker(err)
	}
	var r request
	if err := p.requests.Decode(&r); err != nil {
		return nil, noWorker(err)
	}
	for _, name := range r.ForgetNodes {
		p.received = append(p.received, "forget "+name)
	}
	for _, node := range r.Nodes {
		p.received = append(p.received, fmt.Sprintf("node %s, raw %t", node.Name, node.Raw != ""))
	}
	if r.Job != nil && r.Job.Source != "" {
		p.received = append(p.received, "source")
	}
	return make([]runner.Outcome, len(batch.Nodes)), nil
}

func TestOnlyChangesAreSent(t *testing.T) {
	var pipe bytes.Buffer
	worker := &tap{host: newHost(defaultMemoryLimit), sender: newSender(&pipe), requests: gob.NewDecoder(&pipe)}
	options := arbiter.Options{Sandbox: (*arbiter.Sandbox)(runner.NewHandle(worker))}
	snap := withScripts(arbiter.NewSnapshot(arbiter.Objects{Nodes: []*v1.Node{newNode("a"), newNode("b")}}), healthy)
	after := func(next *arbiter.Snapshot, want ...string) {
		t.Helper()
		snap, worker.received = next, nil
		wantScore(t, evaluate(t, snap, options), 0)
		slices.Sort(worker.received)
		same(t, worker.received, want)
	}
	pod := &v1.Pod{Spec: v1.PodSpec{NodeName: "b"}}
	pod.Name = "web"

	after(snap, "node a, raw true", "node b, raw true", "source")
	after(snap)
	after(snap.With(arbiter.Objects{Pods: []*v1.Pod{pod}}), "node b, raw false")
	after(snap.With(arbiter.Objects{Pods: []*v1.Pod{pod.DeepCopy()}}))
	after(snap.With(arbiter.Objects{Metrics: []*arbiter.NodeMetrics{{Node: "a", Values: map[string]float64{"cpu": 1}}}}), "node a, raw false")
	after(snap.With(arbiter.Objects{Nodes: []*v1.Node{newNode("a")}}), "node a, raw true")
	after(withScripts(snap, healthy+";"), "source")
	after(snap.Without(arbiter.Objects{Nodes: []*v1.Node{newNode("a")}}), "forget a")
}
