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
)

// Beyond this many workloads, the table draws no zones.
const workloadsWithZones = 4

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
	why   *Decision
}

// placedWorkloads puts those in trouble first.
func (r WhatIf) placedWorkloads() []*placedWorkload {
	byName := map[cluster.Workload]*placedWorkload{}
	for name, result := range r.Workloads {
		byName[name] = &placedWorkload{Workload: name, WorkloadResult: result, nodes: map[string]int{}, zones: map[string]int{}, why: r.Details[name]}
	}
	for _, p := range r.Pods {
		w := byName[p.Workload]
		w.first = cmp.Or(w.first, r.Snapshot.Pod(p.Pod.Namespace, p.Pod.Name))
		if p.Node == "" {
			if w.unplaced++; w.unplaced == 1 {
				w.stuck = p
			}
			continue
		}
		w.placed++
		w.nodes[p.Node]++
		if zone := r.Snapshot.Node(p.Node).Labels[v1.LabelTopologyZone]; zone != "" {
			w.zones[zone]++
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *placedWorkload) int {
		return cmp.Or(compareBools(a.Why == "", b.Why == ""), cmp.Compare(a.String(), b.String()))
	})
}

func writeWorkloads(page *page, workloads []*placedWorkload) {
	if page.gap(); len(workloads) == 0 {
		return
	}
	page.heading("Workloads")
	page.header("WORKLOAD", "READY", "UPDATED", "LOWEST", "PROGRESS", "NODES")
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
	if isLost := w.Ready < min(w.Desired, ready(steps[0])); isLost || w.Updated < w.Desired && w.Why != "" {
		return string(picture) + " ✗"
	}
	return string(picture) + " ✓"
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
		page.heading("Nodes for " + w.String())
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
