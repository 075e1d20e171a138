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
	columns         []column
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
	totals := make(map[string]int64, d.feasible.Len())
	for row := range d.feasible.All() {
		totals[d.nodes().Name(row)] = d.total(row)
	}
	return totals
}

func (d *Decision) total(row int32) (total int64) {
	for i := range d.columns {
		total += d.columns[i].weight * int64(d.columns[i].scores[row])
	}
	return total
}

// Best returns the pod's nominated node if it fits there, or else the node with the
// highest total, and of several the first by name.
func (d *Decision) Best() (node string, ok bool) {
	nodes := d.nodes()
	if name := d.Pod.Status.NominatedNodeName; name != "" && d.feasible.Has(nodes.Row(name)) {
		return name, true
	}
	if !d.Fits() {
		return "", false
	}
	tied := d.highest()
	for row := range nodes.ByName() {
		if tied.Has(row) {
			return nodes.Name(row), true
		}
	}
	return "", false
}

// highest returns the feasible rows with the highest total.
func (d *Decision) highest() nodeset.Rows {
	// Summing a column at a time, over a block of rows, is much quicker than row by row.
	const block = 512
	var totals [block]int64
	tied, highest, size := d.nodes().NoRows(), int64(-1), d.nodes().Size()
	for first := 0; first < size; first += block {
		sums := totals[:min(block, size-first)]
		d.sumColumns(sums, first)
		for i, total := range sums {
			if row := int32(first + i); total >= highest && d.feasible.Has(row) {
				if total > highest {
					clear(tied)
				}
				tied.Add(row)
				highest = total
			}
		}
	}
	return tied
}

// sumColumns writes the totals of the rows from the first on.
func (d *Decision) sumColumns(totals []int64, first int) {
	clear(totals)
	for _, c := range d.columns {
		for i, score := range c.scores[first:][:len(totals)] {
			totals[i] += c.weight * int64(score)
		}
	}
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

// NoNode is what it does to a verdict that the pod fits nowhere.
func (d *Decision) NoNode() verdict.Effect {
	if d.Undecided() {
		return verdict.EffectUnknown
	}
	return verdict.EffectNo
}

// Findings says, each thing once, what a real cluster would weigh for this pod and the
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
