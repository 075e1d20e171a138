package extender

import (
	"context"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// pointsPerPriority converts the library's 0 to 100 to the protocol's 0 to 10.
// kube-scheduler does not check the range: it would weigh a 100 tenfold.
const pointsPerPriority = 100 / extenderv1.MaxExtenderPriority

// Prioritize is the prioritize verb.
type Prioritize struct{ policies *Policies }

// NewPrioritize returns the prioritize verb of the policies.
func NewPrioritize(policies *Policies) *Prioritize { return &Prioritize{policies} }

// Handler lists every candidate in the order given. Its score, from 0 to 10, is
// the weighted mean over the policies that have something to say about the pod,
// rounded to the nearest. A policy that fails is logged and left out, since
// kube-scheduler would drop the others' scores with the error, and not say so.
func (p *Prioritize) Handler(ctx context.Context, args extenderv1.ExtenderArgs) (extenderv1.HostPriorityList, error) {
	r, err := newRequest(args)
	if err != nil {
		return nil, err
	}
	if err := p.policies.Ready(); err != nil {
		return nil, err
	}
	list, weights := InitHostPriorityList(r.names), int64(0)
	for _, policy := range p.policies.chosen {
		if policy.score == nil || policy.weight == 0 {
			continue
		}
		scores, err := policy.score(ctx, r)
		if err != nil {
			p.policies.report(ctx, policy.name, r.pod, err)
		}
		if scores != nil {
			weights += policy.weight
		}
		for i, score := range scores {
			list[i].Score += policy.weight * score
		}
	}
	if divisor := weights * pointsPerPriority; divisor > 0 {
		for i := range list {
			list[i].Score = (list[i].Score + divisor/2) / divisor
		}
	}
	return list, nil
}

// InitHostPriorityList lists the nodes in the order given, each with score 0.
func InitHostPriorityList(nodes []string) extenderv1.HostPriorityList {
	list := make(extenderv1.HostPriorityList, len(nodes))
	for i, node := range nodes {
		list[i].Host = node
	}
	return list
}
