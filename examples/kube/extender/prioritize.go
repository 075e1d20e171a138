package extender

import (
	"context"
	"errors"
	"slices"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// pointsPerPriority converts the library's 0 to 100 to the protocol's 0 to 10.
// kube-scheduler does not check the range: it would weigh a 100 tenfold.
const pointsPerPriority = 100 / extenderv1.MaxExtenderPriority

// Prioritize is the prioritize verb.
type Prioritize struct{ policies *Policies }

// NewPrioritize returns the prioritize verb of the policies.
func NewPrioritize(policies *Policies) *Prioritize { return &Prioritize{policies} }

// Handler lists every candidate in the order given. Its score, from 0 to 10, is the
// weighted mean over the policies that score the pod, rounded to the nearest. A policy
// that fails is logged and left out, since kube-scheduler would drop the others' scores
// with the error, and not say so.
//
// The scheduler multiplies the score by 10 and by the extender's weight.
func (p *Prioritize) Handler(ctx context.Context, args extenderv1.ExtenderArgs) (extenderv1.HostPriorityList, error) {
	r, err := newRequest(args)
	if err != nil {
		return nil, err
	}
	if err := p.policies.Ready(); err != nil {
		return nil, err
	}
	list := InitHostPriorityList(r.names)
	snapshot, scorers, err := p.policies.scorersOf(ctx, r)
	if err != nil || len(scorers) == 0 {
		return list, err
	}
	decision, err := snapshot.Decide(ctx, r.pod, p.policies.toScore(scorers, r.names))
	if err != nil {
		return nil, err
	}
	totals, divisor := decision.Totals(), int64(0)
	for _, name := range scorers {
		divisor += p.policies.options.Policies[name] * pointsPerPriority
	}
	for i := range list {
		list[i].Score = (totals[list[i].Host] + divisor/2) / divisor
	}
	return list, nil
}

// scorersOf returns the policies that have a score for the pod, and the snapshot
// to ask. A decision on one node shows which policies are idle and which fail.
func (p *Policies) scorersOf(ctx context.Context, r request) (snapshot *cluster.Snapshot, scorers []Policy, err error) {
	snapshot = p.snapshotFor(r)
	i := slices.IndexFunc(r.names, func(name string) bool { return snapshot.Node(name) != nil })
	if i < 0 {
		return snapshot, nil, nil
	}
	one, builtIn := r.names[i:i+1], p.options.among(TopologySpread, SelectorSpread, LocalStorage, Priorities)
	builtIn = slices.DeleteFunc(builtIn, func(name Policy) bool { return p.options.Policies[name] == 0 })
	trial, err := snapshot.Decide(ctx, r.pod, p.toScore(builtIn, one))
	if err != nil {
		return nil, nil, err
	}
	for _, verdict := range trial.Explain(one)[0].Verdicts {
		if verdict.Error != "" {
			p.report(ctx, Policy(verdict.Policy), r.pod, errors.New(verdict.Error))
		} else if hasScore(verdict) {
			scorers = append(scorers, Policy(verdict.Policy))
		}
	}
	if scripts := p.scriptsFor(ctx, r); scripts != nil {
		snapshot, scorers = snapshot.WithPolicy(string(Arbiter), scripts), append(scorers, Arbiter)
	}
	return snapshot, scorers, nil
}

func hasScore(verdict cluster.Verdict) bool {
	// Without a selector to spread by, every node gets the same score.
	if spread, ok := verdict.Details.(*topologyspread.SelectorSpreadExplanation); ok {
		return spread.Selector != ""
	}
	return !verdict.Skipped
}

// InitHostPriorityList lists the nodes in the order given, each with score 0.
func InitHostPriorityList(nodes []string) extenderv1.HostPriorityList {
	list := make(extenderv1.HostPriorityList, len(nodes))
	for i, node := range nodes {
		list[i].Host = node
	}
	return list
}
