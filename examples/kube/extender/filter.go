package extender

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Filter is the filter verb.
type Filter struct{ policies *Policies }

// NewFilter returns the filter verb of the policies.
func NewFilter(policies *Policies) *Filter { return &Filter{policies} }

// Handler lists every candidate once: as passing, in the form and order that it
// came in, or with the reason of the first policy that refuses it.
//
// Where the cache may just be behind the scheduler's, it sets the result's Error
// instead. kube-scheduler retries that after a backoff, whereas a refused pod
// waits for a change in the cluster, which has then already happened.
func (f *Filter) Handler(ctx context.Context, args extenderv1.ExtenderArgs) (*extenderv1.ExtenderFilterResult, error) {
	r, err := newRequest(args)
	if err != nil {
		return nil, err
	}
	if err := f.policies.Ready(); err != nil {
		return nil, err
	}
	checks, err := f.policies.checks(ctx, r)
	if err != nil {
		return &extenderv1.ExtenderFilterResult{Error: err.Error()}, nil //nolint:nilerr // The protocol carries it.
	}

	result := &extenderv1.ExtenderFilterResult{FailedNodes: extenderv1.FailedNodesMap{}, FailedAndUnresolvableNodes: extenderv1.FailedNodesMap{}}
	names, nodes, unknown := make([]string, 0, len(r.names)), make([]v1.Node, 0, len(r.nodes)), 0
	for i, name := range r.names {
		switch v := checks.judge(name, nil); {
		case v.fits():
			if names = append(names, name); r.nodes != nil {
				nodes = append(nodes, *r.nodes[i])
			}
		case v.resolvable:
			result.FailedNodes[name] = v.reason
		default:
			if result.FailedAndUnresolvableNodes[name] = v.reason; v.unknownNode {
				unknown++
			}
		}
	}
	if len(names) == 0 && unknown > 0 {
		result.Error = fmt.Sprintf("no node fits, but %d of them are not in the extender's cache yet", unknown)
	}
	if args.Nodes != nil {
		result.Nodes = &v1.NodeList{Items: nodes}
	} else {
		result.NodeNames = &names
	}
	return result, nil
}

// checks are those of the policies that have something to say about one pod.
type checks []check

// checks fails only for an object that may yet arrive. A pod that a policy finds
// invalid gets a check that refuses every node.
func (p *Policies) checks(ctx context.Context, r request) (checks, error) {
	var all checks
	for _, policy := range p.chosen {
		if policy.filter == nil {
			continue
		}
		c, err := policy.filter(r)
		if err != nil {
			p.report(ctx, policy.name, r.pod, err)
			if errors.Is(err, localstorage.ErrMissingObject) {
				return nil, fmt.Errorf("%s: %w", policy.name, err)
			}
			refusal := verdict{reason: err.Error()}
			c = func(string, []*v1.Pod) verdict { return refusal }
		}
		if c != nil {
			all = append(all, p.metrics.countingRefusals(policy.name, c))
		}
	}
	return all, nil
}

func (all checks) judge(node string, victims []*v1.Pod) verdict {
	for _, c := range all {
		if v := c(node, victims); !v.fits() {
			return v
		}
	}
	return verdict{}
}
