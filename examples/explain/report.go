package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
)

// A report is the answer to where one pod fits, in the form of the command's JSON.
type report struct {
	Summary    string           `json:"summary"`
	NotChecked []string         `json:"notChecked"`
	Totals     map[string]int64 `json:"totals"`
	Best       []string         `json:"best"`
	// Devices has what would be newly allocated on each node that fits.
	Devices    map[string][]string      `json:"devices,omitempty"`
	Policies   map[string]*policyReport `json:"policies"`
	Preemption *cluster.Preemption      `json:"preemption,omitempty"`

	// explanations has one for each candidate, by name.
	explanations []cluster.Explanation
	// rejection is why no node at all can take the pod, or "".
	rejection string
}

type policyReport struct {
	Error string                `json:"error"`
	Nodes map[string]nodeReport `json:"nodes"`
}

type nodeReport struct {
	Fits        bool         `json:"fits"`
	Reason      string       `json:"reason"`
	Score       int64        `json:"score"`
	Explanation fmt.Stringer `json:"explanation,omitempty"`
}

// newReport also looks for victims, if the pod fits nowhere.
func (in *input) newReport(ctx context.Context, pod *v1.Pod, decision *cluster.Decision, progress *progress) (*report, error) {
	r := in.describe(decision)
	if len(r.Best) > 0 || r.rejection != "" {
		return r, nil
	}
	options := in.options
	options.Progress = func(done, total int) { progress.count("nodes searched for victims", done, total) }
	var err error
	if r.Preemption, err = in.snapshot.Preempt(ctx, pod, options); err != nil {
		return nil, err
	}
	for i := range r.Preemption.Findings {
		r.Preemption.Findings[i].Object = "" // Replicas share this report.
	}
	return r, nil
}

func (in *input) describe(decision *cluster.Decision) *report {
	candidates := in.options.Nodes
	if candidates == nil {
		candidates = namesOf(in.snapshot.Nodes())
	}
	r := &report{
		Summary: decision.Summary(), NotChecked: append([]string{}, decision.NotChecked()...), Totals: decision.Totals(),
		Best: []string{}, Policies: map[string]*policyReport{},
		explanations: decision.Explain(slices.Compact(slices.Sorted(slices.Values(candidates)))),
	}
	var highest int64
	for _, total := range r.Totals {
		highest = max(highest, total)
	}
	for _, x := range r.explanations {
		if x.Fits && x.Total == highest {
			r.Best = append(r.Best, x.Node)
		}
	}
	r.listDevices()
	r.listPolicies(in.running)
	return r
}

func (r *report) listDevices() {
	r.Devices = map[string][]string{}
	for _, x := range r.explanations {
		for _, v := range x.Verdicts {
			if details, ok := v.Details.(*devicefit.Explanation); ok && x.Fits {
				for _, a := range details.Devices {
					r.Devices[x.Node] = append(r.Devices[x.Node], a.Device)
				}
				slices.Sort(r.Devices[x.Node])
			}
		}
	}
}

// listPolicies turns the verdicts by node into verdicts by policy.
func (r *report) listPolicies(running []string) {
	listed := func(name string) *policyReport {
		if r.Policies[name] == nil {
			r.Policies[name] = &policyReport{Nodes: make(map[string]nodeReport, len(r.explanations))}
		}
		return r.Policies[name]
	}
	for _, x := range r.explanations {
		for _, v := range x.Verdicts {
			p := listed(policyName(v.Policy))
			p.Error, r.rejection = v.Error, cmp.Or(r.rejection, v.Error)
			p.Nodes[x.Node] = nodeReport{len(v.Messages) == 0, cmp.Or(v.Error, strings.Join(v.Messages, ", ")), v.Score, v.Details}
		}
		if len(x.Verdicts) > 0 {
			continue
		}
		for _, name := range running { // The node is not in the input.
			listed(name).Nodes[x.Node] = nodeReport{Reason: x.Refusal.Messages[0]}
		}
	}
}
