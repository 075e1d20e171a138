package extender

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror/arbitermirror"
)

// scripts are Arbiter's. Package cluster does not know them, so they have a mirror
// of their own and join each decision as a policy.
type scripts struct {
	mirror  *arbitermirror.Mirror
	options arbiter.Options
}

// scriptsFor returns nil if no script applies to the pod.
func (p *Policies) scriptsFor(ctx context.Context, r request) cluster.PolicyFunc {
	if p.options.Policies[Arbiter] == 0 {
		return nil
	}
	options := p.scripts.options
	options.Now = time.Now()
	eval, err := p.scripts.mirror.Current().With(arbiter.Objects{Nodes: r.nodes}).Evaluate(r.pod, options)
	if err != nil {
		p.report(ctx, Arbiter, r.pod, err)
		return nil
	}
	if !eval.HasScore() {
		return nil
	}
	score := func(nodes []string) []int64 {
		scores, failures := eval.Score(ctx, nodes)
		if len(failures) > 0 {
			p.report(ctx, Arbiter, r.pod, fmt.Errorf("%d script failure(s) count as 0, the first: %w", len(failures), failures[0]))
		}
		return scores
	}
	return func(context.Context, *cluster.Snapshot, *v1.Pod) (cluster.Evaluation, error) {
		return cluster.Evaluation{Score: score}, nil
	}
}
