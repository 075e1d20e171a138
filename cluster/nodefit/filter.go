package nodefit

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Reason is the filter's verdict on a node. Its text holds no names or numbers, so
// that refusals with the same cause can be counted together.
type Reason string

// The verdicts, in the order of the checks. Most are in kube-scheduler's words. Where
// its message names a plugin or a resource, [Explanation.Messages] has that message.
const (
	ReasonFits        Reason = ""
	ReasonUnknownNode Reason = "node(s) were not in the snapshot"
	// ReasonNotNamed: the pod names other nodes, in spec.nodeName or in every term
	// of its node affinity, as a DaemonSet's pod does.
	ReasonNotNamed      Reason = "node(s) didn't match the requested node name"
	ReasonCordoned      Reason = "node(s) were unschedulable"
	ReasonTaint         Reason = "node(s) had untolerated taint(s)"
	ReasonAddedAffinity Reason = "node(s) didn't match scheduler-enforced node affinity"
	ReasonAffinity      Reason = "node(s) didn't match Pod's node affinity/selector"
	ReasonPorts         Reason = "node(s) didn't have free ports for the requested pod ports"
	// ReasonInsufficient: other pods take too much of some resource.
	ReasonInsufficient Reason = "node(s) had insufficient free resources"
	// ReasonTooSmall: some request exceeds all that the node has.
	ReasonTooSmall Reason = "node(s) were too small even when empty"
	// ReasonFeatures: the node does not declare a feature that the pod needs.
	ReasonFeatures Reason = "node(s) didn't match Pod's required features"
)

// Fits reports whether the node passes.
func (r Reason) Fits() bool { return r == ReasonFits }

// Resolvable reports whether preempting pods could make the node fit.
//
// That is so for [ReasonPorts] and [ReasonInsufficient].
func (r Reason) Resolvable() bool { return r == ReasonPorts || r == ReasonInsufficient }

// String returns the reason's fixed text, which is empty for a node that fits.
func (r Reason) String() string { return string(r) }

// Filter judges one node; the first check to fail gives the reason. It does not
// allocate.
func (e *Evaluation) Filter(node string) Reason {
	row := e.nodes.Row(node)
	if row == nodeset.None {
		return ReasonUnknownNode
	}
	return e.filterRow(row)
}

// Feasible returns the names of the nodes that pass, sorted.
func (e *Evaluation) Feasible() []string {
	rows := e.nodes.All()
	for _, f := range e.filters() {
		f.Keep(rows)
	}
	return e.nodes.Names(rows)
}

func (e *Evaluation) filterRow(row int32) Reason {
	for i := range e.checks {
		if reason := e.checks[i].filter(e, row); !reason.Fits() {
			return reason
		}
	}
	return ReasonFits
}

// A check is one plugin's filter.
type check struct {
	plugin string
	filter func(e *Evaluation, row int32) Reason
	// sweep, unless nil, removes the rows that filter refuses.
	sweep func(e *Evaluation, rows nodeset.Rows)
	early bool // see byrow.Filter
}

// listChecks leaves out the checks that can refuse no node for this pod.
func (n *needs) listChecks() {
	add := func(plugin string, applies bool, filter func(*Evaluation, int32) Reason, sweep func(*Evaluation, nodeset.Rows)) {
		if applies && n.options.filters(plugin) {
			n.checks = append(n.checks, check{plugin: plugin, filter: filter, sweep: sweep})
		}
	}
	if n.named != nil {
		n.checks = append(n.checks, check{n.namedBy[0], (*Evaluation).filterNamed, (*Evaluation).sweepNamed, true})
	}
	add(byrow.NodeName, n.pod.Spec.NodeName != "", (*Evaluation).filterName, nil)
	add(byrow.NodeUnschedulable, n.taints.Any(isCordoned), (*Evaluation).filterCordon, (*Evaluation).sweepCordon)
	add(byrow.TaintToleration, n.taints.Any(isBlocked), (*Evaluation).filterTaints, (*Evaluation).sweepTaints)
	add(byrow.NodeAffinity, n.required.rows != nil || n.added.rows != nil, (*Evaluation).filterAffinity, (*Evaluation).sweepAffinity)
	add(byrow.NodePorts, len(n.ports) > 0, (*Evaluation).filterPorts, nil)
	add(byrow.NodeResourcesFit, true, (*Evaluation).filterResources, (*Evaluation).sweepResources)
	add(byrow.DeclaredFeatures, len(n.features) > 0, (*Evaluation).filterFeatures, nil)
}

func refuseIf(refused bool, reason Reason) Reason {
	if refused {
		return reason
	}
	return ReasonFits
}

func (e *Evaluation) filterNamed(row int32) Reason {
	return refuseIf(!e.named.Has(row), ReasonNotNamed)
}

func (e *Evaluation) sweepNamed(rows nodeset.Rows) { rows.Intersect(e.named) }

func (e *Evaluation) filterName(row int32) Reason {
	return refuseIf(e.nodes.Name(row) != e.pod.Spec.NodeName, ReasonNotNamed)
}

func (e *Evaluation) filterCordon(row int32) Reason {
	return refuseIf(e.taints.At(row).cordoned, ReasonCordoned)
}

func (e *Evaluation) sweepCordon(rows nodeset.Rows) { e.taints.Remove(rows, isCordoned) }

func (e *Evaluation) filterTaints(row int32) Reason {
	return refuseIf(e.taints.At(row).blocked, ReasonTaint)
}

func (e *Evaluation) sweepTaints(rows nodeset.Rows) { e.taints.Remove(rows, isBlocked) }

func (e *Evaluation) filterAffinity(row int32) Reason {
	if e.added.excludes(row) {
		return ReasonAddedAffinity
	}
	return refuseIf(e.required.excludes(row), ReasonAffinity)
}

func (e *Evaluation) sweepAffinity(rows nodeset.Rows) {
	e.added.narrow(rows)
	e.required.narrow(rows)
}

func (e *Evaluation) filterPorts(row int32) Reason {
	return refuseIf(e.portConflicts.At(row) > 0, ReasonPorts)
}

func (e *Evaluation) filterResources(row int32) Reason {
	reason := ReasonFits
	for i := range e.requests {
		r := &e.requests[i]
		u := e.usages[r.resource].At(row)
		if r.amount <= u.Free() || e.supplyUnknown(r, row) {
			continue
		}
		// kube-scheduler takes "Too many pods" as resolvable, even where the limit is 0.
		if r.amount > u.Allocatable && e.resources[r.resource] != v1.ResourcePods {
			return ReasonTooSmall
		}
		reason = ReasonInsufficient
	}
	return reason
}

// supplyUnknown reports whether the snapshot cannot tell what the node has of a resource.
func (e *Evaluation) supplyUnknown(r *request, row int32) bool {
	onlyFromDevices := r.backedByDevices && e.usages[r.resource].At(row).Allocatable == 0
	return onlyFromDevices || e.index.Usage.Unsized(row)
}

// shortOf returns the requests that the node has no room for.
func (e *Evaluation) shortOf(row int32) []*request {
	var short []*request
	for i := range e.requests {
		r := &e.requests[i]
		if u := e.usages[r.resource].At(row); r.amount > u.Free() && !e.supplyUnknown(r, row) {
			short = append(short, r)
		}
	}
	return short
}

// lacking returns by how much each request exceeds the node's room.
func (e *Evaluation) lacking(row int32) map[v1.ResourceName]int64 {
	lacking := map[v1.ResourceName]int64{}
	for _, r := range e.shortOf(row) {
		u := e.usages[r.resource].At(row)
		lacking[e.resources[r.resource]] = r.amount - u.Free()
	}
	return lacking
}

// messages returns kube-scheduler's words for a verdict.
func (e *Evaluation) messages(reason Reason, row int32) []string {
	switch {
	case reason.Fits():
		return nil
	case reason == ReasonNotNamed && e.named != nil && !e.named.Has(row):
		return []string{fmt.Sprint("node(s) didn't satisfy plugin(s) ", e.namedBy)}
	case reason != ReasonInsufficient && reason != ReasonTooSmall:
		return []string{string(reason)}
	}
	var messages []string
	for _, r := range e.shortOf(row) {
		if name := e.resources[r.resource]; name == v1.ResourcePods {
			messages = append(messages, "Too many pods")
		} else {
			messages = append(messages, "Insufficient "+string(name))
		}
	}
	return messages
}
