package main

import (
	"cmp"
	"context"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// answerEvictions answers -evict.
func answerEvictions(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	var keys []cluster.Key
	for _, key := range o.evict {
		pod, err := in.pod(key, "")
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
	return answer.Verdict, printAnswer(out, answer, func(page *page) {
		page.line("Evictions: %d/%d pods can go now, under %s rules.", allowedNow(answer), len(keys), answer.Rules)
		page.gap()
		page.row("POD", "VERDICT", "BUDGETS", "WHY")
		for _, e := range answer.Pods {
			writeEviction(page, e)
		}
		page.gap()
		writeFindings(page, in.inputFindings())
		in.writeBudgets(page, answer.Budgets)
	})
}

func allowedNow(answer *cluster.Evictions) (n int) {
	for _, e := range answer.Pods {
		if e.Allowed {
			n++
		}
	}
	return n
}

func writeEviction(page *page, e cluster.Eviction) {
	switch {
	case e.Retryable:
		page.row(e.Pod.String(), "waits", join(e.Budgets), e.Reason.String())
	case !e.Allowed:
		page.row(e.Pod.String(), "fails", join(e.Budgets), e.Reason.String())
	default:
		page.row(e.Pod.String(), "goes", cmp.Or(join(e.Budgets), join(e.Covering), "-"), e.Note)
	}
}

func (in *input) writeBudgets(page *page, budgets []cluster.Budget) {
	writeBudgets(page, budgets)
	page.gap()
	if len(in.objects.Budgets) == 0 {
		page.line(noBudgets)
	}
}
