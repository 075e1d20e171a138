package framework

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Decision holds the verdicts and scores of one cycle. Reasons and their words are
// worked out only when asked for.
type Decision struct {
	*Cycle
	// asked is the pod as it was given.
	asked         *v1.Pod
	unforeseeable []*v1.PersistentVolumeClaim
	chain         chain

	candidates, feasible nodeset.Rows
	// unknown counts the candidates that the state lacks.
	unknown         int
	heldForNominees bool
	// best is the row with the highest total, and columns returns every plugin's scores.
	// Both are set only if the pod fits.
	best    int32
	columns func() []column
	// failed is the error of a filter that ended the attempt, or nil.
	failed *result
	// undecided are the rows that a filter refused because it could not judge them.
	undecided []int32
}

// Fits reports whether any node passes every filter.
func (d *Decision) Fits() bool { return d.feasible.Len() > 0 }

// Feasible returns the names of the nodes that pass every filter, sorted.
func (d *Decision) Feasible() []string { return d.nodes().Names(d.feasible) }

// Candidates counts the nodes that were judged.
func (d *Decision) Candidates() int { return d.candidates.Len() }

// IsCandidate reports whether the node was judged.
func (d *Decision) IsCandidate(node string) bool { return d.candidates.Has(d.nodes().Row(node)) }

// Totals returns the weighted sum of the plugins' scores for each feasible node.
func (d *Decision) Totals() map[string]int64 {
	if !d.Fits() {
		return map[string]int64{}
	}
	totals, columns := make(map[string]int64, d.feasible.Len()), d.columns()
	for row := range d.feasible.All() {
		totals[d.nodes().Name(row)] = total(columns, row)
	}
	return totals
}

// Best returns the pod's nominated node if it fits there, or else the node with the
// highest total, and of several the one that wins the tie.
func (d *Decision) Best() (node string, ok bool) {
	if name := d.Pod.Status.NominatedNodeName; name != "" && d.feasible.Has(d.nodes().Row(name)) {
		return name, true
	}
	if !d.Fits() {
		return "", false
	}
	return d.nodes().Name(d.best), true
}

// Bind returns the pod as it is on a feasible node, and the other objects that change
// when it takes that node.
func (d *Decision) Bind(pod *v1.Pod, node string) (bound *v1.Pod, reserved []state.Object, err error) {
	bound = new(*pod)
	for i := range d.chain.results {
		r := &d.chain.results[i]
		if r.Reserve == nil {
			continue
		}
		changed, err := r.Reserve(node)
		if err != nil {
			return nil, nil, fmt.Errorf("policy %s: %w", r.policy.Name, err)
		}
		for _, o := range changed {
			// A policy may record in the pod itself what it has reserved.
			if own, isPod := o.(*v1.Pod); isPod && object.Key(own) == object.Key(pod) {
				bound.Labels, bound.Annotations = merge.Maps(bound.Labels, own.Labels), merge.Maps(bound.Annotations, own.Annotations)
				bound.Status = own.Status
			} else {
				reserved = append(reserved, o)
			}
		}
	}
	// The API server adds the node's zone and region when it binds a pod.
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelTopologyRegion} {
		if value, ok := d.State.Node(node).Labels[key]; ok {
			bound.Labels = merge.Maps(bound.Labels, map[string]string{key: value})
		}
	}
	bound.Spec.NodeName, bound.Status.NominatedNodeName = node, ""
	return bound, reserved, nil
}

// NoNode is the effect on a verdict if the pod fits nowhere.
func (d *Decision) NoNode() verdict.Effect {
	if d.Undecided() {
		return verdict.EffectUnknown
	}
	return verdict.EffectNo
}

// Findings lists, without repeats, what a real cluster would consider for this pod and the
// decision did not. They name no object.
func (d *Decision) Findings() []verdict.Finding {
	var found []verdict.Finding
	if object.IsManifest(d.asked) {
		found = admission.Findings(d.State, d.asked)
	}
	for _, claim := range d.unforeseeable {
		found = append(found, volumes.UnforeseeableFinding(d.State, claim, d.feasible))
	}
	found = append(found, d.profile.Findings(d.Cycle)...)
	for i := range d.chain.results {
		if r := &d.chain.results[i]; r.Findings != nil {
			found = append(found, r.Findings()...)
		}
	}
	if d.Undecided() {
		found = append(found, d.undecidedFinding())
	}
	var distinct []verdict.Finding
	for _, f := range found {
		if !slices.Contains(distinct, f) {
			distinct = append(distinct, f)
		}
	}
	return distinct
}
