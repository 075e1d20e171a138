package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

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

// Schedule makes the question one about these pods. Each replaces any pod of the same name, and must run.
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
		waiting, _ := admission.Pod(sim.state, given) // A pod that admission refuses stays a manifest, and its decision says why.
		if held.Spec.NodeName != "" {
			sim.queue.noteMove(framework.Move{Pod: held, Left: true})
			w.readyAtStart = 0 // The caller took the pod off its node, so the loss does not count against the change.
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

// createGiven creates a pod that the caller gave, unless its StatefulSet would wait for an earlier pod first.
func (sim *Simulation) createGiven(w *workload, given *v1.Pod) {
	if w.hasUnborn || controllers.Predecessor(sim.state, given) != nil {
		if !w.running { // A controller that is simulated creates the pod itself.
			sim.unborn = append(sim.unborn, sim.notCreated(w, given, nil))
			w.hasUnborn = true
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

// createUnborn creates the next held-back pod of each StatefulSet, once those before it are available.
func (sim *Simulation) createUnborn() {
	seen := map[*workload]bool{}
	sim.unborn = slices.DeleteFunc(sim.unborn, func(p *pod) bool {
		first := !seen[p.workload]
		seen[p.workload] = true
		if !first || p.trouble != nil || controllers.Predecessor(sim.state, p.given) != nil {
			return false
		}
		sim.createRequired(p.workload, p.given, sim.checkForGiven(), p)
		return p.gone
	})
}
