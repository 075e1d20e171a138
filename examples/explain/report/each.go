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
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Each gives each answer a line, with the first of its troubles.
type Each struct {
	// Verdict is the worst of them.
	Verdict    verdict.Verdict
	hasBudgets bool
	verdicts   map[verdict.Verdict]int
	outcomes   map[cluster.DrainOutcome]int
	byZone     bool
	rows       [][]string
	idle       []cluster.Budget
	gaps       map[string]bool
}

// NewEach returns one without answers.
func NewEach() *Each {
	return &Each{Verdict: verdict.Yes, verdicts: map[verdict.Verdict]int{}, outcomes: map[cluster.DrainOutcome]int{}, gaps: map[string]bool{}}
}

// Add keeps only the answer's line.
func (t *Each) Add(r WhatIf) {
	t.Verdict, t.byZone, t.hasBudgets = Worse(t.Verdict, r.Verdict), r.Zone != "", r.HasBudgets
	t.verdicts[r.Verdict]++
	for _, gap := range r.NotChecked {
		t.gaps[gap] = true
	}
	if len(t.rows) == 0 {
		t.idle = slices.DeleteFunc(r.Budgets, func(b cluster.Budget) bool { return b.Warning == "" || b.CurrentHealthy > 0 })
	}
	var parts []string
	if r.Outcome != "" {
		t.outcomes[r.Outcome]++
		parts = append(parts, r.drainOutcome())
	}
	switch {
	case r.Outcome != "" && r.Outcome != cluster.DrainCompletes:
		first := r.troubleFirst()[0]
		parts[0] += ": " + first.Pod.String() + " " + r.fate(first)
	case r.Verdict != verdict.Yes:
		parts = append(parts, r.withCauses()[0].String())
		if others := r.othersShort(); others != "" {
			parts = append(parts, "also short: "+others)
		}
	case r.Outcome == "":
		parts = append(parts, "every workload recovers")
	}
	if len(r.NewNodes) > 0 {
		parts = append(parts, "takes "+count(len(r.NewNodes), "new node"))
	}
	if down := downtime(r.Findings, 80); down != "" && r.Verdict == verdict.Yes {
		parts = append(parts, "but "+down)
	}
	pods := len(r.Moves)
	for _, node := range r.FailedNodes {
		pods += len(slices.DeleteFunc(r.Before.PodsOn(node), func(pod *v1.Pod) bool { return !IsActive(pod) || r.Before.WorkloadOf(pod).Kind == "DaemonSet" }))
	}
	t.rows = append(t.rows, []string{cmp.Or(r.Zone, r.Drained, r.Failed), string(r.Verdict), strconv.Itoa(pods), strings.Join(append(parts, r.Warnings...), "; ")})
}

// othersShort lists the survivors of the workloads that end short, except the one of the first finding.
func (r WhatIf) othersShort() string {
	var short []string
	for name, w := range r.Workloads {
		if w.Ready < w.Desired && name.String() != r.Findings[0].Object {
			short = append(short, fmt.Sprintf("%s %d/%d", name, w.Ready, w.Desired))
		}
	}
	if slices.Sort(short); len(short) == 0 {
		return ""
	}
	return someNames(short, 120)
}

func (t *Each) writeTo(page *page) {
	if page.format != Table {
		page.verdict(t.Verdict)
	}
	unit := "node"
	if t.byZone {
		unit = "zone"
	}
	if len(t.outcomes) > 0 {
		page.line("Each of %s on its own: %d blocked, %d with stranded pods, %d drained.",
			count(len(t.rows), unit), t.outcomes[cluster.DrainBlocked], t.outcomes[cluster.DrainStrands], t.outcomes[cluster.DrainCompletes])
	} else {
		page.line("The failure of each of %s on its own: %d yes, %d no, %d unknown.",
			count(len(t.rows), unit), t.verdicts[verdict.Yes], t.verdicts[verdict.No], t.verdicts[verdict.Unknown])
	}
	page.gap()
	page.header(strings.ToUpper(unit), "VERDICT", "PODS", "OUTCOME")
	for _, row := range t.rows {
		page.row(row...)
	}
	if page.gap(); len(t.outcomes) > 0 {
		writeAllBudgets(page, t.idle, t.hasBudgets)
	}
	page.notChecked(slices.Sorted(maps.Keys(t.gaps)))
}

// Worse returns the verdict of two answers together.
func Worse(a, b verdict.Verdict) verdict.Verdict {
	if a == verdict.No || b == verdict.Yes {
		return a
	}
	return b
}
