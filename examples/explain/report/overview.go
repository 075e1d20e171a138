package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Pods says why pods wait, and why workloads are stuck.
type Pods struct {
	cluster.Answer
	Snapshot *cluster.Snapshot
	Sections []*Section
	// Stuck has the workloads that no waiting pod explains.
	Stuck map[cluster.Workload]cluster.WorkloadResult
	Fixes []fix.Fix
	// Command is the start of a command line that asks about the same cluster. It is empty if
	// the sections have their details.
	Command    string
	HasBudgets bool
}

// A Section is the pods of one workload that wait for one cause. The first stands for all.
type Section struct {
	Workload cluster.Workload
	Pods     []*v1.Pod
	// Cause is nil if the pods can run. The next fields are then their best node, and the number of nodes that fit.
	Cause      *cluster.Cause
	Best       string
	Fitting    int
	Preemption *cluster.Preemption
	// Details is nil in an overview.
	Details *Decision
}

// linesInOverview keeps it to about one screen.
const linesInOverview = 25

func (p *Pods) writeTo(page *page) {
	if page.format != Table {
		page.verdict(p.Verdict)
		writeFindings(page, p.Findings)
	}
	slices.SortStableFunc(p.Sections, func(a, b *Section) int {
		return cmp.Or(compareBools(a.Cause == nil, b.Cause == nil), cmp.Compare(len(b.Pods), len(a.Pods)))
	})
	if len(p.Sections)+len(p.Stuck) == 0 {
		page.line("No pod is waiting for a node.")
	} else if len(p.Sections) > 1 || len(p.Stuck) > 0 || p.Command != "" {
		p.writeOverview(page)
	}
	zones := newZoneCounter(p.Snapshot)
	for _, s := range p.Sections {
		if s.Details != nil {
			s.writeDetails(page, zones, p.HasBudgets)
		}
	}
	writeFixes(page, p.Fixes)
	writeLoad(page, p.Snapshot, p.Snapshot)
}

func (p *Pods) writeOverview(page *page) {
	var rows [][]string
	for _, w := range slices.SortedFunc(maps.Keys(p.Stuck), func(a, b cluster.Workload) int { return cmp.Compare(a.String(), b.String()) }) {
		r := p.Stuck[w]
		rows = append(rows, []string{"-", w.String(), fmt.Sprintf("stuck with %d/%d ready and %d updated: %s", r.Ready, r.Desired, r.Updated, r.Why)})
	}
	waiting, fitting := 0, 0
	for _, s := range p.Sections {
		if waiting += len(s.Pods); s.Cause == nil {
			fitting += len(s.Pods)
		}
		rows = append(rows, []string{strconv.Itoa(len(s.Pods)), s.Workload.String(), s.gist()})
	}
	if waiting > 0 {
		page.line("%s, each on its own: %d with no node, %d with one.", count(waiting, "pod"), waiting-fitting, fitting)
	}
	if len(p.Stuck) > 0 {
		page.line("Stuck: %s.", count(len(p.Stuck), "workload"))
	}
	page.gap()
	page.header("PODS", "WORKLOAD", "CAUSE")
	listed := min(len(rows), page.most(linesInOverview))
	for _, row := range rows[:listed] {
		page.row(row...)
	}
	if listed < len(rows) {
		page.row("", fmt.Sprintf("and %d more", len(rows)-listed), "-n narrows the list, and -o html has all")
	}
	page.gap()
	if p.Command != "" {
		page.notChecked(verdict.Unjudged(p.Findings))
		page.line("For one workload's nodes and fixes:")
		page.code(p.Command + " -workload " + ShellWord(rows[0][1]))
	}
}

// gist is the section in one line.
func (s *Section) gist() string {
	switch {
	case s.Cause == nil:
		return fmt.Sprintf("fits on %s, best on %s", count(s.Fitting, "node"), s.Best)
	case s.Preemption != nil && s.Preemption.Node != "":
		return fmt.Sprintf("%s; it fits on %s in place of %s", s.Cause, s.Preemption.Node, count(len(s.Preemption.Victims), "pod"))
	default:
		return s.Cause.String()
	}
}

func (s *Section) writeDetails(page *page, zones *zoneCounter, hasBudgets bool) {
	pod, r := s.Pods[0], s.Details
	title := pod.Namespace + "/" + pod.Name
	if len(s.Pods) > 1 {
		title += " and " + strconv.Itoa(len(s.Pods)-1) + " more"
	}
	page.gap()
	page.heading(s.Workload.String())
	if s.Cause != nil {
		page.line("%s: %s.", title, s.Cause)
		page.line("In the scheduler's words: %s", r.Summary)
	} else {
		page.line("%s: %s", title, r.Summary)
	}
	r.writeNodes(page)
	if r.turnsOnReplicas() {
		writeZones(page, s.Workload, zones.replicasOf(pod), nil)
	}
	page.gap()
	if s.Best != "" {
		r.writeBest(page, s.Best, pod)
	}
	r.writeDisagreement(page)
	if s.Preemption != nil {
		writePreemption(page, s.Preemption, hasBudgets)
	}
	page.notChecked(r.NotChecked)
}
