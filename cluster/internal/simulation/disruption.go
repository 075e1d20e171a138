package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A disruption is the loss of a pod that its controller did not ask for: an eviction,
// a preemption, or the death of its node.
type disruption struct {
	pod      *v1.Pod
	workload *workload
	// replacement is nil until the pod has one.
	replacement *pod
}

// disrupt deletes a pod, and records the loss in its workload. The cause is a clause such as "it is evicted".
func (sim *Simulation) disrupt(p *v1.Pod, r role, cause string) *disruption {
	w := sim.workloadOf(p, r)
	sim.runController(w)
	d := &disruption{pod: p, workload: w}
	if p = sim.state.Pod(p.Namespace, p.Name); p == nil {
		return d
	}
	tracked := sim.pods[object.Key(p)]
	// If the lost pod was itself a replacement, the new pod counts as the replacement of the first one.
	if (podstate.Active(p) || controllers.KeepsItsName(p)) && (tracked == nil || tracked.replaces == nil) {
		w.lost, w.evicted = append(w.lost, d), append(w.evicted, d)
	}
	if podstate.Active(p) {
		if job := controllers.CountDisruption(sim.state, p); job != nil {
			sim.state = sim.state.Put(job)
		}
		if r > background {
			sim.reportLoss(p, cause)
		}
	}
	sim.delete(p)
	return d
}

// replace makes a new pod the replacement of one that the workload has lost, if any.
func (w *workload) replace(tracked *pod, p *v1.Pod) {
	i := slices.IndexFunc(w.lost, func(d *disruption) bool {
		if controllers.KeepsItsName(p) {
			return d.pod.Name == p.Name
		}
		return state.ControllerOf(d.pod).Kind != state.KindDaemonSet || controllers.DaemonNode(d.pod) == controllers.DaemonNode(p)
	})
	if i >= 0 {
		w.lost[i].replacement, tracked.replaces = tracked, w.lost[i]
		w.lost = slices.Delete(w.lost, i, i+1)
	}
}

// reportLoss reports what is lost forever when a running pod goes.
func (sim *Simulation) reportLoss(p *v1.Pod, cause string) {
	name := state.RefOf(p).String()
	if !sim.VerdictOnly {
		sim.reportDataOf(p, cause)
	}
	if state.ControllerOf(p).Kind != "" {
		sim.doubtRerun(p, cause)
		return
	}
	lost := verdict.Finding{Code: verdict.PodLost, Object: name, Effect: verdict.EffectNo, Message: cause + ", and it has no controller to replace it"}
	switch {
	case sim.Force || podstate.Priority(p) < 0:
		lost.Effect = verdict.EffectNone
	case len(p.OwnerReferences) > 0:
		owner := p.OwnerReferences[0]
		lost.Code, lost.Effect = verdict.Operator, verdict.EffectUnknown
		lost.Message = fmt.Sprintf("%s, and whether the operator of its owner %s %s makes another cannot be known", cause, owner.Kind, owner.Name)
	}
	sim.report(lost)
}

// doubtRerun reports a pod that runs to completion, if nothing shows that its work will be run again.
func (sim *Simulation) doubtRerun(p *v1.Pod, cause string) {
	owner, doubt := state.ControllerOf(p), verdict.Finding{Object: state.RefOf(p).String(), Effect: verdict.EffectUnknown}
	switch {
	case sim.Force || podstate.Priority(p) < 0:
		return
	case controllers.MayFailOnExit(sim.state, p):
		doubt.Code, doubt.Message = verdict.JobFails, cause+", and its Job fails if it then exits with 143 or 137"
	case owner.Kind == state.KindJob && controllers.Find(sim.state, owner) == nil:
		doubt.Code, doubt.Message = verdict.MissingKind, fmt.Sprintf("%s, and the input lacks its Job %s, which may have no retries left", cause, owner.Name)
	case !owner.IsBuiltIn() && p.Spec.RestartPolicy == v1.RestartPolicyNever:
		doubt.Code, doubt.Message = verdict.Operator, fmt.Sprintf("%s, and whether the %s %s runs it again cannot be known", cause, owner.Kind, owner.Name)
	default:
		return
	}
	sim.report(doubt)
}
