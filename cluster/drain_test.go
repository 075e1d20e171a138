package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// fates gives "pod:wave:node" for each eviction, with a question mark if it is retryable.
func fates(answer *cluster.Drain) string {
	list := []string{string(answer.Outcome)}
	for _, e := range answer.Moves {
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
			[]string{workload("StatefulSet", "db", 5, "replicas: 2, ordinals: {start: 9}", ""), running("db-9", "StatefulSet", "a1", 5, ""), running("db-10", "StatefulSet", "a1", 5, "")},
			false, "strands db-10:1: db-9:1:",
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
	same(t, answer.Moves[0].NotReplaced, cluster.NoController)
	same(t, answer.Moves[0].LostData, []string{"cache"})
	same(t, answer.Moves[2].NotReplaced, cluster.AlreadyFinished)
	same(t, answer.Budgets[0].Warning, "it selects no pod in namespace default")
	same(t, names(answer.Snapshot.PodsOn("a1")), []string{"agent-0"})
	same(t, names(answer.Snapshot.PodsOn("b1")), []string{"db-0", "web-0-moved-1"})
}

func TestQuestionsChainOnTheSnapshotThatResults(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), running("web-0", "", "a1", 1, ""), running("web-1", "", "a1", 1, ""), running("web-2", "", "a1", 1, ""), budget("web", "minAvailable: 1", ""))
	var allowed []bool
	for _, name := range names(snap.PodsOn("a1")) {
		answer := must(snap.Evict(t.Context(), []cluster.Key{{Namespace: "default", Name: name}}, cluster.Options{}))
		allowed, snap = append(allowed, answer.Pods[0].Allowed), answer.Snapshot
	}
	same(t, allowed, []bool{true, true, false})
}

func drainA1(t *testing.T, snap *cluster.Snapshot) *cluster.Drain {
	t.Helper()
	return must(snap.Drain(t.Context(), []string{"a1"}, cluster.DrainOptions{}))
}

func TestDrainsThatEndWorseThanTheyLook(t *testing.T) {
	a1 := node("a1", 4, "")
	unreachable := strings.Replace(a1, "status: {", "status: {conditions: [{type: Ready, status: Unknown}], ", 1)
	const crashing = "phase: Running, conditions: [{type: Ready, status: 'False'}], containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]"
	for name, c := range map[string]struct {
		documents     []string
		want, warning string
	}{
		"an unreachable node": {
			[]string{unreachable, running("db-0", "StatefulSet", "a1", 1, ""), running("web-0", "ReplicaSet", "a1", 1, "")}, "strands db-0:1: web-0:1:b1", "a1 is unreachable",
		},
		"a crashing replica": {
			[]string{a1, running("web-0", "ReplicaSet", "a1", 1, ""), pod("web-1", "ReplicaSet", 1, "nodeName: a1", crashing), budget("web", "minAvailable: 1", "")},
			"drains web-0:2:b1? web-1:1:b1", "default/web-1 is in CrashLoopBackOff",
		},
		"an unready predecessor": {
			[]string{a1, workload("StatefulSet", "db", 1, "replicas: 2", ""), pod("db-0", "StatefulSet", 1, "nodeName: b1", crashing), running("db-1", "StatefulSet", "a1", 1, "")},
			"strands db-1:1:", "",
		},
		"a Pending pod that wants the same room": {
			[]string{a1, running("web-0", "ReplicaSet", "a1", 3, ""), pod("db-0", "StatefulSet", 3, "", "phase: Pending")},
			"strands web-0:1:", "",
		},
		"a Pending pod that fits nowhere": {
			[]string{a1, running("web-0", "ReplicaSet", "a1", 3, ""), pod("db-0", "StatefulSet", 5, "", "phase: Pending")}, "drains web-0:1:b1", "",
		},
		"a template that names the node": {
			[]string{a1, workload("ReplicaSet", "web", 1, "", "nodeName: a1"), running("web-0", "ReplicaSet", "a1", 1, "")}, "drains web-0:1:a1", "comes back to a1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer := drainA1(t, snapshot(t, append(c.documents, node("b1", 4, ""))...))
			same(t, fates(answer), c.want)
			contains(t, strings.Join(answer.Warnings, "; "), c.warning)
			same(t, len(answer.Warnings) > 0, c.warning != "")
		})
	}
}

func TestAnEvictionCountsAgainstItsJob(t *testing.T) {
	const onDisruption = "podFailurePolicy: {rules: [{action: %s, onPodConditions: [{type: DisruptionTarget}]}]}"
	for spec, want := range map[string][2]cluster.NotReplaced{
		"":                        {},
		"backoffLimit: 0":         {cluster.JobFails, cluster.JobFails},
		"backoffLimit: 1":         {cluster.JobFails, cluster.JobFails},
		"backoffLimit: 2":         {},
		"backoffLimitPerIndex: 1": {},
		"backoffLimit: 0, " + fmt.Sprintf(onDisruption, "Ignore"): {},
		fmt.Sprintf(onDisruption, "FailJob"):                      {cluster.JobFails, cluster.JobFails},
	} {
		answer := drainA1(t, snapshot(t, node("a1", 4, ""), workload("Job", "w", 1, "parallelism: 2, "+spec, ""), running("w-0", "Job", "a1", 1, ""), running("w-1", "Job", "a1", 1, "")))
		same(t, [2]cluster.NotReplaced{answer.Moves[0].NotReplaced, answer.Moves[1].NotReplaced}, want)
	}
}

func TestADrainCanGrowTheCluster(t *testing.T) {
	snap := snapshot(t, node("a1", 4, ""), running("web-0", "ReplicaSet", "a1", 1, ""), running("web-1", "ReplicaSet", "a1", 1, ""), budget("web", "minAvailable: 1", ""))
	same(t, drainA1(t, snap).Moves[1].WaitsFor.Name, "web-0")

	answer := must(snap.Drain(t.Context(), []string{"a1"}, cluster.DrainOptions{Templates: snap.Nodes()}))
	same(t, fates(answer), "drains web-0:1:a1-copy-1 web-1:2:a1-copy-1?")
	again := must(answer.Snapshot.Drain(t.Context(), answer.NewNodes, cluster.DrainOptions{Templates: snap.Nodes()}))
	same(t, names(again.Snapshot.PodsOn("a1-copy-2")), []string{"web-0-moved-2", "web-1-moved-2"})
}

func TestAVolumeThatPlaceMadeReachesAsFarAsItsDriverSays(t *testing.T) {
	templates := "volumeClaimTemplates: [{metadata: {name: data}, spec: " + claimSpec("disk", "1Gi") + "}]"
	for keys, want := range map[string]string{"": "b1", "topology.kubernetes.io/zone": "a2", "kubernetes.io/hostname": ""} {
		documents := []string{node("a1", 64, ""), node("a2", 2, ""), node("b1", 32, ""), class("disk", "disk.example.com", "WaitForFirstConsumer")}
		for _, name := range []string{"a1", "a2", "b1"} {
			documents = append(documents, "{kind: CSINode, metadata: {name: "+name+"}, spec: {drivers: [{name: disk.example.com, topologyKeys: ["+keys+"]}]}}")
		}
		placed := placeAll(t, must(snapshot(t, documents...).Apply(parse(t, workload("StatefulSet", "db", 1, templates, "")))))
		same(t, places(placed), "db-0:a1")
		same(t, drainA1(t, placed.Snapshot).Moves[0].To, want)
	}
}

func TestBudgetsFollowAScaleUp(t *testing.T) {
	const one = "observedGeneration: 2, expectedPods: 1, currentHealthy: 1, "
	for _, c := range []struct {
		spec, status string
		want         int64
	}{
		{"minAvailable: 1", one + "desiredHealthy: 1", 3},
		{"maxUnavailable: 1", one + "disruptionsAllowed: 1", 1},
		{"minAvailable: 50%", one + "desiredHealthy: 1", 2},
	} {
		snap := snapshot(t, node("a1", 4, ""), workload("StatefulSet", "db", 1, "", ""), running("db-0", "StatefulSet", "a1", 1, ""), budget("db", c.spec, c.status))
		placed := placeAll(t, must(snap.Scale(named("StatefulSet", "db"), 4)))
		same(t, drainA1(t, placed.Snapshot).Budgets[0].Allowance, c.want)
	}
}

func TestAnEditedBudget(t *testing.T) {
	const status = "observedGeneration: 2, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1"
	rest := []string{node("a1", 4, ""), node("b1", 4, ""), running("web-0", "ReplicaSet", "a1", 1, "")}
	original, edited := budget("web", "minAvailable: 1", status), budget("web", "minAvailable: 0", status)

	same(t, drainA1(t, snapshot(t, append(rest, original, edited)...)).Outcome, cluster.DrainCompletes)
	same(t, drainA1(t, must(snapshot(t, append(rest, original)...).Apply(parse(t, edited))).Snapshot).Outcome, cluster.DrainCompletes)
	contains(t, drainA1(t, snapshot(t, append(rest, edited)...)).Budgets[0].Warning, "does not follow from its spec")
}
