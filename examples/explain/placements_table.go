package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// Beyond this many workloads, the table draws no zones.
const workloadsWithZones = 4

// A placementTable shows placements by workload.
type placementTable struct {
	input     *input
	answer    *cluster.Placements
	pods      []*v1.Pod
	workloads []*placedWorkload
}

type placedWorkload struct {
	cluster.Workload
	first         *v1.Pod
	total, placed int
	// nodes and zones count the pods placed.
	nodes, zones map[string]int
	// stuck is the first pod with no node, and why is its report on the cluster as it ends up.
	stuck cluster.Placement
	why   *report
	// held counts the pods that a StatefulSet would not create, and whyHeld is the first one's reason.
	held    int
	whyHeld string
}

func (t *placementTable) gather(ctx context.Context) error {
	byKey, byWorkload := map[cluster.Key]*v1.Pod{}, map[cluster.Workload]*placedWorkload{}
	for _, pod := range t.pods {
		byKey[keyOf(pod)] = pod
	}
	after := *t.input
	after.snapshot = t.answer.Snapshot
	for _, p := range t.answer.Pods {
		pod := byKey[p.Pod]
		name := after.snapshot.WorkloadOf(pod)
		w := byWorkload[name]
		if w == nil {
			w = &placedWorkload{Workload: name, first: pod, nodes: map[string]int{}, zones: map[string]int{}}
			byWorkload[name], t.workloads = w, append(t.workloads, w)
		}
		w.total++
		switch {
		case p.Node != "":
			w.placed++
			w.nodes[p.Node]++
			if zone := after.snapshot.Node(p.Node).Labels[v1.LabelTopologyZone]; zone != "" {
				w.zones[zone]++
			}
		case p.WaitsFor != cluster.Key{}:
			w.held, w.whyHeld = w.held+1, cmp.Or(w.whyHeld, p.Summary)
		case w.why == nil:
			decision, err := after.snapshot.Decide(ctx, pod, after.options)
			if err != nil {
				return err
			}
			w.stuck, w.why = p, after.describe(decision)
		}
	}
	return nil
}

func (t *placementTable) writeTo(page *page) {
	total := len(t.answer.Pods)
	page.line("%d/%d pods get a node.", total-t.answer.Unplaced(), total)
	writeGrowth(page, t.answer.Growth)
	if total == 0 {
		page.notChecked(t.answer.NotChecked)
		return
	}
	page.gap()
	page.row("WORKLOAD", "PLACED", "NODES")
	for _, w := range t.workloads {
		page.row(w.String(), fmt.Sprintf("%d/%d", w.placed, w.total), w.where(page.width/3))
	}
	zones := newZoneCounter(t.input.snapshot)
	for _, w := range t.workloads {
		w.writeDetails(page, zones, len(t.workloads))
	}
	page.gap()
	page.notChecked(t.answer.NotChecked)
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
	if stuck := w.total - w.placed - w.held; stuck > 0 {
		parts = append(parts, fmt.Sprintf("%d with no node", stuck))
	}
	if w.held > 0 {
		parts = append(parts, fmt.Sprintf("%d %s", w.held, w.whyHeld))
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
	worthDrawing := w.why != nil && w.why.turnsOnReplicas() || workloads <= workloadsWithZones && w.placed > 1
	if worthDrawing {
		writeZones(page, w.Workload, zones.replicasOf(w.first), w.zones)
	}
}
