package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// fates gives "pod:wave:node" for each eviction, with a question mark if it is retryable.
func fates(answer *cluster.Evictions) string {
	list := []string{string(answer.Outcome)}
	for _, e := range answer.Evictions {
		list = append(list, fmt.Sprintf("%s:%d:%s%s", e.Pod.Name, e.Wave, e.To, map[bool]string{true: "?"}[e.Retryable]))
	}
	return strings.Join(list, " ")
}

func TestDrain(t *testing.T) {
	web := func(cpus int, names ...string) string {
		var pods []string
		for _, name := range names {
			pods = append(pods, running(name, "ReplicaSet", "a1", cpus, ""))
		}
		return strings.Join(pods, "\n---\n")
	}
	const spread = "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	spreadOut := []string{running("web-0", "ReplicaSet", "a1", 1, spread), running("web-1", "ReplicaSet", "b1", 1, spread)}
	for name, c := range map[string]struct {
		documents []string
		remove    bool
		want      string
	}{
		"in waves":            {[]string{web(1, "web-0", "web-1", "web-2"), budget("web", "minAvailable: 2", "")}, false, "drains web-0:1:b1 web-1:2:b1? web-2:3:b1?"},
		"no room":             {[]string{web(3, "web-0", "web-1")}, false, "strands web-0:1:b1 web-1:1:"},
		"never":               {[]string{web(1, "web-0"), budget("web", "minAvailable: 1", "")}, false, "blocked web-0:0:"},
		"stranded, then shut": {[]string{web(5, "web-0", "web-1"), budget("web", "minAvailable: 1", "")}, false, "blocked web-0:1: web-1:0:"},
		"until others recover": {
			[]string{web(1, "web-0"), pod("web-1", "ReplicaSet", 1, "nodeName: b1", "phase: Running"), budget("web", "minAvailable: 1", "")}, false, "blocked web-0:0:?",
		},
		"an unready pod's replacement opens it": {
			[]string{web(1, "web-0"), pod("web-1", "ReplicaSet", 1, "nodeName: a1", "phase: Running"), budget("web", "minAvailable: 1", "")}, false, "drains web-0:2:b1? web-1:1:b1",
		},
		"a stale status catches up": {
			[]string{web(1, "web-0"), budget("web", "minAvailable: 0", "observedGeneration: 1, expectedPods: 1")}, false, "drains web-0:2:b1?",
		},
		"a status that counts pods out of sight": {
			[]string{web(1, "web-0", "web-1"), budget("web", "minAvailable: 8", "observedGeneration: 2, expectedPods: 9, currentHealthy: 9, desiredHealthy: 8, disruptionsAllowed: 1")},
			false, "drains web-0:1:b1 web-1:2:b1?",
		},
		"a cordoned node is a domain":   {spreadOut, false, "strands web-0:1:"},
		"a removed node is not":         {spreadOut, true, "drains web-0:1:b1"},
		"the cordon comes with a taint": {[]string{strings.Replace(spreadOut[0], "maxSkew", "nodeTaintsPolicy: Honor, maxSkew", 1), spreadOut[1]}, false, "drains web-0:1:b1"},
		"a pod that tolerates it all":   {[]string{running("web-0", "ReplicaSet", "a1", 9, "tolerations: [{operator: Exists}]")}, false, "drains web-0:1:a1"},
		"a local volume": {
			[]string{
				localVolume("v", "a1"), "{kind: PersistentVolumeClaim, metadata: {name: c}, spec: {volumeName: v}, status: {phase: Bound}}",
				running("db-0", "StatefulSet", "a1", 1, uses("c")),
			}, false, "strands db-0:1:",
		},
		"an ephemeral volume moves": {
			[]string{
				localClass, strings.Replace(localVolume("v", "a1"), "Available", "Bound", 1), localVolume("w", "b1"),
				"{kind: PersistentVolumeClaim, metadata: {name: db-0-tmp}, spec: {volumeName: v}, status: {phase: Bound}}",
				running("db-0", "StatefulSet", "a1", 1, "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: "+claimSpec("local", "1Gi")+"}}}]"),
			}, false, "drains db-0:1:b1",
		},
		"ordered pods wait for each other": {
			[]string{workload("StatefulSet", "db", 1, "", ""), running("db-2", "StatefulSet", "a1", 5, ""), running("db-10", "StatefulSet", "a1", 1, "")},
			false, "strands db-10:1: db-2:1:",
		},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshot(t, append([]string{node("a1", 16, ""), node("b1", 4, "")}, c.documents...)...)
			same(t, fates(must(snap.Drain(t.Context(), []string{"a1"}, cluster.DrainOptions{Remove: c.remove}))), c.want)
		})
	}
}

func TestWhatADrainLeavesAndLoses(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), node("b1", 4, ""), running("agent-0", "DaemonSet", "a1", 1, ""), budget("typo", "minAvailable: 1", "observedGeneration: 2, desiredHealthy: 1"),
		running("bare-0", "", "a1", 1, "volumes: [{name: cache, emptyDir: {}}]"), running("db-0", "StatefulSet", "a1", 1, ""),
		pod("job-0", "Job", 1, "nodeName: a1", "phase: Succeeded"), running("web-0", "ReplicaSet", "a1", 1, ""))
	answer := must(snap.Drain(t.Context(), []string{"a1"}, cluster.DrainOptions{}))
	same(t, fates(answer), "drains bare-0:1: db-0:1:b1 job-0:1: web-0:1:b1")
	same(t, answer.Evictions[0].NotReplaced, cluster.NoController)
	same(t, answer.Evictions[0].LostData, []string{"cache"})
	same(t, answer.Evictions[2].NotReplaced, cluster.AlreadyFinished)
	same(t, answer.Budgets[0].Warning, "it selects no pod in namespace default")
	same(t, names(answer.Snapshot.PodsOn("a1")), []string{"agent-0"})
	same(t, names(answer.Snapshot.PodsOn("b1")), []string{"db-0", "web-0-new"})
}

func TestQuestionsChainOnTheSnapshotThatResults(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), running("web-0", "", "a1", 1, ""), running("web-1", "", "a1", 1, ""), running("web-2", "", "a1", 1, ""), budget("web", "minAvailable: 1", ""))
	var allowed []bool
	for _, name := range names(snap.PodsOn("a1")) {
		answer := must(snap.Evict(t.Context(), []cluster.Key{{Namespace: "default", Name: name}}, cluster.Options{}))
		allowed, snap = append(allowed, answer.Evictions[0].Allowed), answer.Snapshot
	}
	same(t, allowed, []bool{true, true, false})
}
