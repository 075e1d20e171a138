package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A placement is the answer to where one pod fits.
type placement struct {
	Pod        string              `json:"pod"`
	Summary    string              `json:"summary"`
	NotChecked []string            `json:"notChecked"`
	Policies   map[string]*verdict `json:"policies"`
	Preemption *preemption         `json:"preemption,omitempty"`

	candidates []string
	verdicts   []*verdict // in the order in which they filter
}

// A verdict is one policy's part of a placement.
type verdict struct {
	Error string         `json:"error"`
	Nodes map[string]row `json:"nodes"`

	policy     policy
	evaluation evaluation
}

// MarshalJSON gives the fields that the command's contract names.
func (r row) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Fits        bool         `json:"fits"`
		Reason      string       `json:"reason"`
		Score       int64        `json:"score"`
		Explanation fmt.Stringer `json:"explanation,omitempty"`
	}{r.fits(), r.reason(), r.points(), r.explanation})
}

func (r row) fits() bool     { return len(r.refusals) == 0 }
func (r row) reason() string { return strings.Join(r.refusals, ", ") }

func (r row) points() int64 {
	if r.score == nil {
		return 0
	}
	return *r.score
}

// A placer holds what is the same for every pod.
type placer struct {
	cluster    *cluster
	candidates []string
	policies   []policy
	evaluators []evaluator
	notChecked []string
	gaps       gaps
}

func answerPlacements(c *cluster, o *options, out *printer) error {
	if len(c.nodes) == 0 {
		return c.lacks("nodes")
	}
	pods, err := podsToPlace(c, o)
	if err != nil {
		return err
	}
	p, err := newPlacer(c, o)
	if err != nil {
		return err
	}
	preempt, err := newPreemptor(c, o)
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		out.remark("No pod is waiting for a node. Name one with -pod NS/NAME to see where it would fit.")
	}
	for _, pod := range pods {
		answer, err := p.place(pod)
		if err != nil {
			return err
		}
		if len(answer.survivors()) == 0 && answer.firstError() == "" {
			answer.Preemption = preempt(pod, p.candidates, answer.fitsWithout)
		}
		if err := out.print(answer); err != nil {
			return err
		}
	}
	return nil
}

func podsToPlace(c *cluster, o *options) ([]*v1.Pod, error) {
	if o.pod != nil {
		pod, err := c.pod(*o.pod)
		if err != nil {
			return nil, err
		}
		unplaced := *pod
		unplaced.Spec.NodeName = ""
		return []*v1.Pod{&unplaced}, nil
	}
	if len(c.pods) == 0 {
		return nil, c.lacks("pods (the templates of workloads are not read)")
	}
	var pods []*v1.Pod
	for _, pod := range c.pods {
		if pod.Spec.NodeName == "" && !podstate.Finished(pod) && !podstate.Terminating(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return object.CompareKeys(object.Key(a), object.Key(b)) })
	return pods, nil
}

func newPlacer(c *cluster, o *options) (*placer, error) {
	p := &placer{cluster: c, candidates: slices.Sorted(maps.Keys(c.nodes)), gaps: findGaps(c)}
	if o.nodes != nil {
		p.candidates = slices.Compact(slices.Sorted(slices.Values(o.nodes)))
	}
	p.policies, p.notChecked = choosePolicies(c, o)
	for _, policy := range p.policies {
		evaluate, err := policy.prepare(c, o)
		if err != nil {
			return nil, err
		}
		p.evaluators = append(p.evaluators, evaluate)
	}
	return p, nil
}

// place filters the candidates by every policy, and then has each score those
// that passed them all.
func (p *placer) place(pod *v1.Pod) (*placement, error) {
	answer := &placement{
		Pod: object.Key(pod).String(), Policies: map[string]*verdict{}, candidates: p.candidates,
		NotChecked: append(p.gaps.affecting(pod), p.notChecked...),
	}
	for i, policy := range p.policies {
		eval, err := p.evaluators[i](pod)
		if _, unreadable := errors.AsType[inputError](err); unreadable {
			return nil, err
		}
		v := p.filter(policy, eval, err)
		answer.verdicts, answer.Policies[policy.name] = append(answer.verdicts, v), v
		for _, gap := range v.evaluation.notChecked {
			if !slices.Contains(answer.NotChecked, gap) {
				answer.NotChecked = append(answer.NotChecked, gap)
			}
		}
	}
	if survivors := answer.survivors(); len(survivors) > 0 {
		for _, v := range answer.verdicts {
			for i, r := range v.evaluation.explain(survivors) {
				v.Nodes[survivors[i]] = r
			}
		}
	}
	answer.Summary = answer.summary()
	return answer, nil
}

func (p *placer) filter(policy policy, eval evaluation, err error) *verdict {
	v := &verdict{Nodes: make(map[string]row, len(p.candidates)), policy: policy, evaluation: eval}
	if err != nil {
		v.Error = err.Error()
	}
	var known []string
	for _, node := range p.candidates {
		switch {
		case err != nil:
			v.Nodes[node] = row{refusals: []string{v.Error}}
		case p.cluster.nodes[node] == nil:
			v.Nodes[node] = newRow(topologyspread.ReasonUnknownNode, nil, nil)
		default:
			v.Nodes[node], known = row{}, append(known, node)
		}
	}
	if err == nil && !policy.scoresOnly {
		for i, r := range v.evaluation.explain(known) {
			if r.score != nil {
				*r.score = 0
			}
			v.Nodes[known[i]] = r
		}
	}
	return v
}

// firstRefusal returns the first policy to refuse the node, or nil.
func (p *placement) firstRefusal(node string) *verdict {
	for _, v := range p.verdicts {
		if !v.Nodes[node].fits() {
			return v
		}
	}
	return nil
}

func (p *placement) firstError() string {
	for _, v := range p.verdicts {
		if v.Error != "" {
			return v.Error
		}
	}
	return ""
}

func (p *placement) survivors() []string {
	return slices.DeleteFunc(slices.Clone(p.candidates), func(node string) bool { return p.firstRefusal(node) != nil })
}

// fitsWithout reports whether every policy would accept the node once the
// victims were gone from it.
func (p *placement) fitsWithout(node string, victims []*v1.Pod) bool {
	for _, v := range p.verdicts {
		if fits := v.evaluation.fitsWithout; fits == nil && !v.Nodes[node].fits() || fits != nil && !fits(node, victims) {
			return false
		}
	}
	return true
}

// summary is in the form of kube-scheduler's FailedScheduling event.
func (p *placement) summary() string {
	available := fmt.Sprintf("%d/%d nodes are available", len(p.survivors()), len(p.candidates))
	if err := p.firstError(); err != "" {
		return available + ": " + err + "."
	}
	counts := map[string]int{}
	for _, node := range p.candidates {
		if v := p.firstRefusal(node); v != nil {
			for _, reason := range v.Nodes[node].refusals {
				counts[reason]++
			}
		}
	}
	if len(counts) == 0 {
		return available + "."
	}
	var parts []string
	for reason, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return available + ": " + strings.Join(parts, ", ") + "."
}
