package command

import (
	"context"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// answerEvictions answers -evict.
func answerEvictions(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	var keys []cluster.Key
	for _, key := range o.evict {
		pod, err := in.pod(key)
		if err != nil {
			return "", err
		}
		keys = append(keys, keyOf(pod))
	}
	answer, err := in.snapshot.Evict(ctx, keys, in.options)
	if err == nil {
		err = in.save(o.save, answer.Snapshot)
	}
	if err != nil {
		return "", err
	}
	return answer.Verdict, out.print(report.Evictions{Evictions: answer, HasBudgets: len(in.objects.Budgets) > 0})
}
