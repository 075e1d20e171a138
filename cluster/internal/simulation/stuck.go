package simulation

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// FindStuck returns the workloads that are short of ready pods now, for a reason that
// the state shows. It takes a simulation in the mode Diagnosis.
func (sim *Simulation) FindStuck() (*Outcome, error) {
	before := map[state.Ref]controllers.Status{}
	for _, o := range controllers.All(sim.state) {
		if err := sim.ctx.Err(); err != nil {
			return nil, err
		}
		ref := state.RefOf(o)
		status, known := sim.manager.Status(sim.state, ref)
		if known && controllers.TopOf(o) == ref && status.Updated+status.Held < status.Desired && status.Desired <= MaxPods {
			before[ref] = status
			sim.name(ref)
		}
	}
	if err := cmp.Or(sim.checkSize(), sim.settle()); err != nil {
		return nil, err
	}
	o := &Outcome{State: sim.start}
	for _, w := range sim.touched {
		status, short := before[w.ref]
		if !short {
			continue
		}
		cause, err := sim.whyStuck(w, status)
		if err != nil {
			return nil, err
		}
		if cause == nil {
			continue
		}
		if cause.Object = w.ref.String(); w.isPlaceholder() {
			cause.Effect = verdict.EffectNone
		}
		o.Findings = append(o.Findings, *cause)
		o.Workloads = append(o.Workloads, WorkloadResult{
			Ref: w.ref, Desired: status.Desired, Ready: status.Ready, Updated: status.Updated, LowestReady: status.Ready, Why: cause.Message, Cause: cause.Code,
		})
	}
	return o, nil
}

// whyStuck returns nil for a workload that only needs time, or whose trouble lies in its containers.
func (sim *Simulation) whyStuck(w *workload, status controllers.Status) (*verdict.Finding, error) {
	if w.refusal != nil {
		return new(*w.refusal), nil
	}
	if message, refused := controllers.CreateError(sim.start, w.ref); refused != nil {
		return &verdict.Finding{Code: verdict.Forbidden, Effect: verdict.EffectNo, Message: "its controller reports: " + message}, nil
	}
	// A pod that is not ready usually has trouble in its containers. It is listed only if it stops a
	// rollout, or if no pod is ready.
	unreadyCounts := status.Ready > status.Updated || status.Overdue || status.Ready == 0
	var tried *v1.Pod
	for _, p := range controllers.Pods(sim.state, w.ref) {
		tracked := sim.pods[object.Key(p)]
		if state.Available(p) || podstate.Finished(p) && !podstate.Terminating(p) || tracked != nil && tracked.created {
			continue
		}
		if p.Spec.NodeName == "" {
			if len(p.Spec.SchedulingGates) > 0 || tried != nil && sim.Scheduler.Alike(sim.state, tried, p) {
				continue
			}
			if ref, grouped := sim.podGroupOf(p); grouped && tried == nil {
				waiting := slices.DeleteFunc(sim.members(ref), func(member *v1.Pod) bool { return member.Spec.NodeName != "" })
				if _, _, why, err := sim.planGang(ref, waiting); err != nil {
					return nil, err
				} else if why != nil {
					return aboutPod(p, why), nil
				}
			}
			d, err := sim.Scheduler.Decide(sim.ctx, sim.state, p, nil)
			if tried = p; err != nil {
				return nil, err
			} else if !d.Fits() {
				return aboutPod(p, &verdict.Finding{Code: verdict.Unschedulable, Effect: d.NoNode(), Message: d.Summary()}), nil
			}
			continue
		}
		cause, err := sim.troubleOf(p)
		if err != nil {
			return nil, err
		}
		waitedFor := !podstate.Terminating(p) || controllers.KeepsItsName(p) || status.Waiting != nil
		if waitedFor && (cause.Code != verdict.NotReady || unreadyCounts) {
			return aboutPod(p, cause), nil
		}
	}
	return nil, nil //nolint:nilnil // it is not stuck
}
