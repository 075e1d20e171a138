package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const findingsListed = 20

// A WhatIf is the answer to a change, in the form of the command's JSON.
type WhatIf struct {
	// Drained and Failed are nodes, joined by commas. Zone is that of -each-zone.
	Drained string `json:"drain,omitempty"`
	Failed  string `json:"fail,omitempty"`
	Zone    string `json:"zone,omitempty"`
	*cluster.Result
	// Causes has one for each workload with a pod that finds no node.
	Causes map[cluster.Workload]*cluster.Cause `json:"causes,omitempty"`
	Fixes  []fix.Fix                           `json:"fixes,omitempty"`
	// Bought, Reserve and Price are those of -machines.
	Bought  []fleet.Purchase `json:"bought,omitzero"`
	Reserve []fleet.Purchase `json:"reserve,omitempty"`
	Price   *fleet.Price     `json:"price,omitempty"`

	Before                    *cluster.Snapshot `json:"-"`
	DrainedNodes, FailedNodes []string          `json:"-"`
	// Details go through the nodes for the first such pod of some of those workloads.
	Details    map[cluster.Workload]*Decision `json:"-"`
	HasBudgets bool                           `json:"-"`
}

// withCauses returns the findings, with a pod's cause in place of the scheduler's counts.
func (r WhatIf) withCauses() []verdict.Finding {
	findings := slices.Clone(r.Findings)
	for i, f := range findings {
		var w cluster.Workload
		if start, _, found := strings.Cut(f.Message, "finds no node: "); found && w.UnmarshalText([]byte(f.Object)) == nil && r.Causes[w] != nil {
			findings[i].Message = start + "finds no node: " + r.Causes[w].String()
		}
	}
	return findings
}

// writeTo shows the verdict, then the fixes, then each workload, then the details.
func (r WhatIf) writeTo(page *page) {
	workloads := r.placedWorkloads()
	page.verdict(r.Verdict)
	writeFindings(page, r.withCauses())
	page.gap()
	if len(r.FailedNodes) > 0 {
		page.line("Failure of %s: %s affected.", someNames(r.FailedNodes, page.width/3), count(len(workloads), "workload"))
	}
	if len(r.DrainedNodes) > 0 {
		r.writeDrainOutcome(page)
	} else if len(r.Pods) > 0 {
		page.line("%d/%d pods get a node.", len(r.Pods)-r.Unplaced(), len(r.Pods))
	}
	if r.Price != nil {
		writeOrder(page, r.Bought, r.Reserve, *r.Price)
	} else {
		writeGrowth(page, r.Growth)
	}
	writeFixes(page, r.Fixes)
	writeLoad(page, r.Before, r.Snapshot)
	if len(r.DrainedNodes) > 0 {
		r.writeMoves(page)
	} else if page.format == HTML {
		r.writePlacements(page)
	}
	// A drain's list says where each pod goes, so then only the other workloads are listed.
	shown := slices.DeleteFunc(workloads, r.isShownByDrain())
	writeWorkloads(page, shown)
	writeRollouts(page, shown)
	zones := newZoneCounter(r.Snapshot)
	for _, w := range shown {
		w.writeDetails(page, zones, len(shown))
	}
	page.gap()
	page.notChecked(r.NotChecked)
}

func (r WhatIf) isShownByDrain() func(*placedWorkload) bool {
	moved := map[cluster.Workload]int{}
	for _, m := range r.Moves {
		moved[m.Workload]++
	}
	return func(w *placedWorkload) bool { return moved[w.Workload] >= max(1, w.placed+w.unplaced) }
}

// writePlacements lists the pods, those without a node first.
func (r WhatIf) writePlacements(page *page) {
	if len(r.Pods) == 0 {
		return
	}
	page.heading("Pods")
	page.header("POD", "WORKLOAD", "NODE")
	for _, p := range slices.SortedStableFunc(slices.Values(r.Pods), func(a, b cluster.Placement) int { return compareBools(a.Node != "", b.Node != "") }) {
		page.row(p.Pod.String(), p.Workload.String(), cmp.Or(p.Node, "✗ none"))
	}
}

// writeFindings lists all but the notes that other parts of the table show.
func writeFindings(page *page, findings []verdict.Finding) {
	down := downtime(findings, page.width/2)
	findings = slices.DeleteFunc(slices.Clone(findings), func(f verdict.Finding) bool {
		return f.Effect == verdict.EffectNone && (f.Code == verdict.Downtime || f.Code == verdict.DataLost || f.Code == verdict.NodeLimit || len(verdict.Unjudged([]verdict.Finding{f})) > 0)
	})
	marks := map[verdict.Effect]string{verdict.EffectNo: "✗", verdict.EffectUnknown: "?", verdict.EffectNone: "·"}
	for _, f := range findings[:min(len(findings), findingsListed)] {
		page.row(marks[f.Effect], f.String())
	}
	if more := len(findings) - findingsListed; more > 0 {
		page.row("", fmt.Sprintf("and %d more, which -o json lists", more))
	}
	if down != "" {
		page.row(marks[verdict.EffectNone], down)
	}
}

// downtime names the workloads that have no ready pod for a time, or returns "".
func downtime(findings []verdict.Finding, width int) string {
	var workloads []string
	for _, f := range findings {
		if f.Code == verdict.Downtime {
			workloads = append(workloads, f.Object)
		}
	}
	if len(workloads) == 0 {
		return ""
	}
	return "no pod of " + someNames(workloads, width) + " is ready for a time"
}

func writeGrowth(page *page, g cluster.Growth) {
	for _, template := range slices.Sorted(maps.Keys(g.Added)) {
		page.line("That takes %s like %s.", count(g.Added[template], "new node"), template)
	}
	if g.AtLimit {
		page.line("More would help, but the limit is %d.", cluster.DefaultMaxNodes)
	}
}
