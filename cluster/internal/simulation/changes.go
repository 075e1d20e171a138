package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Scale gives a workload this many replicas, or a Job this parallelism.
func (sim *Simulation) Scale(ref state.Ref, replicas int32) error {
	o, err := sim.findWorkload(ref)
	switch {
	case err != nil:
		return err
	case controllers.Scaled(o, replicas) == nil:
		return fmt.Errorf("%w: %s has no number of replicas", ErrInvalidWorkload, ref)
	case replicas < 0 || replicas > MaxPods:
		return fmt.Errorf("%w: %s asks for %d pods, and the limit is %d", ErrInvalidWorkload, ref, replicas, MaxPods)
	}
	if err := controllers.CheckPattern(o); err != nil {
		return fmt.Errorf("%w: %s %w", ErrInvalidWorkload, ref, err)
	}
	sim.name(controllers.TopOf(o))
	sim.warnOfOperator(o)
	sim.state = sim.state.Put(controllers.Scaled(controllers.Find(sim.state, ref), replicas))
	sim.workloadChanged(controllers.TopOf(o))
	return nil
}

// Check makes the question one about a workload as it is: does it reach its replicas?
func (sim *Simulation) Check(ref state.Ref) error {
	o, err := sim.findWorkload(ref)
	if err != nil {
		return err
	}
	if !controllers.IsWorkload(o) {
		return fmt.Errorf("%w: %s has no pods of its own", ErrInvalidWorkload, ref)
	}
	if err := controllers.CheckPattern(o); err != nil {
		return fmt.Errorf("%w: %s %w", ErrInvalidWorkload, ref, err)
	}
	sim.name(controllers.TopOf(o))
	return nil
}

// Delete deletes a workload with its pods, or a single pod.
func (sim *Simulation) Delete(ref state.Ref) error {
	if p := sim.state.Pod(ref.Namespace, ref.Name); ref.Kind == state.KindPod && p != nil {
		if state.ControllerOf(p).Kind != "" {
			sim.disrupt(p, affected, "it is deleted")
		} else {
			sim.workloadOf(p, affected).deleted = true
			sim.delete(p)
		}
		return nil
	}
	o, err := sim.findWorkload(ref)
	if err != nil {
		return err
	}
	sim.warnOfOperator(o)
	sim.deleteWorkload(o)
	return nil
}

func (sim *Simulation) deleteWorkload(o state.Object) {
	w := sim.workload(controllers.TopOf(o), affected)
	sim.runController(w)
	w.deleted = w.ref == state.RefOf(o)
	// Pods go first, while their owners still say whose they are.
	for _, dependent := range slices.Backward(controllers.Dependents(sim.state, o)) {
		sim.delete(dependent)
	}
	sim.delete(o)
}

// Remove takes pods away at once, without waking their controllers.
func (sim *Simulation) Remove(pods []*v1.Pod) {
	for _, p := range pods {
		if p = sim.state.Pod(p.Namespace, p.Name); p != nil {
			sim.remove(p)
		}
	}
}

func (sim *Simulation) findWorkload(ref state.Ref) (state.Object, error) {
	if o := controllers.Find(sim.state, ref); o != nil {
		return o, nil
	}
	if !ref.IsBuiltIn() && ref.Kind != state.KindPod {
		return nil, fmt.Errorf("%w: %s is no Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job or CronJob", ErrInvalidWorkload, ref)
	}
	return nil, fmt.Errorf("%w: %s", errs.ErrMissingObject, ref)
}

// warnOfOperator reports a workload whose owner may undo a change to it.
func (sim *Simulation) warnOfOperator(o state.Object) {
	if owner := state.ControllerOf(o); owner.Kind != "" && !owner.IsBuiltIn() {
		sim.report(verdict.Finding{
			Code: verdict.Operator, Object: state.RefOf(o).String(), Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("it belongs to the %s %s, whose operator may undo the change", owner.Kind, owner.Name),
		})
	}
}

// workloadChanged marks the budgets that go by the workload's scale.
func (sim *Simulation) workloadChanged(ref state.Ref) {
	for p := range controllers.EachPod(sim.state, ref) {
		for _, key := range budgets.Covering(sim.state, p) {
			sim.staleBudgets[key] = true
		}
	}
}

// checkSize refuses a change whose workloads ask for more pods than a cluster can have.
func (sim *Simulation) checkSize() error {
	total := 0
	for _, w := range sim.touched {
		if total += max(0, controllers.Replicas(sim.state, w.ref)-w.activeAtStart); total > MaxPods {
			return fmt.Errorf("%w: with %s, the change asks for more than %d pods", ErrInvalidWorkload, w.ref, MaxPods)
		}
	}
	return nil
}

// CheckPods refuses a list with nil in it, or with two pods of one name.
func CheckPods(pods []*v1.Pod) error {
	seen := make(map[types.NamespacedName]bool, len(pods))
	for _, p := range pods {
		switch {
		case p == nil:
			return fmt.Errorf("%w: nil", errs.ErrInvalidPod)
		case seen[object.Key(p)]:
			return fmt.Errorf("%w: two are named %s", errs.ErrInvalidPod, object.Key(p))
		}
		seen[object.Key(p)] = true
	}
	return nil
}

// Schedule makes the question one about these pods. Each takes the place of any pod of
// its name, and must come to run.
func (sim *Simulation) Schedule(pods []*v1.Pod) error {
	if err := CheckPods(pods); err != nil {
		return err
	}
	for _, given := range pods {
		if err := sim.ctx.Err(); err != nil {
			return err
		}
		w := sim.workloadOf(given, affected)
		held := sim.state.Pod(given.Namespace, given.Name)
		if held == nil {
			sim.createGiven(w, given)
			continue
		}
		sim.noteDeparture(held)
		waiting, _ := admission.Pod(sim.state, given) // One that is refused stays a manifest, and its decision says why.
		if held.Spec.NodeName != "" {
			sim.queue.noteMove(framework.Move{Pod: held, Left: true})
			w.readyAtStart = 0 // The caller takes it off its node, so it is not the change that costs this workload a pod.
		}
		sim.setPod(held, state.BoundTo(waiting, ""))
		p := sim.track(waiting, w)
		w.require(p)
		sim.ask(p)
		if given.Spec.NodeName == "" {
			sim.enqueue(p)
		} else if p.trouble = whyKubeletRejects(sim.state, waiting, true); p.trouble != nil {
			sim.noteTried(p)
		} else {
			sim.setPod(sim.current(p), waiting)
			sim.bypassScheduler(p, waiting)
		}
	}
	return nil
}

// createGiven creates a pod of the caller's. It holds back one whose StatefulSet would.
func (sim *Simulation) createGiven(w *workload, given *v1.Pod) {
	if w.holdsPods || controllers.Predecessor(sim.state, given) != nil {
		if !w.running { // A controller that plays creates the pod itself.
			sim.held = append(sim.held, sim.notCreated(w, given, nil))
			w.holdsPods = true
		}
		return
	}
	sim.createRequired(w, given, sim.checkForGiven(), nil)
}

// checkForGiven is strict about the pods of a backlog, which come from whole templates.
func (sim *Simulation) checkForGiven() check {
	if sim.Mode == Resumed {
		return strictly
	}
	return leniently
}

// createRequired creates a pod that must run. held is its record, if it has had to wait.
func (sim *Simulation) createRequired(w *workload, given *v1.Pod, c check, held *pod) {
	if !object.IsManifest(given) {
		c = leniently // It has been admitted before.
	}
	p, refusal := sim.createPod(w, given, c)
	switch {
	case refusal == nil:
		w.require(p)
		if held != nil {
			held.gone, p.arrival = true, held.arrival
		}
	case held != nil:
		held.trouble = refusal
	case !w.running || w.ref.Kind == state.KindPod:
		sim.notCreated(w, given, refusal)
	}
}

// notCreated records a pod that must run, and does not exist.
func (sim *Simulation) notCreated(w *workload, given *v1.Pod, why *verdict.Finding) *pod {
	p := &pod{key: object.Key(given), workload: w, given: given, asked: true, tried: true, trouble: why, arrival: sim.queue.arrivals}
	sim.queue.arrivals++
	sim.queue.tried = append(sim.queue.tried, p)
	w.require(p)
	return p
}

// releaseHeld creates the next held pod of each StatefulSet, once those before it are available.
func (sim *Simulation) releaseHeld() {
	seen := map[*workload]bool{}
	sim.held = slices.DeleteFunc(sim.held, func(p *pod) bool {
		first := !seen[p.workload]
		seen[p.workload] = true
		if !first || p.trouble != nil || controllers.Predecessor(sim.state, p.given) != nil {
			return false
		}
		sim.createRequired(p.workload, p.given, sim.checkForGiven(), p)
		return p.gone
	})
}
