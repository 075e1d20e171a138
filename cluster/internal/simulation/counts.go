package simulation

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// countPod records that a controller has gained a pod or, with the sign -1, lost one. The pod may be nil.
func (sim *Simulation) countPod(p *v1.Pod, sign int32) {
	if p == nil || sim.VerdictOnly || !podstate.Active(p) {
		return
	}
	owner := state.ControllerOf(p)
	counts := sim.gained[owner]
	if counts.Active += sign; state.Available(p) {
		counts.Ready += sign
	}
	sim.gained[owner] = counts
}

// writeStatuses updates the workloads' statuses from their pods. Otherwise the cluster at the end
// would look like a dump that lacks some pods.
func (sim *Simulation) writeStatuses() {
	totals := map[state.Ref]controllers.Counts{}
	add := func(ref state.Ref, c controllers.Counts) {
		totals[ref] = controllers.Counts{Active: totals[ref].Active + c.Active, Ready: totals[ref].Ready + c.Ready}
	}
	for ref, counts := range sim.gained {
		add(ref, counts)
		if o := controllers.Find(sim.state, ref); o != nil && controllers.TopOf(o) != ref {
			add(controllers.TopOf(o), counts)
		}
	}
	var written []state.Object
	for ref, counts := range totals {
		if o := controllers.Recounted(controllers.Find(sim.state, ref), counts); o != nil && counts != (controllers.Counts{}) {
			written = append(written, o)
		}
	}
	clear(sim.gained)
	sim.state = sim.state.Put(written...)
}
