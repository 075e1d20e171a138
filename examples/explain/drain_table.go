package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// writeDrain draws each node as a tree of its pods, with an arrow to where each goes.
func (in *input) writeDrain(page *page, r drainReport) {
	page.line("Drain of %s: %s. %d/%d pods can go now, under %s rules.",
		someNames(r.nodes, page.width/3), r.verdict(), allowedNow(r.Evictions), len(r.Evictions.Evictions), r.Rules)
	branches := map[string][][3]string{}
	for _, e := range r.troubleFirst() {
		branches[e.From] = append(branches[e.From], [3]string{when(e), e.Pod.String(), fate(e, r.nodes)})
	}
	for _, s := range r.Skipped {
		node := in.snapshot.Pod(s.Pod.Namespace, s.Pod.Name).Spec.NodeName
		branches[node] = append(branches[node], [3]string{"skipped", s.Pod.String(), s.Reason})
	}
	for _, node := range r.nodes {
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
	in.writeBudgetsOf(page, r.Evictions)
	page.notChecked(r.NotChecked)
}

// verdict is the outcome with its numbers.
func (r drainReport) verdict() string {
	var blocked, stranded, lost, waves int
	for _, e := range r.Evictions.Evictions {
		waves = max(waves, e.Wave)
		switch {
		case e.Wave == 0:
			blocked++
		case e.Pending != "":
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
		parts = append(parts, "loses "+count(lost, "pod")+" for good")
	}
	return strings.Join(parts, ", and ")
}

func isLost(e cluster.Eviction) bool { return e.NotReplaced == cluster.NoController }

// troubleFirst puts the pods that cannot go first, then those that are stranded or
// lost, and then the rest by wave.
func (r drainReport) troubleFirst() []cluster.Eviction {
	return slices.SortedStableFunc(slices.Values(r.Evictions.Evictions), func(a, b cluster.Eviction) int {
		return cmp.Or(
			compareBools(a.Wave > 0, b.Wave > 0), compareBools(a.Pending == "", b.Pending == ""), compareBools(isLost(b), isLost(a)),
			cmp.Compare(a.Wave, b.Wave),
		)
	})
}

func when(e cluster.Eviction) string {
	switch {
	case e.Wave == 1:
		return "now"
	case e.Wave > 1:
		return "wave " + strconv.Itoa(e.Wave)
	case e.Retryable:
		return "waits"
	default:
		return "never"
	}
}

// fate says where the pod ends up, or what holds it.
func fate(e cluster.Eviction, drained []string) string {
	var parts []string
	switch {
	case e.Wave == 0 && e.Retryable:
		return fmt.Sprintf("stays until unhealthy pods recover: %s (%s)", e.Reason, join(e.Budgets))
	case e.Wave == 0:
		return fmt.Sprintf("stays: %s (%s)", e.Reason, join(e.Budgets))
	case slices.Contains(drained, e.To):
		parts = append(parts, "──▶ "+e.To+", whose cordon it tolerates")
	case e.To != "":
		parts = append(parts, "──▶ "+e.To)
	case e.Pending != "":
		parts = append(parts, "──✗ Pending: "+strings.TrimSuffix(e.Pending, "."))
	default:
		parts = append(parts, "──✗ not replaced, as "+string(e.NotReplaced))
	}
	switch {
	case e.Wave > 1:
		parts = append(parts, "it first waits for "+join(e.Budgets))
	case len(e.Budgets) > 0:
		parts = append(parts, "it spends from "+join(e.Budgets))
	case len(e.Covering) > 0:
		parts = append(parts, e.Note)
	}
	if len(e.LostData) > 0 {
		parts = append(parts, "the data in its emptyDir "+strings.Join(e.LostData, ", ")+" is lost")
	}
	return strings.Join(parts, "; ")
}

// writeEachDrain gives each node a line, with the first of its troubles.
func (in *input) writeEachDrain(page *page, reports []drainReport) {
	outcomes := map[cluster.Outcome]int{}
	var gaps []string
	var idle []cluster.Budget
	for _, r := range reports {
		outcomes[r.Outcome]++
		gaps = append(gaps, r.NotChecked...)
	}
	for _, b := range reports[0].Budgets {
		if b.Warning != "" && b.CurrentHealthy == 0 {
			idle = append(idle, b)
		}
	}
	page.line("Each of %s on its own: %d blocked, %d with stranded pods, %d drained.",
		count(len(reports), "node"), outcomes[cluster.OutcomeBlocked], outcomes[cluster.OutcomeStrands], outcomes[cluster.OutcomeDrains])
	page.gap()
	page.row("NODE", "PODS", "OUTCOME")
	for _, r := range reports {
		outcome := r.verdict()
		if r.Outcome != cluster.OutcomeDrains {
			first := r.troubleFirst()[0]
			outcome += ": " + first.Pod.String() + " " + fate(first, r.nodes)
		}
		page.row(r.Drain, strconv.Itoa(len(r.Evictions.Evictions)), outcome)
	}
	in.writeBudgetsOf(page, &cluster.Evictions{Budgets: idle})
	slices.Sort(gaps)
	page.notChecked(slices.Compact(gaps))
}
