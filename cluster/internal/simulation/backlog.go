package simulation

import (
	"cmp"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Unfinished is what a Backlog leaves for a later simulation to play.
type Unfinished struct {
	// Rollouts are the workloads whose controllers have more to do than create the pods of the backlog.
	Rollouts []Rollout
	Findings []verdict.Finding
}

// A Rollout is a workload whose pods are not all on its template.
type Rollout struct {
	Ref             state.Ref
	TemplateChanged bool
}

// RunBacklog plays the controllers alone. It returns the pods that then need a node, and
// a state that has all else that they made, but not the new pods.
func (sim *Simulation) RunBacklog() (pods []*v1.Pod, s *state.State, rest *Unfinished, err error) {
	if err := cmp.Or(sim.checkSize(), sim.settle()); err != nil {
		return nil, nil, nil, err
	}
	var created state.Objects
	for _, p := range sim.queue.incoming {
		if p.asked && !p.gone {
			pods = append(pods, sim.current(p))
			if p.created {
				created.Pods = append(created.Pods, sim.current(p))
			}
		}
	}
	rest = &Unfinished{Findings: sim.findings}
	for _, w := range sim.touched {
		if w.role != named {
			continue
		}
		status, _ := sim.manager.Status(sim.state, w.ref)
		rolling := w.templateChanged || status.Ready > status.Updated || w.refusal != nil || status.Waiting != nil && podstate.Terminating(status.Waiting)
		for _, o := range sim.manager.Unborn(sim.state, w.ref) {
			if p, isPod := o.(*v1.Pod); isPod {
				p, _ = sim.admitPod(p, strictly)
				pods = append(pods, p)
			} else if sim.createFor(w, o) != nil {
				rolling = true // The controller will get that refusal when it creates the pod.
				break
			}
		}
		if rolling {
			rest.Rollouts = append(rest.Rollouts, Rollout{w.ref, w.templateChanged})
		}
	}
	for _, p := range created.Pods {
		sim.setPod(p, nil)
	}
	sim.recountBudgets()
	sim.writeStatuses()
	return pods, sim.state, rest, nil
}

// Resume continues the rollouts that a backlog left unfinished.
func (sim *Simulation) Resume(rest *Unfinished) {
	for _, f := range rest.Findings {
		sim.report(f)
	}
	for _, r := range rest.Rollouts {
		if controllers.Find(sim.state, r.Ref) != nil {
			sim.name(r.Ref).templateChanged = r.TemplateChanged
		}
	}
}
