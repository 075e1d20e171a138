package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func TestTheCauseIsThatOfTheNearestNode(t *testing.T) {
	const (
		cordon = "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"
		zone   = "topology.kubernetes.io/zone"
	)
	// The cordoned node comes first by name, and is the emptiest.
	base := []string{
		node("a0", 8, cordon), node("a1", 8, ""), running("x-1", "", "a1", 6, ""), node("b1", 8, ""), running("x-2", "", "b1", 5, ""),
		node("c0", 8, "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]"), node("c1", 8, "taints: [{key: gpu, effect: NoSchedule}]"),
		node("d1", 8, "taints: [{key: one, effect: NoSchedule}, {key: two, effect: NoExecute}]"), running("x-3", "", "d1", 8, ""),
	}
	for name, c := range map[string]struct {
		cpus       int
		spec, want string
	}{
		"it fits":           {1, "", "<nil>"},
		"a slip":            {1, "nodeSelector: {" + zone + ": zone-bb}", "on a1, " + zone + "=zone-bb is required, and no node has that: the values of " + zone + " are zone-a, zone-b, zone-c and zone-d"},
		"no Windows node":   {1, "nodeSelector: {kubernetes.io/os: windows}", "on a1, kubernetes.io/os=windows is required, and no node has the label kubernetes.io/os"},
		"its zone's taint":  {1, "nodeSelector: {" + zone + ": zone-c}", "on c1, the taint gpu:NoSchedule is not tolerated"},
		"no room":           {4, "", "on b1, insufficient cpu: 4 requested, 3 free of 8"},
		"too large for all": {9, "", "on b1, insufficient cpu: 9 requested, more than any eligible node has even when empty (8 at most)"},
		"only the cordon":   {1, "nodeSelector: {kubernetes.io/hostname: a0}", "on a0, the node is cordoned"},
		"several things": {1, "nodeSelector: {" + zone + ": zone-d}",
			"on d1, the taint one:NoSchedule is not tolerated; also, the taint two:NoExecute is not tolerated; also, insufficient cpu: 1 requested, 0 free of 8"},
		"a gate":          {1, "schedulingGates: [{name: example.com/quota}]", "the pod waits until its scheduling gate example.com/quota is removed"},
		"a missing claim": {1, "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", `persistentvolumeclaim "data" not found`},
	} {
		snap := snapshot(t, append(base, pending("p", c.cpus, c.spec), "{kind: PersistentVolumeClaim, metadata: {name: other}}")...)
		decision, err := snap.Decide(t.Context(), snap.Pod("default", "p"), cluster.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(decision.Cause()); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestHeadroomIsTheMostThatScalingReaches(t *testing.T) {
	web := cluster.Workload{Kind: "Deployment", Namespace: "default", Name: "web"}
	nodes := []string{node("a1", 40, ""), node("b1", 37, "")}
	for name, c := range map[string]struct {
		template string
		more     []string
		want     string
	}{
		"room":             {want: "yes 75 Unschedulable on a1, insufficient cpu"},
		"anti-affinity":    {template: byHost("podAntiAffinity", "web"), want: "no 0 Unschedulable on a1, the node holds"},
		"a quota":          {more: []string{"{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 13}}}"}, want: "yes 11 QuotaExceeded <nil>"},
		"it preempts none": {more: []string{running("low-0", "", "a1", 30, "priority: -5")}, want: "yes 45 Unschedulable"},
	} {
		installed, err := snapshot(t, append(c.more, nodes...)...).Simulate(t.Context(), cluster.SimulateOptions{}, cluster.Apply(parse(t, workload("Deployment", "web", 1, "replicas: 2", c.template))))
		if err != nil {
			t.Fatal(err)
		}
		h, err := installed.Snapshot.Headroom(t.Context(), web, cluster.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(h.Verdict, " ", h.More, " ", h.Limit.Code, " ", h.Cause); !strings.HasPrefix(got, c.want) || h.Replicas != 2 {
			t.Errorf("%s: got %s from %d replicas, want %s", name, got, h.Replicas, c.want)
		}
	}
}
