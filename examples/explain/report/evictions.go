package report

import (
	"cmp"
	"slices"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Evictions says which pods can go now.
type Evictions struct {
	*cluster.Evictions
	HasBudgets bool `json:"-"`
}

func (e Evictions) writeTo(page *page) {
	if page.format != Table {
		page.verdict(e.Verdict)
	}
	page.line("Evictions: %d/%d pods can go now, under %s rules.", allowedNow(e.Evictions), len(e.Pods), e.Rules)
	page.gap()
	page.header("POD", "VERDICT", "BUDGETS", "WHY")
	for _, pod := range e.Pods {
		writeEviction(page, pod)
	}
	page.gap()
	writeFindings(page, slices.DeleteFunc(slices.Clone(e.Findings), func(f verdict.Finding) bool { return f.Effect == verdict.EffectNo }))
	writeAllBudgets(page, e.Budgets, e.HasBudgets)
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

func writeAllBudgets(page *page, budgets []cluster.Budget, inputHasBudgets bool) {
	writeBudgets(page, budgets)
	page.gap()
	if !inputHasBudgets {
		page.line(noBudgets)
	}
}
