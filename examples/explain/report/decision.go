package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
)

// A Decision is the answer to where one pod fits, in the form of the command's JSON.
type Decision struct {
	Summary    string           `json:"summary"`
	NotChecked []string         `json:"notChecked"`
	Totals     map[string]int64 `json:"totals"`
	Best       []string         `json:"best"`
	// Devices has what would be newly allocated on each node that fits.
	Devices    map[string][]string      `json:"devices,omitempty"`
	Policies   map[string]*policyReport `json:"policies"`
	Cause      *cluster.Cause           `json:"cause,omitempty"`
	Preemption *cluster.Preemption      `json:"preemption,omitempty"`
	// Reported is the scheduler's own message, if it should agree with Summary.
	Reported string `json:"-"`

	// explanations has one for each candidate, by name.
	explanations []cluster.Explanation
	decision     *cluster.Decision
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

// NewDecision explains the candidates. The policies that run are named as the command names them.
func NewDecision(decision *cluster.Decision, candidates, running []string) *Decision {
	r := &Decision{
		Cause: decision.Cause(), decision: decision,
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
	r.listPolicies(running)
	return r
}

func (r *Decision) listDevices() {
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
func (r *Decision) listPolicies(running []string) {
	listed := func(name string) *policyReport {
		if r.Policies[name] == nil {
			r.Policies[name] = &policyReport{Nodes: make(map[string]nodeReport, len(r.explanations))}
		}
		return r.Policies[name]
	}
	for _, x := range r.explanations {
		for _, v := range x.Verdicts {
			p := listed(PolicyName(v.Policy))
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
