package framework

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Refusal is why a node cannot take the pod.
type Refusal struct {
	Policy     string
	Plugin     string
	Messages   []string
	Resolvable bool
}

// Refusal returns why the node cannot take the pod, or nil if it can.
func (d *Decision) Refusal(node string) *Refusal {
	switch row := d.nodes().Row(node); {
	case row == nodeset.None:
		return &Refusal{Messages: []string{byrow.UnknownNode}}
	case !d.candidates.Has(row):
		return &Refusal{Messages: []string{"node(s) were not among the candidates"}}
	default:
		return d.refusal(row)
	}
}

func (d *Decision) refusal(row int32) *Refusal {
	if d.feasible.Has(row) {
		return nil
	}
	if r := d.rejecting(); r != nil {
		return r.rejection()
	}
	return d.firstRefusal(row)
}

// firstRefusal runs the filters again on a row that did not pass.
func (d *Decision) firstRefusal(row int32) *Refusal {
	deciding, _ := d.chainFor(row)
	f := deciding.firstRefusing(row)
	if f == nil {
		return &Refusal{Messages: []string{"node(s) were refused by a policy that has since changed its answer"}}
	}
	messages, resolvable := f.Refusal(row)
	return &Refusal{Policy: deciding.results[f.result].policy.Name, Plugin: f.Plugin, Messages: messages, Resolvable: resolvable}
}

// Rejection returns the first policy that admits no node at all, and its error.
func (d *Decision) Rejection() (policy string, cause error) {
	if r := d.rejecting(); r != nil {
		return r.policy.Name, r.err
	}
	return "", nil
}

// rejecting returns the first result to say that no node can take the pod, or nil.
func (d *Decision) rejecting() (first *result) {
	if d.failed != nil {
		return d.failed
	}
	rank := func(r *result) int { return slices.Index(d.profile.PreFilters, r.rejection().Plugin) }
	for i := range d.chain.results {
		if r := &d.chain.results[i]; r.err != nil && (first == nil || rank(r) < rank(first)) {
			first = r
		}
	}
	return first
}

// rejection puts the result's error in kube-scheduler's words.
func (r *result) rejection() *Refusal {
	if rejection, ok := errors.AsType[*byrow.Rejection](r.err); ok {
		return &Refusal{Policy: r.policy.Name, Plugin: rejection.Plugin, Messages: []string{rejection.Message}}
	}
	return &Refusal{Policy: r.policy.Name, Plugin: r.policy.Plugins[0].Name, Messages: []string{r.err.Error()}}
}

// Summary counts each node under its first refusal, in the words of kube-scheduler's
// FailedScheduling event.
func (d *Decision) Summary() string {
	candidates := d.candidates.Len() + d.unknown
	if candidates == 0 {
		return "no nodes available to schedule pods"
	}
	if d.failed != nil {
		return d.failed.err.Error()
	}
	available := fmt.Sprintf("%d/%d nodes are available", d.feasible.Len(), candidates)
	if r := d.rejecting(); r != nil {
		return available + ": " + r.rejection().Messages[0] + "."
	}
	counts := map[string]int{}
	if d.unknown > 0 {
		counts[byrow.UnknownNode] = d.unknown
	}
	for row := range d.candidates.All() {
		if r := d.refusal(row); r != nil {
			for _, message := range r.Messages {
				counts[message]++
			}
		}
	}
	if len(counts) == 0 {
		return available + "."
	}
	var reasons []string
	for message, count := range counts {
		reasons = append(reasons, fmt.Sprintf("%d %s", count, message))
	}
	slices.Sort(reasons)
	return available + ": " + strings.Join(reasons, ", ") + "."
}
