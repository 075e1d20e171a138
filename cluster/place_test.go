package cluster_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestEachPodSeesTheEarlierOnes(t *testing.T) {
	const port = "{kind: Pod, metadata: {name: NAME}, spec: {containers: [{ports: [{hostPort: 80}]}]}}"
	born := func(name, year string) string {
		return strings.Replace(pending(name, 3, ""), "metadata: {", "metadata: {creationTimestamp: '"+year+"-01-01T00:00:00Z', ", 1)
	}
	for name, c := range map[string]struct {
		documents []string
		want      string
	}{
		"room":          {[]string{pending("p-0", 3, ""), pending("p-1", 3, ""), pending("q-0", 1, "")}, "p-0:a1 p-1: q-0:a1"},
		"priority":      {[]string{pending("p-0", 3, ""), pending("q-0", 3, "priority: 1")}, "q-0:a1 p-0:"},
		"age":           {[]string{pending("o-0", 3, ""), born("p-0", "2021"), born("q-0", "2020")}, "q-0:a1 p-0: o-0:"},
		"ports":         {[]string{strings.Replace(port, "NAME", "p-0", 1), strings.Replace(port, "NAME", "p-1", 1)}, "p-0:a1 p-1:"},
		"anti-affinity": {[]string{pending("p-0", 1, byHost("podAntiAffinity", "q")), pending("q-0", 1, "")}, "p-0:a1 q-0:"},
		"a later pod":   {[]string{pending("p-0", 1, byHost("podAffinity", "q")), pending("q-0", 1, "")}, "p-0:a1 q-0:a1"},
		"volumes": {
			[]string{localClass, localVolume("v", "a1"), claim("c0", "local", "1Gi"), claim("c1", "local", "1Gi"), pending("p-0", 1, uses("c0")), pending("p-1", 1, uses("c1"))},
			"p-0:a1 p-1:",
		},
		"storage": {
			[]string{lvm, claim("c0", "lvm", "6Gi"), claim("c1", "lvm", "6Gi"), pending("p-0", 1, uses("c0")), pending("p-1", 1, uses("c1"))},
			"p-0:a1 p-1:",
		},
		"a shared claim": {[]string{lvm, claim("c0", "lvm", "6Gi"), pending("p-0", 1, uses("c0")), pending("p-1", 1, uses("c0"))}, "p-0:a1 p-1:a1"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append(c.documents, node("a1", 4, ""))...)
			answer := must(snap.Place(t.Context(), waiting(snap), cluster.Options{}))
			same(t, places(answer), c.want)
			same(t, len(waiting(answer.Snapshot)), answer.Unplaced())
		})
	}
}

func TestOrderedPodsStopAtTheFirstWithoutANode(t *testing.T) {
	for policy, want := range map[string]string{"OrderedReady": "not created while default/db-1 has no node", "Parallel": "0/1 nodes are available: 1 Insufficient cpu."} {
		answer := placeAll(t, must(snapshot(t, node("a1", 4, "")).Apply(parse(t, workload("StatefulSet", "db", 3, "replicas: 4, podManagementPolicy: "+policy, "")))))
		same(t, places(answer), "db-0:a1 db-1: db-2: db-3:")
		same(t, answer.Pods[3].Summary, want)
		same(t, answer.Snapshot.Pod("default", "db-3") != nil, policy == "Parallel")
	}
}

func TestPlaceReportsProgress(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), pending("p-0", 3, ""), pending("p-1", 3, ""))
	var calls [][2]int
	must(snap.Place(t.Context(), waiting(snap), cluster.Options{Progress: func(done, total int) { calls = append(calls, [2]int{done, total}) }}))
	same(t, calls, [][2]int{{1, 2}, {2, 2}})
}

func TestGrow(t *testing.T) {
	const closed = "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"
	three := []string{pending("p-0", 3, ""), pending("p-1", 3, ""), pending("p-2", 3, "")}
	for name, c := range map[string]struct {
		documents []string
		limit     int
		want      string
		added     map[string]int
	}{
		"as many as needed":    {three, 0, "p-0:a1 p-1:a1-copy-1 p-2:a1-copy-2", map[string]int{"a1": 2}},
		"up to the limit":      {three, 1, "p-0:a1 p-1:a1-copy-1 p-2:", map[string]int{"a1": 1}},
		"the first that helps": {[]string{pending("p-0", 6, "")}, 0, "p-0:b1-copy-1", map[string]int{"b1": 1}},
		"none that helps":      {[]string{pending("p-0", 9, "")}, 0, "p-0:", nil},
		"a name that is taken": {[]string{node("b1-copy-1", 1, ""), pending("p-0", 6, "")}, 0, "p-0:b1-copy-2", map[string]int{"b1": 1}},
		"a DaemonSet takes room": {
			[]string{workload("DaemonSet", "agent", 2, "", ""), running("x-0", "", "a1", 4, ""), pending("p-0", 3, "")}, 0, "p-0:b1-copy-1", map[string]int{"b1": 1},
		},
		"so does its pod alone": {[]string{running("agent-0", "DaemonSet", "a1", 2, ""), pending("p-0", 3, "")}, 0, "p-0:b1-copy-1", map[string]int{"b1": 1}},
		"a report of its own": {
			[]string{lvm, claim("c0", "lvm", "6Gi"), claim("c1", "lvm", "6Gi"), pending("p-0", 1, uses("c0")), pending("p-1", 1, uses("c1"))},
			0, "p-0:a1 p-1:a1-copy-1", map[string]int{"a1": 1},
		},
		"no volume of its own": {
			[]string{localClass, localVolume("v", "a1"), running("x-0", "", "a1", 4, ""), claim("c0", "local", "1Gi"), pending("p-0", 1, uses("c0"))}, 0, "p-0:", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append([]string{node("a1", 4, ""), node("b1", 8, closed)}, c.documents...)...)
			answer := must(snap.Grow(t.Context(), waiting(snap), cluster.GrowOptions{Templates: []*v1.Node{snap.Node("a1"), snap.Node("b1")}, MaxNodes: c.limit}))
			same(t, places(answer), c.want)
			same(t, answer.Added, c.added)
			same(t, answer.AtLimit, c.limit > 0)
		})
	}
}

func TestACopyHasItsOwnNameInItsLabels(t *testing.T) {
	template := parse(t, `{kind: Node, metadata: {name: m5.large, labels: {kubernetes.io/hostname: h, openebs.io/nodename: m5.large, example.com/host: h,
		node.kubernetes.io/instance-type: m5.large, pool: m5.large}}, status: {allocatable: {cpu: 2, pods: 9}}}`).Nodes
	answer := must(new(cluster.Snapshot).Grow(t.Context(), parse(t, pending("p", 1, "")).Pods, cluster.GrowOptions{Templates: template}))
	const name = "m5.large-copy-1"
	same(t, answer.Snapshot.Node(name).Labels, map[string]string{
		v1.LabelHostname: name, "openebs.io/nodename": name, "example.com/host": name, v1.LabelInstanceTypeStable: "m5.large", "pool": "m5.large",
	})
}

func TestGrowSaysWhyANewNodeWouldNotHelp(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), pending("o-0", 3, ""), pending("o-1", 3, ""), pending("p-0", 9, ""), pending("p-1", 9, ""))
	answer := must(snap.Grow(t.Context(), waiting(snap), cluster.GrowOptions{Templates: snap.Nodes()}))
	same(t, answer.NewNodes, []string{"a1-copy-1"})
	for _, p := range answer.Pods[2:] {
		same(t, p.OnNewNode, map[string]string{"a1": "Insufficient cpu"})
	}
}

func TestAPodThatMightPreemptSaysSo(t *testing.T) {
	const gap = "preemption: the scheduler may make room for Pod/default/p-0 by evicting pods of a lower priority"
	for spec, want := range map[string][]string{"": nil, "priority: 9": {gap}, "priority: 9, preemptionPolicy: Never": nil} {
		snap := snapshot(t, node("a1", 4, ""), running("x-0", "", "a1", 4, ""), pending("p-0", 3, spec))
		same(t, must(snap.Place(t.Context(), waiting(snap), cluster.Options{})).NotChecked, want)
	}
}
