package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// These bound the steps, and the nodes that stay, in the table of a plan.
const stepsListed, staysListed = 20, 10

func money(price float64) string {
	return strconv.FormatFloat(price, 'f', max(2, 4-len(strconv.Itoa(int(price)))), 64)
}

func writePrice(page *page, what string, p fleet.Price) {
	page.line("%s: %s before, %s after. No plan can go below %s.", what, money(p.Before), money(p.After), money(p.LowerBound))
}

func typeOf(p fleet.Purchase) string {
	return strings.TrimSpace(strings.TrimPrefix(p.Pool+"/"+p.Type, "/") + " " + p.Variant)
}

// writeOrder lists the nodes to buy, with those of one round, type and zone on one line.
func writeOrder(page *page, bought, reserve []fleet.Purchase, price fleet.Price) {
	if len(bought) == 0 {
		page.line("No node is bought.")
	} else {
		writePrice(page, "Price with "+count(len(bought), "new node"), price)
	}
	if len(reserve) > 0 {
		extra := 0.0
		for _, p := range reserve {
			extra += p.Price
		}
		page.line("Round %d is a reserve, for %s more. Buy it only if pods still wait, as they may if they come in another order.", reserve[0].Step, money(extra))
	}
	if all := slices.Concat(bought, reserve); len(all) > 0 {
		writePurchases(page, all, "ROUND")
	}
}

func writePurchases(page *page, bought []fleet.Purchase, when string) {
	counts := map[fleet.Purchase]int{}
	for _, p := range bought {
		p.Node, p.Template = "", nil
		counts[p]++
	}
	page.gap()
	page.heading("Nodes to buy")
	page.header(when, "BUY", "TYPE", "ZONE", "EACH")
	for _, p := range slices.SortedFunc(maps.Keys(counts), func(a, b fleet.Purchase) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Variant, b.Variant), cmp.Compare(a.Price, b.Price))
	}) {
		page.row(strconv.Itoa(p.Step), strconv.Itoa(counts[p]), typeOf(p), p.Zone, money(p.Price))
	}
	page.gap()
}

// A Plan is the steps to a cheaper fleet.
type Plan struct {
	*fleet.Plan
	Before *cluster.Snapshot `json:"-"`
	// Priced is false if a node's price is its number of CPUs.
	Priced bool `json:"-"`
}

func (p Plan) writeTo(page *page) {
	plan, before, priced := p.Plan, p.Before, p.Priced
	page.verdict(plan.Verdict)
	writeFindings(page, plan.Findings)
	page.gap()
	if plan.Interrupted {
		page.line("The search was interrupted. These steps are valid, but there may be more.")
	}
	what := "Price"
	if !priced {
		what = "CPUs"
	}
	writePrice(page, what, plan.Price)
	if len(plan.Steps) == 0 {
		page.line("No step that saves something was found.")
	} else {
		page.line("That takes %s and %s.", count(len(plan.Steps), "step"), count(plan.Evicted, "eviction"))
	}
	switch i := slices.IndexFunc(plan.Steps, func(s fleet.Step) bool { return s.AskAgain }); {
	case i == 0:
		page.line("Take no step yet. Some pods are about to land, and the plan depends on where. Ask again once they run.")
	case i > 0:
		page.line("Stop after step %d, at %s, and ask again. The rest depends on where the pods land, and is only a forecast.", i, money(plan.Steps[i-1].Price))
	}
	if lost := slices.DeleteFunc(slices.Clone(plan.Findings), func(f verdict.Finding) bool { return f.Code != verdict.DataLost }); len(lost) > 0 {
		page.line("The emptyDir volumes of %s are lost, such as those of %s.", count(len(lost), "pod"), lost[0].Object)
	}
	writeLoad(page, before, plan.Snapshot)
	if len(plan.Steps) > 0 {
		page.charts(what+" against evictions", priceChart(plan, what))
		writeFleets(page, before, plan.Snapshot)
		writeSteps(page, plan, strings.ToUpper(what))
	}
	if len(plan.Bought) > 0 {
		writePurchases(page, plan.Bought, "STEP")
	}
	page.gap()
	stays := slices.Sorted(maps.Keys(plan.Stays))
	for i, node := range stays[:min(len(stays), page.most(staysListed))] {
		if i == 0 {
			page.heading("Nodes that stay")
			page.header("STAYS", "WHY")
		}
		page.row(node, plan.Stays[node])
	}
	if more := len(stays) - page.most(staysListed); more > 0 {
		page.row("", fmt.Sprintf("and %d more, which -o json lists", more))
	}
	page.gap()
	page.notChecked(verdict.Unjudged(plan.Findings))
}

// writeFleets draws the nodes of each type, before and after.
func writeFleets(page *page, before, after *cluster.Snapshot) {
	counts, most := map[string][2]int{}, 1
	for i, snapshot := range []*cluster.Snapshot{before, after} {
		for _, node := range snapshot.Nodes() {
			name := cmp.Or(node.Labels[v1.LabelInstanceTypeStable], "(no type)")
			both := counts[name]
			both[i]++
			counts[name], most = both, max(most, both[i])
		}
	}
	longest := min(most, max(page.width/5, 1))
	bar := func(n int) string {
		return strings.TrimSpace(strings.Repeat("█", (n*longest+most-1)/most) + " " + strconv.Itoa(n))
	}
	page.gap()
	page.heading("The fleet")
	page.header("TYPE", "BEFORE", "AFTER")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		page.row(name, bar(counts[name][0]), bar(counts[name][1]))
	}
}

// writeSteps draws the price against the evictions so far. Of many steps it shows an even sample.
func writeSteps(page *page, plan *fleet.Plan, unit string) {
	const longest = 20
	page.gap()
	page.heading("Steps")
	page.header("STEP", "EVICTED SO FAR", unit, "CHANGE")
	evicted, stride := 0, (len(plan.Steps)-1)/page.most(stepsListed)+1
	for i, step := range plan.Steps {
		if evicted += step.Evicted; (len(plan.Steps)-1-i)%stride != 0 {
			continue
		}
		change := "remove " + someNames(step.Remove, page.width/4)
		if len(step.Add) > 0 {
			change = "add " + someNames(step.Add, page.width/4) + "; " + change
		}
		if step.AskAgain {
			change = "ask again, then " + change
		}
		bar := strings.Repeat("█", max(0, int(longest*step.Price/plan.Price.Before)))
		if page.format == HTML { // It has a chart.
			bar = ""
		}
		page.row(strconv.Itoa(i+1), strconv.Itoa(evicted), bar+" "+money(step.Price), change)
	}
	if stride > 1 {
		page.line("Of every %d steps one is shown; -o json lists all.", stride)
	}
}
