package framework

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// A Move is a pod that has come to its node, has begun to terminate, or has left.
type Move struct {
	Pod  *v1.Pod
	Left bool
}

// MayBeHelpedBy reports whether a pod that found no node could find one after a move. Like
// kube-scheduler's queueing hints, it says yes when in doubt.
func (d *Decision) MayBeHelpedBy(m Move) bool {
	if d.heldForNominees || d.rejecting() != nil {
		return true
	}
	for _, f := range d.chain.filters {
		if !f.refusedSome || f.Local {
			continue
		}
		if helps := d.chain.results[f.result].MayBeHelpedBy; helps == nil || helps(m) {
			return true
		}
	}
	// A local filter's refusal is lifted only by room on that very node.
	row := d.nodes().Row(m.Pod.Spec.NodeName)
	if !m.Left || !d.candidates.Has(row) {
		return false
	}
	refusal := d.refusal(row)
	return refusal == nil || refusal.Resolvable
}

// RefusesOnlyLocally reports whether each node was refused for something on that node alone.
func (d *Decision) RefusesOnlyLocally() bool {
	return !d.heldForNominees && d.rejecting() == nil && !slices.ContainsFunc(d.chain.filters, func(f filter) bool { return f.refusedSome && !f.Local })
}

// Preempts reports whether the pod's scheduler takes victims for a pod that fits nowhere.
func (d *Decision) Preempts() bool { return d.profile.Preempts }
