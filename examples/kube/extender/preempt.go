package extender

import (
	"context"
	"slices"
	"time"

	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// Preempt is the preempt verb.
type Preempt struct{ policies *Policies }

// NewPreempt returns the preempt verb of the policies.
func NewPreempt(policies *Policies) *Preempt { return &Preempt{policies} }

// Handler drops the nodes where preemption would do harm or no good. It never
// changes a node's victims, which kube-scheduler would not check again.
//
// A node goes if a filter would refuse it even without the victims, which the
// scheduler does not ask before it deletes them. With [PDB] it also goes if the
// victims break a budget. Where a budget is to be spent, the reply holds only the
// node that the scheduler would choose, so that the next call knows who is gone.
func (p *Preempt) Handler(ctx context.Context, args extenderv1.ExtenderPreemptionArgs) (*extenderv1.ExtenderPreemptionResult, error) {
	offers, err := newOffers(args)
	if err != nil {
		return nil, err
	}
	if err := p.policies.Ready(); err != nil {
		return nil, err
	}
	checks, err := p.policies.checks(ctx, request{pod: args.Pod})
	if err != nil {
		return nil, err
	}
	var kept []offer
	for _, o := range offers {
		// An empty list in the reply would fail the whole preemption.
		if len(o.meta.Pods) > 0 && p.lookUp(&o) && checks.judge(o.node, o.pods).fits() {
			kept = append(kept, o)
		}
	}
	if p.policies.budgets != nil {
		if kept, err = p.withinBudgets(kept); err != nil {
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
