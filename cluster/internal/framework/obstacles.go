package framework

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Obstacles are what keeps a pod from one node, as far as removing pods could change that.
type Obstacles struct {
	// Lacking is how much more of each resource the node needs.
	Lacking map[v1.ResourceName]int64
	// OnlyResources is set if any victims that free these amounts make room.
	OnlyResources bool
	// NeedsSome is set if the pod needs one of the candidates to stay, as for its
	// affinity. More victims can then fit worse than fewer.
	NeedsSome bool

	decision *Decision
	row      int32
	chain    chain
}

// Obstacles returns those of a candidate node, on which these pods could be removed.
func (d *Decision) Obstacles(node string, candidates []*v1.Pod) *Obstacles {
	row := d.nodes().Row(node)
	o := &Obstacles{OnlyResources: true, decision: d, row: row}
	views := []chain{d.chain}
	if with, ok := d.withNominees(row); ok {
		views = append(views, with)
	}
	// Only the policies whose verdict could depend on the victims are asked again.
	matters, mayNeed := make([]bool, len(d.chain.results)), false
	for _, view := range views {
		for _, f := range view.filters {
			r := &view.results[f.result]
			needs := r.MayNeed != nil && r.MayNeed(candidates)
			if needs || !f.Passes(row) {
				matters[f.result], mayNeed, o.OnlyResources = true, mayNeed || needs, o.OnlyResources && f.Lacking != nil
			}
			if f.Lacking != nil {
				o.Lacking = f.Lacking(row) // The node lacks most when its nominees are counted, and that chain comes last.
			}
		}
	}
	var results []result
	for i, r := range d.chain.results {
		if matters[i] {
			results = append(results, r)
		}
	}
	o.chain = d.newChain(results)
	o.NeedsSome = mayNeed && o.breaksWithout(candidates)
	return o
}

// breaksWithout reports whether a policy that may need some of the pods refuses the
// node once all of them have gone.
func (o *Obstacles) breaksWithout(pods []*v1.Pod) bool {
	moved := o.decision.after(o.chain, o.row, nil, pods)
	return slices.ContainsFunc(moved.filters, func(f filter) bool {
		mayNeed := o.chain.results[f.result].MayNeed
		return mayNeed != nil && mayNeed(pods) && !f.Passes(o.row)
	})
}

// FitsWithout reports whether the node passes, with its nominees and without them,
// once the victims have gone.
func (o *Obstacles) FitsWithout(victims []*v1.Pod) bool {
	passes := func(arriving []*v1.Pod) bool {
		moved := o.decision.after(o.chain, o.row, arriving, victims)
		return moved.firstRefusing(o.row) == nil
	}
	nominees := o.decision.nominees(o.row)
	return passes(nil) && (len(nominees) == 0 || passes(nominees))
}
