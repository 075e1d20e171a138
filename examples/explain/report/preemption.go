package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const (
	noBudgets         = "The input has no PodDisruptionBudgets."
	linesForObstacles = 4
	linesForBudgets   = 12
)

func writePreemption(page *page, p *cluster.Preemption, inputHasBudgets bool) {
	page.line("Preemption: %s.", p.Summary)
	if len(p.SparedBudgets) > 0 {
		page.line("kube-scheduler's victims on that node would break %s.", join(p.SparedBudgets))
	}
	if f := p.Fallback; f != nil {
		page.line("kube-scheduler would go ahead on %s, and evict %s.", f.Node, join(f.Victims))
	}
	if len(p.Victims) > 0 && !inputHasBudgets {
		page.line(noBudgets)
	}
	if !p.Exhaustive {
		page.line("The search stopped at its limit; -nodes narrows it.")
	}
	// Without a budget in the way, the nodes have nothing to add to the summary.
	if p.Node == "" && p.Fallback != nil {
		writeObstacles(page, p.Nodes)
	}
	if len(p.Victims) > 0 || p.Fallback != nil {
		writeBudgets(page, p.Budgets)
	}
}

func writeObstacles(page *page, byNode map[string]string) {
	groups := groupBy(slices.Sorted(maps.Keys(byNode)), func(node string) group {
		return group{nodes: []string{node}, lines: []line{{why: byNode[node]}}}
	})
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	page.gap()
	page.header("NODES", "WHY")
	for i, g := range groups {
		if i == linesForObstacles && len(groups) > i+1 {
			page.row(moreNodes(groups[i:]), "-o json lists them")
			break
		}
		page.row(someNames(g.nodes, page.width/5), g.lines[0].why)
	}
	page.gap()
}

// writeBudgets shows the spent and the faulty budgets first, if it cannot show all.
func writeBudgets(page *page, budgets []cluster.Budget) {
	if len(budgets) == 0 {
		return
	}
	if len(budgets) > linesForBudgets {
		calm := func(b cluster.Budget) bool { return b.Remaining > 0 && b.Error == "" && b.Warning == "" }
		budgets = slices.SortedStableFunc(slices.Values(budgets), func(a, b cluster.Budget) int { return compareBools(calm(a), calm(b)) })
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	page.gap()
	page.heading("Budgets")
	page.header("BUDGET", "HEALTHY", "NEEDED", "ALLOWED", "LEFT", "STATUS")
	for i, b := range budgets {
		if i == linesForBudgets && len(budgets) > i+1 {
			page.row(strconv.Itoa(len(budgets)-i)+" more", "", "", "", "", "-o json lists them")
			break
		}
		page.row(b.Budget.String(), number(int64(b.CurrentHealthy)), number(int64(b.DesiredHealthy)), number(b.Allowance), number(b.Remaining), statusOf(b))
	}
	page.gap()
}

func statusOf(b cluster.Budget) string {
	source := "as reported"
	if b.Computed {
		source = "computed, as it has no status"
	}
	switch {
	case b.Error != "" && b.Computed:
		return "none in the input, and it cannot be computed: " + b.Error
	case b.Error != "":
		return source + "; the disruption controller failed: " + b.Error
	case b.Warning != "":
		return source + "; " + b.Warning
	default:
		return source
	}
}
