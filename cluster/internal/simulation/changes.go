package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/errs"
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
	if top := controllers.TopOf(o); top != ref && top.Kind == state.KindDeployment {
		return fmt.Errorf("%w: %s would undo that at once; scale it instead of %s", ErrInvalidWorkload, top, ref)
	}
	sim.name(controllers.TopOf(o))
	sim.warnOfOwner(o)
	sim.state = sim.state.Put(controllers.Scaled(controllers.Find(sim.state, ref), replicas))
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
	sim.warnOfOwner(o)
	sim.deleteWorkload(o)
	return nil
}

func (sim *Simulation) deleteWorkload(o state.Object) {
	w := sim.workload(controllers.TopOf(o), affected)
	sim.runController(w)
	w.deleted = w.ref == state.RefOf(o)
	// Pods are deleted first, while their owners still exist and can be looked up.
	for _, dependent := range slices.Backward(controllers.Dependents(sim.state, o)) {
		sim.delete(dependent)
	}
	sim.delete(o)
}

// Vanish takes pods away at once, without waking their controllers.
func (sim *Simulation) Vanish(pods []*v1.Pod) {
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

// warnOfOwner reports a workload whose owner may undo a change to it.
func (sim *Simulation) warnOfOwner(o state.Object) {
	if owner := state.ControllerOf(o); owner.Kind != "" && !owner.IsBuiltIn() {
		sim.report(verdict.Finding{
			Code: verdict.Operator, Object: state.RefOf(o).String(), Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("it belongs to the %s %s, whose operator may undo the change", owner.Kind, owner.Name),
		})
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
