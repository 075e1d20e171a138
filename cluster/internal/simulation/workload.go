package simulation

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A role says how much a workload counts for the verdict.
type role int

const (
	// background is for trouble that was there before, and what follows from it.
	background role = iota
	// affected workloads must end with as many ready pods as they had.
	affected
	// named workloads must reach their replicas, on their newest template.
	named
)

// A workload is a controller of pods, or a pod that has none, as the simulation follows it.
type workload struct {
	ref state.Ref
	// shownAs is the name in findings. It differs for a CronJob's trial.
	shownAs state.Ref
	role    role
	// running is set once the workload's controller plays.
	running, awake bool
	// templateChanged and deleted say what the change did to it.
	templateChanged, deleted bool
	// These say whether any of its pods has had a negative priority, and whether any has not.
	hadNegative, hadOrdinary bool

	activeAtStart, readyAtStart, lowestReady int
	// now is how its ready pods stand, and steps how they stood in earlier rounds.
	now   Step
	steps []Step

	// refusal is why its controller could not create a pod the last time it tried.
	refusal *verdict.Finding
	// lost are its disrupted pods that have no replacement yet.
	lost []*disruption
	// evicted are all its disrupted pods. required are its pods that must run, whatever the workload's role.
	evicted  []*disruption
	required []*pod
	// hasUnborn is set once a given pod has had to wait for the one before it, and waitsFor is that one in the end.
	hasUnborn bool
	waitsFor  *v1.Pod
	// actions counts what its controller has done, and maxActions bounds that.
	actions, maxActions int
	// result is set once the workload has been judged.
	result *WorkloadResult
}

// A Step counts a workload's ready pods at one moment: those that were ready at the start,
// and those that have become so since.
type Step struct{ Old, New int }

func (w *workload) ready() int { return w.now.Old + w.now.New }

func (w *workload) notePriority(p *v1.Pod) {
	negative := podstate.Priority(p) < 0
	w.hadNegative, w.hadOrdinary = w.hadNegative || negative, w.hadOrdinary || !negative
}

// isPlaceholder reports whether its pods are only there to be preempted.
func (w *workload) isPlaceholder() bool { return w.hadNegative && !w.hadOrdinary }

func (w *workload) require(p *pod) { p.required, w.required = true, append(w.required, p) }

// workload returns the workload of this name, and gives it at least this role.
func (sim *Simulation) workload(ref state.Ref, r role) *workload {
	w := sim.workloads[ref]
	if w == nil {
		w = &workload{ref: ref, shownAs: ref}
		sim.workloads[ref], sim.touched = w, append(sim.touched, w)
		sim.count(w)
	}
	w.role = max(w.role, r)
	return w
}

func (sim *Simulation) workloadOf(p *v1.Pod, r role) *workload {
	w := sim.workload(controllers.Responsible(sim.state, p), r)
	w.notePriority(p)
	return w
}

// count counts a workload's pods.
func (sim *Simulation) count(w *workload) {
	w.now, w.activeAtStart, w.readyAtStart = Step{}, 0, 0
	for p := range controllers.EachPod(sim.state, w.ref) {
		first := p
		if sim.written[p] {
			first = sim.start.Pod(p.Namespace, p.Name)
		}
		if first != nil && podstate.Active(first) {
			w.activeAtStart++
		}
		if first != nil && state.Available(first) {
			w.readyAtStart++
		}
		sim.countReady(w, p, +1)
	}
	w.lowestReady = w.ready()
}

// countReady adds a pod to the workload's ready pods, or takes it off, if it is available.
func (sim *Simulation) countReady(w *workload, p *v1.Pod, sign int) {
	switch {
	case !state.Available(p):
	case sim.written[p] && sim.pods[object.Key(p)] != nil && sim.pods[object.Key(p)].started:
		w.now.New += sign
	default:
		w.now.Old += sign
	}
}

// runController lets the workload's controller play from now on. It must come before
// any change to the workload or its pods, which it may replace by adopted copies.
func (sim *Simulation) runController(w *workload) {
	if !w.running {
		before := sim.state
		if w.running, sim.state = true, sim.manager.Watch(sim.state, w.ref); sim.state != before {
			sim.count(w)
		}
		w.steps = []Step{w.now}
		var starting []*v1.Pod
		for p := range controllers.EachPod(sim.state, w.ref) {
			if controllers.IsStarting(p, sim.Scheduler.Now) && sim.pods[object.Key(p)] == nil {
				starting = append(starting, p)
			}
		}
		slices.SortFunc(starting, controllers.CompareByOrdinal)
		for _, p := range starting {
			sim.handToKubelet(sim.track(p, w))
		}
	}
	sim.wake(w)
}

// name makes a workload one that the question is about, with those of its pods that wait.
func (sim *Simulation) name(ref state.Ref) *workload {
	w := sim.workload(ref, named)
	sim.runController(w)
	for _, p := range controllers.Pods(sim.state, ref) {
		w.notePriority(p)
		if p.Spec.NodeName != "" || !podstate.Active(p) {
			continue
		}
		if sim.pods[object.Key(p)] == nil {
			sim.enqueue(sim.track(p, w))
		}
		sim.ask(sim.pods[object.Key(p)])
	}
	return w
}

func (sim *Simulation) wake(w *workload) {
	if w.running && !w.awake && !w.deleted {
		w.awake, sim.awake = true, append(sim.awake, w)
	}
}

// wakeRefused gives the controllers that could not create a pod another try. With a
// namespace, it wakes only those that have pods there or that a kubelet refused.
func (sim *Simulation) wakeRefused(namespace string) {
	sim.refused = slices.DeleteFunc(sim.refused, func(w *workload) bool {
		retries := w.refusal == nil || namespace == "" || namespace == w.ref.Namespace || w.refusal.Code == verdict.KubeletRejects
		if retries {
			sim.wake(w)
		}
		return retries
	})
}

// runControllers syncs the workloads that are awake, until none wants more.
func (sim *Simulation) runControllers() error {
	for len(sim.awake) > 0 && !sim.stopped {
		if err := sim.ctx.Err(); err != nil {
			return err
		}
		w := sim.awake[0]
		sim.awake, w.awake = sim.awake[1:], false
		if err := sim.sync(w); err != nil {
			return err
		}
	}
	sim.createUnborn()
	return nil
}

func (sim *Simulation) sync(w *workload) error {
	if w.deleted {
		return nil
	}
	lost := make([]*v1.Pod, len(w.lost))
	for i, d := range w.lost {
		lost[i] = d.pod
	}
	actions := sim.manager.Sync(sim.state, w.ref, lost)
	done := len(actions.Update) + len(actions.Delete)
	sim.state, w.refusal = sim.state.Put(actions.Update...), nil
	for _, o := range actions.Delete {
		sim.delete(o)
	}
	// Like a real controller, this one gives up on a batch once one of its pods is refused.
	var givenUp []state.Ref
	for _, o := range actions.Create {
		if err := sim.ctx.Err(); err != nil {
			return err
		}
		owner := state.ControllerOf(o)
		if slices.Contains(givenUp, owner) {
			continue
		}
		if refusal := sim.createFor(w, o); refusal == nil {
			done++
		} else {
			w.refusal, givenUp = cmp.Or(w.refusal, refusal), append(givenUp, owner, w.ref, state.Ref{Namespace: w.ref.Namespace})
		}
	}
	if w.refusal != nil && !slices.Contains(sim.refused, w) {
		sim.refused = append(sim.refused, w)
	}
	if done > 0 {
		sim.wake(w)
		sim.countActions(w, done)
	}
	return nil
}

// These bound a controller's actions: a number for each of its pods, plus a fixed number. A
// rollout takes at most five actions for each pod.
const actionsPerPod, spareActions = 20, 100

// countActions stops a simulation that would never end, as when pods preempt each other.
func (sim *Simulation) countActions(w *workload, n int) {
	if w.actions += n; w.actions <= max(w.maxActions, spareActions) {
		return
	}
	status, _ := sim.manager.Status(sim.state, w.ref)
	if w.maxActions = spareActions + actionsPerPod*max(status.Desired, w.activeAtStart); w.actions > w.maxActions {
		sim.stopped = true
		sim.report(verdict.Finding{
			Code: verdict.DoesNotSettle, Object: w.shownAs.String(), Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("its pods are created and deleted again and again, so the simulation stopped after %d actions of its controller", w.maxActions),
		})
	}
}

// recordSteps notes where the workloads stand whose ready pods have changed.
func (sim *Simulation) recordSteps() {
	for _, w := range sim.stepped {
		if len(w.steps) == 0 || w.steps[len(w.steps)-1] != w.now {
			w.steps = append(w.steps, w.now)
		}
		w.lowestReady = min(w.lowestReady, w.ready())
	}
	sim.stepped = sim.stepped[:0]
}
