package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/preemption"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// judge works out a workload's result, and reports what it means for the verdict.
func (sim *Simulation) judge(w *workload) error {
	if w.result != nil {
		return nil
	}
	status, known := sim.manager.Status(sim.state, w.ref)
	switch {
	case w.deleted:
		status = controllers.Status{}
	case !known:
		status = controllers.Status{Desired: max(w.activeAtStart, len(w.required)), Ready: w.ready(), Updated: w.ready()}
	}
	w.result = &WorkloadResult{
		Ref: w.shownAs, Desired: status.Desired, Ready: status.Ready, Updated: status.Updated,
		LowestReady: min(w.lowestReady, status.Ready), Steps: w.steps,
	}
	if w.deleted {
		return nil
	}
	var cause *verdict.Finding
	var err error
	switch {
	case status.Failed && w.role == named && !sim.failsNow(w):
		cause = &verdict.Finding{Code: verdict.JobFails, Effect: verdict.EffectNo, Message: "it has failed, and does not run again until it is deleted"}
	case status.Failed && sim.failsNow(w):
		cause = &verdict.Finding{Code: verdict.JobFails, Effect: verdict.EffectNo, Message: "it has no retries left, and fails"}
		if sim.Force {
			cause.Effect = verdict.EffectNone
		}
	case sim.isShort(w, status, known):
		if cause, err = sim.whyShort(w, status); err != nil {
			return err
		}
		if w.isPlaceholder() && len(w.required) == 0 {
			cause.Effect = verdict.EffectNone
		}
	default:
		cause = cmp.Or(sim.unexplainedRefusal(w), whatWasNotTried(w, status))
	}
	if cause != nil {
		w.result.Why, w.result.Cause, w.result.Stalls = cause.Message, cause.Code, cause.Effect == verdict.EffectNo
		sim.reportOn(w, []verdict.Finding{*cause})
	}
	if recovers := w.readyAtStart > 0 && w.lowestReady == 0 && status.Ready > 0; recovers && !sim.VerdictOnly && w.ref.Kind != state.KindJob {
		sim.reportOn(w, []verdict.Finding{{Code: verdict.Downtime, Effect: verdict.EffectNone, Message: "for a time, none of its pods is ready"}})
	}
	return nil
}

// failsNow is false for a Job that had failed before the change.
func (sim *Simulation) failsNow(w *workload) bool {
	before, _ := sim.manager.Status(sim.start, w.ref)
	return !before.Failed
}

// isShort reports whether a workload ends worse than its role allows.
func (sim *Simulation) isShort(w *workload, status controllers.Status, known bool) bool {
	switch {
	case slices.ContainsFunc(w.required, sim.doesNotRun):
		return true
	case w.role == named && known:
		if status.HeldBy == controllers.HoldPaused {
			return status.Ready < status.Desired || status.Held > 0 && w.templateChanged
		}
		return status.Updated+status.Held < status.Desired || status.Ready > status.Desired
	case !w.running || w.ref.Kind == state.KindPod: // The loss of a bare pod is a finding already.
		return false
	case !known && slices.ContainsFunc(w.lost, func(d *disruption) bool { return !controllers.IsCopied(d.pod) && sim.drain.has(d.pod.Spec.NodeName) }):
		return false // It is a custom DaemonSet, whose pod goes with its node.
	case status.Ready < min(w.readyAtStart, status.Desired):
		return true
	default: // A pod that was not ready must get its replacement all the same.
		return status.Ready < status.Desired && slices.ContainsFunc(w.evicted, sim.isStranded)
	}
}

func (sim *Simulation) doesNotRun(p *pod) bool {
	now := sim.current(p)
	return !p.gone && (p.given != nil || now == nil || !state.Available(now) && now.Status.Phase != v1.PodSucceeded)
}

// isStranded reports whether a disrupted pod is left without a replacement that has a node.
func (sim *Simulation) isStranded(d *disruption) bool {
	if d.replacement != nil {
		return sim.current(d.replacement).Spec.NodeName == ""
	}
	return slices.Contains(d.workload.lost, d) && (d.workload.refusal != nil || controllers.KeepsItsName(d.pod))
}

// whyShort returns the first cause that keeps one of a workload's pods from being ready.
func (sim *Simulation) whyShort(w *workload, status controllers.Status) (*verdict.Finding, error) {
	if w.refusal != nil {
		return new(*w.refusal), nil
	}
	if i := slices.IndexFunc(w.required, func(p *pod) bool { return p.given != nil && !p.gone && p.trouble != nil }); i >= 0 {
		return new(*w.required[i].trouble), nil
	}
	pods := slices.DeleteFunc(controllers.Pods(sim.state, w.ref), func(p *v1.Pod) bool { return state.Available(p) || podstate.Finished(p) && !podstate.Terminating(p) })
	// The pods that the question is about come first, and terminating pods last.
	rank := func(p *v1.Pod) int {
		switch tracked := sim.pods[object.Key(p)]; {
		case tracked != nil && tracked.asked && !tracked.gone:
			return 0
		case p == status.Waiting:
			return 1
		case podstate.Active(p):
			return 2
		default:
			return 3
		}
	}
	for _, p := range w.required {
		if now := sim.current(p); now != nil && sim.doesNotRun(p) && len(pods) == 0 {
			pods = append(pods, now) // Its controller is not in the input.
		}
	}
	switch {
	case status.HeldBy == controllers.HoldPaused && (w.templateChanged || len(pods) == 0):
		return &verdict.Finding{Code: verdict.Paused, Effect: verdict.EffectNo, Message: "it is paused, so no pod gets its new template"}, nil
	case len(pods) == 0:
		return &verdict.Finding{Code: verdict.Stalled, Effect: verdict.EffectNo, Message: "nothing makes the pods that it lacks"}, nil
	}
	first := slices.MinFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(rank(a), rank(b)) })
	cause, err := sim.troubleOf(first)
	if err != nil {
		return nil, err
	}
	return aboutPod(first, cause), nil
}

// aboutPod turns a pod's trouble into a finding about its workload.
func aboutPod(p *v1.Pod, trouble *verdict.Finding) *verdict.Finding {
	switch clause, isClause := strings.CutPrefix(trouble.Message, "it "); {
	case trouble.Code == verdict.Unschedulable:
		trouble.Message = strings.TrimSuffix("the pod "+p.Name+" finds no node: "+trouble.Message, ": ")
	case isClause:
		trouble.Message = "the pod " + p.Name + " " + clause
	default:
		trouble.Message = "the pod " + p.Name + " does not start: " + trouble.Message
	}
	return trouble
}

// troubleOf says why a pod that exists is not ready. The message of Unschedulable is
// the scheduler's summary, and any other is a clause about the pod.
func (sim *Simulation) troubleOf(p *v1.Pod) (*verdict.Finding, error) {
	trouble := func(code verdict.Code, message string) (*verdict.Finding, error) {
		return &verdict.Finding{Code: code, Effect: verdict.EffectNo, Message: message}, nil
	}
	tracked, node := sim.pods[object.Key(p)], p.Spec.NodeName
	switch {
	case podstate.Terminating(p):
		return cmp.Or(sim.whyNotEnded(p), &verdict.Finding{Code: verdict.Stalled, Effect: verdict.EffectNo, Message: "it is terminating"}), nil
	case controllers.IsDown(sim.state.Node(node)):
		return trouble(verdict.NodeUnreachable, "it stays on "+node+", which is down")
	case tracked != nil && tracked.trouble != nil:
		return new(*tracked.trouble), nil
	case node != "":
		return trouble(verdict.NotReady, "it "+describeUnready(p))
	case tracked == nil || tracked.group == nil:
		return trouble(verdict.Stalled, "it waits for the scheduler "+cmp.Or(p.Spec.SchedulerName, v1.DefaultSchedulerName))
	}
	summary, err := sim.summaryOf(tracked, p)
	if err != nil {
		return nil, err
	}
	effect := verdict.EffectNo
	if d := tracked.group.failure; d != nil {
		effect = d.NoNode()
	}
	return &verdict.Finding{Code: verdict.Unschedulable, Effect: effect, Message: summary}, nil
}

// summaryOf says why a waiting pod has no node on the cluster as it ends.
func (sim *Simulation) summaryOf(p *pod, object *v1.Pod) (string, error) {
	g := p.group
	if g.summary != "" || sim.VerdictOnly {
		return g.summary, nil
	}
	// Each node is counted under its first refusal, which later moves may have changed.
	d := g.failure
	if d == nil || g.failedAfter != len(sim.queue.moves) {
		var err error
		if d, err = sim.Scheduler.Decide(sim.ctx, sim.state, object, nil); err != nil {
			return "", err
		}
	}
	if p.asked {
		sim.reportOn(p.workload, sim.findingsOf(d))
	}
	if sim.Mode != Whole && p.asked && d.Preempts() && preemption.MayPreempt(d) {
		what := fmt.Sprintf("preemption: the scheduler may make room for %s by evicting pods of a lower priority", p.workload.shownAs)
		sim.reportOn(p.workload, []verdict.Finding{verdict.NotChecked(verdict.MayPreempt, verdict.EffectNone, what)})
	}
	g.summary = d.Summary()
	return g.summary, d.Err()
}

// whatWasNotTried returns a finding for a workload that has all its pods, if that does
// not show that the change works. It may return nil.
func whatWasNotTried(w *workload, status controllers.Status) *verdict.Finding {
	if status.Held > 0 && w.templateChanged {
		effect := verdict.EffectUnknown
		if status.HeldBy == controllers.HoldPartition && status.Updated > 0 {
			effect = verdict.EffectNone // The rollout was meant to stop at its partition.
		}
		return &verdict.Finding{
			Code: verdict.NotRolledOut, Effect: effect,
			Message: fmt.Sprintf("%s, so %d of its %d pods keep their old template", status.HeldBy, status.Held, status.Desired),
		}
	}
	if lost := w.activeAtStart - status.Desired; w.ref.Kind == state.KindDaemonSet && w.templateChanged && lost > 0 {
		return &verdict.Finding{Code: verdict.DaemonsLost, Effect: verdict.EffectNone, Message: fmt.Sprintf("its new template suits %d of the %d nodes on which it ran", status.Desired, w.activeAtStart)}
	}
	return nil
}

// unexplainedRefusal returns a finding for a workload that needed new pods, if the cluster has been
// refusing those for a reason that the input does not show, such as a webhook. It may return nil.
func (sim *Simulation) unexplainedRefusal(w *workload) *verdict.Finding {
	if w.now.New == 0 {
		return nil
	}
	message, pod := controllers.CreateError(sim.start, w.ref)
	if pod == nil {
		return nil
	}
	if _, _, err := admission.Create(sim.start, pod); err != nil {
		return nil // The simulation got the same refusal, or the change has removed its cause.
	}
	return &verdict.Finding{Code: verdict.Forbidden, Effect: verdict.EffectUnknown, Message: "the cluster last refused its pods for a reason that may still hold: " + message}
}
