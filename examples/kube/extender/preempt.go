package extender

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

// Preempt is the preempt verb.
type Preempt struct{ policies *Policies }

// NewPreempt returns the preempt verb of the policies.
func NewPreempt(policies *Policies) *Preempt { return &Preempt{policies} }

// Handler drops the nodes where preemption would break a budget or would not help. It
// never changes a node's victims, which kube-scheduler would not check again.
//
// A node is dropped if a filter would refuse it even without the victims, which the
// scheduler does not ask before it deletes them. With [PDB] it is also dropped if the
// victims break a budget. Where a budget is to be spent, the reply holds only the node
// that the scheduler would choose, so that the next call knows who is gone.
//
// Budgets are recounted from the pods. If a policy reads pods, a node is also dropped
// if the UID of one of its victims is not in the cache. If a claim or class is missing,
// Handler waits 200 ms and judges again.
func (p *Preempt) Handler(ctx context.Context, args extenderv1.ExtenderPreemptionArgs) (*extenderv1.ExtenderPreemptionResult, error) {
	offers, err := newOffers(args)
	if err != nil {
		return nil, err
	}
	if err := p.policies.Ready(); err != nil {
		return nil, err
	}
	kept, err := p.helpful(ctx, admitted(args.Pod), p.judgeable(offers))
	if err != nil {
		return nil, err
	}
	if p.policies.budgets != nil {
		kept, err = p.withinBudgets(kept)
		if err != nil {
			return nil, err
		}
	}
	klog.FromContext(ctx).V(2).Info("Judged a preemption", "pod", klog.KObj(args.Pod), "offered", len(offers), "kept", len(kept))

	result := &extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: map[string]*extenderv1.MetaVictims{}}
	for _, o := range kept {
		result.NodeNameToMetaVictims[o.node] = o.meta
	}
	return result, nil
}

// judgeable returns the offers whose victims are known. It drops one without any,
// since an empty list in the reply would fail the whole preemption.
func (p *Preempt) judgeable(offers []offer) (kept []offer) {
	for _, o := range offers {
		if len(o.meta.Pods) > 0 && p.lookUp(&o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// helpful returns the offers whose node passes the filters once its victims are gone.
// One decision serves all but the nodes that might fit without the victims.
func (p *Preempt) helpful(ctx context.Context, pod *v1.Pod, offers []offer) (kept []offer, err error) {
	r := request{pod: pod}
	for _, o := range offers {
		r.names = append(r.names, o.node)
	}
	refusals, err := p.policies.refusals(ctx, r, nil)
	// The scheduler does not retry a preemption that fails.
	if errors.Is(err, localstorage.ErrMissingObject) {
		refusals, err = p.policies.refusalsAfterAPause(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	for i, o := range offers {
		if refusals[i] != nil && refusals[i].Resolvable {
			after, err := p.policies.refusals(ctx, request{pod: pod, names: []string{o.node}}, o.pods)
			if err != nil {
				return nil, err
			}
			refusals[i] = after[0]
		}
		if refusals[i] == nil {
			kept = append(kept, o)
		}
	}
	p.policies.metrics.countRefusals(refusals)
	return kept, nil
}

// lookUp finds the victims by UID, if a policy needs them. It fails on one that
// is not in the cache, since a budget might cover it.
func (p *Preempt) lookUp(o *offer) bool {
	if o.pods != nil || p.policies.podByUID == nil {
		return true
	}
	for _, victim := range o.meta.Pods {
		o.pods = append(o.pods, p.policies.podByUID(victim.UID))
	}
	return !slices.Contains(o.pods, nil)
}

// withinBudgets decides inside an update, so that calls take turns.
func (p *Preempt) withinBudgets(offers []offer) (kept []offer, err error) {
	p.policies.budgets.Update(func(b budgets) budgets {
		var broken int
		b, kept, broken, err = b.choose(offers, time.Now())
		p.policies.metrics.refusals.WithLabelValues(string(PDB)).Add(float64(broken))
		return b
	})
	return kept, err
}
