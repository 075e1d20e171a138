package simulation

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// An Outcome is how a simulation ends. With VerdictOnly, only its findings and new nodes are complete.
type Outcome struct {
	State    *state.State
	Findings []verdict.Finding
	// Workloads are those that the change named or affected.
	Workloads []WorkloadResult
	// Pods are those that the question is about, in the order of their first turn.
	Pods []PodResult
	// Drain is nil if no node was drained.
	Drain    *DrainResult
	NewNodes []NewNode
	AtLimit  bool
}

// A WorkloadResult is where a workload ends.
type WorkloadResult struct {
	Ref                                  state.Ref
	Desired, Ready, Updated, LowestReady int
	// Why and Cause are those of its finding, if it has one.
	Why   string
	Cause verdict.Code
	// Stalls is set if the finding makes the verdict no.
	Stalls bool
	Steps  []Step
}

// A PodResult is where a pod ends.
type PodResult struct {
	// Pod is as it ends, or as it was given if it does not exist.
	Pod      *v1.Pod
	Exists   bool
	Workload state.Ref
	// Arrival is its place among the pods as they came.
	Arrival int
	// Why is empty for a pod that runs.
	Why       string
	OnNewNode map[string]string
	// WaitsFor is the pod before it in a StatefulSet, if that keeps it from being created.
	WaitsFor *v1.Pod
	Retries  int
}

func (sim *Simulation) conclude() (*Outcome, error) {
	o := &Outcome{NewNodes: sim.autoscaler.added, AtLimit: sim.autoscaler.atLimit}
	if !sim.stopped {
		if err := sim.describe(o); err != nil {
			return nil, err
		}
	}
	if o.AtLimit {
		sim.report(verdict.Finding{Code: verdict.NodeLimit, Effect: verdict.EffectNone, Message: fmt.Sprintf("more nodes would help, but the limit is %d", sim.MaxNodes)})
	}
	sim.writeStatuses()
	o.State, o.Findings = sim.state, sim.findings
	return o, sim.ctx.Err()
}

func (sim *Simulation) describe(o *Outcome) (err error) {
	sim.judgeDrain()
	for _, w := range sim.touched {
		if w.role == background || sim.stopped {
			continue
		}
		if err := sim.judge(w); err != nil {
			return err
		}
		o.Workloads = append(o.Workloads, *w.result)
	}
	if sim.VerdictOnly {
		return nil
	}
	for _, p := range sim.queue.tried {
		if p.asked && !p.gone {
			result, err := sim.resultOf(p)
			if err != nil {
				return err
			}
			o.Pods = append(o.Pods, result)
		}
	}
	o.Drain, err = sim.describeDrain()
	return err
}

func (sim *Simulation) resultOf(p *pod) (PodResult, error) {
	r := PodResult{Pod: cmp.Or(p.given, sim.current(p)), Exists: p.given == nil, Workload: p.workload.shownAs, Arrival: p.arrival, Retries: p.retries}
	switch {
	case !r.Exists && p.trouble != nil:
		r.Why = p.trouble.Message
	case !r.Exists:
		r.Why, r.WaitsFor = sim.whyUnborn(p)
	case sim.doesNotRun(p):
		trouble, err := sim.troubleOf(r.Pod)
		if err != nil {
			return r, err
		}
		r.Why = trouble.Message
		if p.group != nil {
			r.OnNewNode = p.group.onNewNode
		}
	}
	return r, nil
}

// whyUnborn names the pod for which a StatefulSet waits before it creates this one.
func (sim *Simulation) whyUnborn(p *pod) (why string, waitsFor *v1.Pod) {
	w := p.workload
	if w.waitsFor == nil {
		w.waitsFor = controllers.Predecessor(sim.state, p.given)
	}
	if w.waitsFor == nil { // The pod before it was refused.
		return "not created, as an earlier pod of its StatefulSet is refused", nil
	}
	return notCreatedWhile(w.waitsFor), w.waitsFor
}

func notCreatedWhile(earlier *v1.Pod) string {
	trouble := "is not ready"
	if earlier.Spec.NodeName == "" {
		trouble = "has no node"
	}
	return fmt.Sprintf("not created while %s %s", object.Key(earlier), trouble)
}
