package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const (
	// Beyond this many workloads, the table draws no zones.
	workloadsWithZones = 4
	// The table goes through the nodes for so many workloads, and lists so many findings.
	workloadsExplained, findingsListed = 5, 20
)

// A whatIfTable shows how a change ends: its verdict, then each workload, then the details.
type whatIfTable struct {
	input *input
	whatIfReport
	workloads []*placedWorkload
}

type placedWorkload struct {
	cluster.Workload
	cluster.WorkloadResult
	// first is the first of its pods that the question is about. It may be nil.
	first *v1.Pod
	// nodes and zones count those that have a node.
	placed, unplaced int
	nodes, zones     map[string]int
	// stuck is the first pod with no node, and why is its report on the cluster as it ends up.
	stuck cluster.Placement
	why   *report
}

func (t *whatIfTable) gather(ctx context.Context) error {
	byName := map[cluster.Workload]*placedWorkload{}
	for name, result := range t.Workloads {
		byName[name] = &placedWorkload{Workload: name, WorkloadResult: result, nodes: map[string]int{}, zones: map[string]int{}}
	}
	t.workloads = slices.SortedFunc(maps.Values(byName), func(a, b *placedWorkload) int {
		return cmp.Or(compareBools(a.Why == "", b.Why == ""), cmp.Compare(a.String(), b.String()))
	})
	after, explained := *t.input, 0
	after.snapshot = t.Snapshot
	for _, p := range t.Pods {
		pod, w := after.snapshot.Pod(p.Pod.Namespace, p.Pod.Name), byName[p.Workload]
		w.first = cmp.Or(w.first, pod)
		if p.Node != "" {
			w.placed++
			w.nodes[p.Node]++
			if zone := after.snapshot.Node(p.Node).Labels[v1.LabelTopologyZone]; zone != "" {
				w.zones[zone]++
			}
			continue
		}
		if w.unplaced++; w.why != nil || explained == workloadsExplained || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		decision, err := after.snapshot.Decide(ctx, pod, after.options)
		if err != nil {
			return err
		}
		w.stuck, w.why, explained = p, after.describe(decision), explained+1
	}
	return nil
}

func (t *whatIfTable) writeTo(page *page) {
	page.line("Verdict: %s.", t.Verdict)
	writeFindings(page, t.Findings)
	page.gap()
	if len(t.failed) > 0 {
		page.line("Failure of %s: %s affected.", someNames(t.failed, page.width/3), count(len(t.workloads), "workload"))
	}
	if len(t.drained) > 0 {
		t.writeDrainOutcome(page)
	} else if len(t.Pods) > 0 {
		page.line("%d/%d pods get a node.", len(t.Pods)-t.Unplaced(), len(t.Pods))
	}
	if t.Price != nil {
		writeOrder(page, t.Bought, *t.Price)
	} else {
		writeGrowth(page, t.Growth)
	}
	if len(t.drained) > 0 {
		t.input.writeDrain(page, t.whatIfReport)
	}
	// A drain's tree says where each pod goes, so then only the other workloads are listed.
	shown := slices.DeleteFunc(slices.Clone(t.workloads), t.isShownByDrain())
	writeWorkloads(page, shown)
	zones := newZoneCounter(t.Snapshot)
	for _, w := range shown {
		w.writeDetails(page, zones, len(shown))
	}
	page.gap()
	page.notChecked(t.NotChecked)
}

func (t *whatIfTable) isShownByDrain() func(*placedWorkload) bool {
	moved := map[cluster.Workload]int{}
	for _, m := range t.Moves {
		moved[m.Workload]++
	}
	return func(w *placedWorkload) bool { return moved[w.Workload] >= max(1, w.placed+w.unplaced) }
}

// writeFindings lists all but the notes that other parts of the table show.
func writeFindings(page *page, findings []verdict.Finding) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f verdict.Finding) bool {
		return f.Effect == verdict.EffectNone && (f.Code == verdict.DataLost || f.Code == verdict.NodeLimit || len(verdict.Unjudged([]verdict.Finding{f})) > 0)
	})
	marks := map[verdict.Effect]string{verdict.EffectNo: "✗", verdict.EffectUnknown: "?", verdict.EffectNone: "·"}
	for _, f := range findings[:min(len(findings), findingsListed)] {
		page.row(marks[f.Effect], f.String())
	}
	if more := len(findings) - findingsListed; more > 0 {
		page.row("", fmt.Sprintf("and %d more, which -o json lists", more))
	}
}

func writeWorkloads(page *page, workloads []*placedWorkload) {
	if page.gap(); len(workloads) == 0 {
		return
	}
	page.row("WORKLOAD", "READY", "UPDATED", "LOWEST", "PROGRESS", "NODES")
	for _, w := range workloads {
		page.row(w.String(), fmt.Sprintf("%d/%d", w.Ready, w.Desired), strconv.Itoa(w.Updated), strconv.Itoa(w.LowestReady), progressOf(w.WorkloadResult), w.where(page.width/3))
	}
}

// progressOf draws a workload's ready pods from the start to the end. A full block stands for
// all that it wants, and each mark shows the lowest point of its stretch of the way.
func progressOf(w cluster.WorkloadResult) string {
	const mostMarks = 12
	levels, steps := []rune("_▁▂▃▄▅▆▇█"), w.Steps
	if len(steps) == 0 {
		steps = []cluster.Step{{Old: w.Ready}}
	}
	ready := func(s cluster.Step) int { return s.Old + s.New }
	full, marks := max(w.Desired, ready(steps[0]), 1), min(len(steps), mostMarks)
	var picture []rune
	for i := range marks {
		stretch := steps[i*len(steps)/marks : (i+1)*len(steps)/marks]
		lowest := ready(slices.MinFunc(stretch, func(a, b cluster.Step) int { return cmp.Compare(ready(a), ready(b)) }))
		level := min(lowest, full) * (len(levels) - 1) / full
		picture = append(picture, levels[max(level, min(lowest, 1))])
	}
	if w.Updated < w.Desired && w.Why != "" {
		return string(picture) + " ✗"
	}
	return string(picture) + " ✓"
}

func writeGrowth(page *page, g cluster.Growth) {
	for _, template := range slices.Sorted(maps.Keys(g.Added)) {
		page.line("That takes %s like %s.", count(g.Added[template], "new node"), template)
	}
	if g.AtLimit {
		page.line("More would help, but the limit is %d.", cluster.DefaultMaxNodes)
	}
}

func (w *placedWorkload) where(width int) string {
	var parts, nodes []string
	for _, node := range slices.Sorted(maps.Keys(w.nodes)) {
		if n := w.nodes[node]; n > 1 {
			node = fmt.Sprintf("%s ×%d", node, n)
		}
		nodes = append(nodes, node)
	}
	if len(nodes) > 0 {
		parts = append(parts, someNames(nodes, width))
	}
	if w.unplaced > 0 {
		parts = append(parts, fmt.Sprintf("%d with no node", w.unplaced))
	}
	return strings.Join(parts, "; ")
}

func (w *placedWorkload) writeDetails(page *page, zones *zoneCounter, workloads int) {
	if w.why != nil {
		page.gap()
		page.line("%s: %s", w.stuck.Pod, w.why.Summary)
		w.why.writeNodes(page)
		for _, template := range slices.Sorted(maps.Keys(w.stuck.OnNewNode)) {
			page.line("A new node like %s would not help: %s.", template, w.stuck.OnNewNode[template])
		}
	}
	if worthDrawing := w.why != nil && w.why.turnsOnReplicas() || workloads <= workloadsWithZones && w.placed > 1; worthDrawing {
		// The counter has the cluster as it ends, and the picture tells the new pods from the others.
		others := zones.replicasOf(w.first)
		if w.first.Spec.NodeName != "" {
			others[zones.snapshot.Node(w.first.Spec.NodeName).Labels[v1.LabelTopologyZone]]++
		}
		for zone, added := range w.zones {
			others[zone] -= added
		}
		delete(others, "")
		writeZones(page, w.Workload, others, w.zones)
	}
}
