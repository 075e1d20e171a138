package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A Decision says where one pod fits, and how well. It holds the verdicts and
// scores; the reasons and their words are worked out only when asked for.
type Decision struct {
	question *question
	chain    chain

	candidates, feasible nodeset.Rows
	// unknown counts the candidates that the snapshot lacks.
	unknown  int
	nominees map[int32][]*v1.Pod
	columns  []column
	// passedLocal is for the next replica.
	passedLocal []passed
}

// Best returns the node with the highest total, and of several the first by name.
// As in kube-scheduler, a pod goes to the node nominated for it if it fits there.
func (d *Decision) Best() (node string, ok bool) {
	if row := d.bestRow(); row != nodeset.None {
		return d.question.nodes.Name(row), true
	}
	return "", false
}

// Feasible returns the names of the nodes that pass every filter, sorted.
func (d *Decision) Feasible() []string { return d.question.nodes.Names(d.feasible) }

// Totals returns the weighted sum of the plugins' scores for each feasible node.
func (d *Decision) Totals() map[string]int64 {
	totals := make(map[string]int64, d.feasible.Len())
	for row := range d.feasible.All() {
		totals[d.question.nodes.Name(row)] = d.total(row)
	}
	return totals
}

// A Refusal is why a node cannot take the pod.
type Refusal struct {
	// Policy and Plugin are the first to refuse. They are empty for a node that is
	// not among the snapshot's candidates.
	Policy string `json:"policy"`
	Plugin string `json:"plugin"`
	// Messages are in kube-scheduler's words, such as "Insufficient cpu".
	Messages []string `json:"messages"`
	// Resolvable is set if preempting pods could help.
	Resolvable bool `json:"resolvable"`
}

const notACandidate = "node(s) were not among the candidates"

// Refusal returns why the node cannot take the pod, or nil if it can.
func (d *Decision) Refusal(node string) *Refusal {
	switch row := d.question.nodes.Row(node); {
	case row == nodeset.None:
		return &Refusal{Messages: []string{byrow.UnknownNode}}
	case !d.candidates.Has(row):
		return &Refusal{Messages: []string{notACandidate}}
	default:
		return d.refusal(row)
	}
}

func (d *Decision) refusal(row int32) *Refusal {
	if d.feasible.Has(row) {
		return nil
	}
	if p := d.rejecting(); p != nil {
		return p.rejection()
	}
	p, _ := d.chainFor(row)
	f := p.firstRefusing(row)
	if f == nil {
		return &Refusal{Messages: []string{"node(s) were refused by a policy that has since changed its answer"}}
	}
	messages, resolvable := f.Refusal(row)
	return &Refusal{Policy: p.parts[f.part].policy, Plugin: f.Plugin, Messages: messages, Resolvable: resolvable}
}

// Rejection returns the first policy that admits no node at all, and its error.
// That wraps an error of the policy's package, so [errors.Is] can tell a missing
// claim from an invalid pod. It is nil if the nodes were judged one by one.
func (d *Decision) Rejection() (policy string, cause error) {
	if p := d.rejecting(); p != nil {
		return p.policy, p.err
	}
	return "", nil
}

// chainFor returns the chain whose verdict on a row holds. kube-scheduler first
// tries a node with its nominees, and only if that passes without them.
func (d *Decision) chainFor(row int32) (p chain, withNominees bool) {
	if len(d.nominees[row]) > 0 {
		if p := d.withNominees(row); p.firstRefusing(row) != nil {
			return p, true
		}
	}
	return d.chain, false
}

// rejection puts the part's error in kube-scheduler's words.
func (p *part) rejection() *Refusal {
	if r, ok := errors.AsType[*byrow.Rejection](p.err); ok {
		return &Refusal{Policy: p.policy, Plugin: r.Plugin, Messages: []string{r.Message}}
	}
	only := plugins[slices.IndexFunc(plugins, func(plugin plugin) bool { return plugin.policy == p.policy })]
	return &Refusal{Policy: p.policy, Plugin: only.name, Messages: []string{p.err.Error()}}
}

// Summary counts each node under its first refusal, in the words of
// kube-scheduler's FailedScheduling event:
//
//	0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint(s).
func (d *Decision) Summary() string {
	candidates := d.candidates.Len() + d.unknown
	if candidates == 0 {
		return "no nodes available to schedule pods"
	}
	available := fmt.Sprintf("%d/%d nodes are available", d.feasible.Len(), candidates)
	if p := d.rejecting(); p != nil {
		return available + ": " + p.rejection().Messages[0] + "."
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
