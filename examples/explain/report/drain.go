package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func (r WhatIf) writeDrainOutcome(page *page) {
	now := slices.DeleteFunc(slices.Clone(r.Moves), func(m cluster.Move) bool { return !m.Allowed })
	page.line("Drain of %s: %s. %d/%d pods can go now, under %s rules.",
		someNames(r.DrainedNodes, page.width/3), r.drainOutcome(), len(now), len(r.Moves), r.Rules)
}

// writeMoves lists the pods of a drain, with trouble at the top.
func (r WhatIf) writeMoves(page *page) {
	page.heading("Pods that move")
	if page.format == Table {
		r.writeTree(page)
	} else if len(r.Moves) > 0 {
		page.header("POD", "FROM", "WHEN", "FATE")
		for _, e := range r.troubleFirst() {
			page.row(e.Pod.String(), e.From, when(e), strings.NewReplacer("──▶", "to", "──✗", "✗").Replace(r.fate(e)))
		}
	}
	writeAllBudgets(page, r.Budgets, r.HasBudgets)
}

// writeTree draws each node as a tree of its pods, with an arrow to where each goes.
func (r WhatIf) writeTree(page *page) {
	branches := map[string][][3]string{}
	for _, e := range r.troubleFirst() {
		branches[e.From] = append(branches[e.From], [3]string{when(e), e.Pod.String(), r.fate(e)})
	}
	for _, s := range r.Skipped {
		branches[s.Node] = append(branches[s.Node], [3]string{"skipped", s.Pod.String(), s.Reason})
	}
	for _, node := range r.DrainedNodes {
		page.gap()
		page.line("%s", node)
		for i, b := range branches[node] {
			twig := "├─ "
			if i == len(branches[node])-1 {
				twig = "└─ "
			}
			page.row(twig+b[0], b[1], b[2])
		}
	}
}

// drainOutcome is the outcome with its numbers.
func (r WhatIf) drainOutcome() string {
	var blocked, stranded, lost, waves int
	for _, e := range r.Moves {
		waves = max(waves, e.Wave)
		switch {
		case e.Wave == 0:
			blocked++
		case e.WhyPending != "":
			stranded++
		case isLost(e):
			lost++
		}
	}
	var parts []string
	if blocked > 0 {
		parts = append(parts, "blocked by "+count(blocked, "pod"))
	}
	if stranded > 0 {
		parts = append(parts, "strands "+count(stranded, "pod"))
	}
	if len(parts) == 0 {
		parts = append(parts, "drains in "+count(max(waves, 1), "wave"))
	}
	if lost > 0 {
		parts = append(parts, "loses "+count(lost, "pod")+" forever")
	}
	return strings.Join(parts, ", and ")
}

func isLost(e cluster.Move) bool {
	return e.NotReplaced == cluster.NoController || e.NotReplaced == cluster.JobFails
}

// troubleFirst puts the pods that cannot go first, then those that are stranded or
// lost, and then the rest by wave.
func (r WhatIf) troubleFirst() []cluster.Move {
	return slices.SortedStableFunc(slices.Values(r.Moves), func(a, b cluster.Move) int {
		return cmp.Or(
			compareBools(a.Wave > 0, b.Wave > 0), compareBools(a.WhyPending == "", b.WhyPending == ""), compareBools(isLost(b), isLost(a)),
			cmp.Compare(a.Wave, b.Wave),
		)
	})
}

func when(e cluster.Move) string {
	switch {
	case e.Wave == 1:
		return "now"
	case e.Wave > 1:
		return "wave " + strconv.Itoa(e.Wave)
	case e.Retryable || e.WaitsFor != cluster.Key{}:
		return "waits"
	default:
		return "never"
	}
}

// fate says where the pod ends up, or what holds it.
func (r WhatIf) fate(e cluster.Move) string {
	var parts []string
	switch {
	case e.WaitsFor != cluster.Key{}:
		return fmt.Sprintf("stays until the replacement of %s finds a node (%s)", e.WaitsFor, join(e.Budgets))
	case e.Wave == 0 && e.Retryable:
		return fmt.Sprintf("stays until unhealthy pods recover: %s (%s)", e.Reason, join(e.Budgets))
	case e.Wave == 0:
		return fmt.Sprintf("stays: %s (%s)", e.Reason, join(e.Budgets))
	case e.To != "":
		parts = append(parts, "──▶ "+e.To)
	case e.WhyPending != "" && r.Causes[e.Workload] != nil:
		parts = append(parts, "──✗ Pending: "+r.Causes[e.Workload].String())
	case e.WhyPending != "":
		parts = append(parts, "──✗ Pending: "+strings.TrimSuffix(e.WhyPending, "."))
	default:
		parts = append(parts, "──✗ not replaced, as "+e.NotReplaced.String())
	}
	switch {
	case e.Wave > 1:
		parts = append(parts, "it first waits for "+join(e.Budgets))
	case len(e.Budgets) > 0:
		parts = append(parts, "it uses the budget "+join(e.Budgets))
	case len(e.Covering) > 0:
		parts = append(parts, e.Note)
	}
	if len(e.LostData) > 0 {
		parts = append(parts, "the data in its emptyDir "+strings.Join(e.LostData, ", ")+" is lost")
	}
	return strings.Join(parts, "; ")
}
