package cluster_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func named(kind, name string) cluster.Workload {
	return cluster.Workload{Kind: kind, Namespace: "default", Name: name}
}

func TestTheBacklogOfAWorkload(t *testing.T) {
	job := func(spec, status string) string {
		return "{kind: Job, metadata: {name: w}, spec: {template: {spec: " + podSpec(1, "") + "}, " + spec + "}, status: {" + status + "}}"
	}
	const ofOldSet = "{kind: Pod, metadata: {name: w-abc-1, labels: {app: w, pod-template-hash: abc}, ownerReferences: [{kind: ReplicaSet, name: w-abc, controller: true}]}}"
	for name, c := range map[string]struct {
		kind      string
		documents []string
		want      []string
	}{
		"one by default":          {"Deployment", []string{workload("Deployment", "w", 1, "", "")}, []string{"w-new-1"}},
		"a pod of an old set":     {"Deployment", []string{workload("Deployment", "w", 1, "replicas: 2", ""), ofOldSet}, []string{"w-abc-1", "w-new-1"}},
		"a name that is taken":    {"Deployment", []string{workload("Deployment", "w", 1, "", ""), pod("w-new-1", "", 1, "", "phase: Failed")}, []string{"w-new-2"}},
		"an orphan is adopted":    {"ReplicaSet", []string{workload("ReplicaSet", "w", 1, "", ""), pending("w-0", 1, "")}, []string{"w-0"}},
		"another's pod is not":    {"ReplicaSet", []string{workload("ReplicaSet", "w", 1, "", ""), pod("w-0", "Job", 1, "", "")}, []string{"w-rs-new-1"}},
		"a gap in the ordinals":   {"StatefulSet", []string{workload("StatefulSet", "w", 1, "replicas: 3", ""), running("w-1", "StatefulSet", "a1", 1, "")}, []string{"w-0", "w-2"}},
		"a first ordinal":         {"StatefulSet", []string{workload("StatefulSet", "w", 1, "replicas: 2, ordinals: {start: 5}", "")}, []string{"w-5", "w-6"}},
		"a daemon ignores cordon": {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", "")}, []string{"w-a1", "w-b1"}},
		"a daemon that is there":  {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", ""), running("w-x", "DaemonSet", "a1", 1, "")}, []string{"w-b1"}},
		"a daemon's selector":     {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", "nodeSelector: {kubernetes.io/hostname: a1}")}, []string{"w-a1"}},
		"a Job's last completion": {"Job", []string{job("parallelism: 3, completions: 5", "succeeded: 4")}, []string{"w-job-new-1"}},
		"a Job's active pod":      {"Job", []string{job("parallelism: 2", ""), pod("w-0", "Job", 1, "", "")}, []string{"w-0", "w-job-new-1"}},
		"a surplus waiting pod":   {"ReplicaSet", []string{workload("ReplicaSet", "w", 1, "", ""), pending("w-0", 1, ""), running("w-1", "", "a1", 1, "")}, nil},
		"the oldest kind":         {"ReplicationController", []string{"{kind: ReplicationController, metadata: {name: w}, spec: {template: {metadata: {labels: {app: w}}, spec: " + podSpec(1, "") + "}}}"}, []string{"w-rc-new-1"}},
		"a suspended Job":         {"Job", []string{job("suspend: true", "")}, nil},
		"a failed Job":            {"Job", []string{job("", "conditions: [{type: Failed, status: 'True'}]")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := []string{
				node("a1", 4, ""), node("c1", 4, "taints: [{key: k, effect: NoSchedule}]"),
				node("b1", 4, "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"),
			}
			backlog := must(snapshot(t, append(nodes, c.documents...)...).BacklogOf(named(c.kind, "w")))
			same(t, names(backlog.Pods), c.want)
			// Once they are placed, none is left.
			same(t, must(placeAll(t, backlog).Snapshot.BacklogOf(named(c.kind, "w"))).Pods, nil)
		})
	}
}

func TestADeploymentsNewPodsAreSpreadByDefault(t *testing.T) {
	backlog := must(snapshot(t, node("a1", 64, ""), node("b1", 32, ""), workload("Deployment", "web", 1, "", "")).Scale(named("Deployment", "web"), 2))
	answer := placeAll(t, backlog)
	same(t, places(answer), "web-new-1:a1 web-new-2:b1")
	same(t, answer.NotChecked, nil)
	same(t, backlog.Snapshot.WorkloadOf(backlog.Pods[0]), named("Deployment", "web"))
}

func TestAStatefulSetUsesItsOldClaims(t *testing.T) {
	templates := "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: " + claimSpec("local", "1Gi") + "}]"
	backlog := must(snapshot(t, claim("data-db-0", "local", "5Gi")).Apply(parse(t, workload("StatefulSet", "db", 1, templates, ""))))
	sizes := map[string]string{}
	for _, c := range backlog.Snapshot.Objects().PersistentVolumeClaims {
		sizes[c.Name] = c.Spec.Resources.Requests.Storage().String()
	}
	same(t, sizes, map[string]string{"data-db-0": "5Gi", "data-db-1": "1Gi"})
	same(t, backlog.Pods[1].Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "data-db-1")
}

func TestApplyAdmitsByTheManifestsOwnClasses(t *testing.T) {
	const classes = "{kind: PriorityClass, metadata: {name: polite}, value: 10}\n---\n{kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}"
	backlog := must(snapshot(t, pending("old", 1, "")).Apply(parse(t,
		workload("Deployment", "web", 1, "", "priorityClassName: polite"), classes, pending("old", 1, ""), pending("bare", 1, ""))))
	same(t, names(backlog.Pods), []string{"old", "bare", "web-new-1"})
	same(t, [2]int32{*backlog.Pods[1].Spec.Priority, *backlog.Pods[2].Spec.Priority}, [2]int32{5, 10})
}

func TestFaultyWorkloads(t *testing.T) {
	snap := snapshot(t, workload("Deployment", "web", 1, "", ""), workload("DaemonSet", "agent", 1, "", ""), "{kind: ReplicaSet, metadata: {name: empty}}",
		strings.Replace(workload("Deployment", "astray", 1, "", ""), "app: astray", "app: other", 1))
	for _, c := range []struct {
		workload cluster.Workload
		replicas int32
		want     error
	}{
		{named("Deployment", "typo"), 1, cluster.ErrMissingObject},
		{named("Deployment", "astray"), 1, cluster.ErrInvalidWorkload},
		{named("Rollout", "web"), 1, cluster.ErrInvalidWorkload},
		{named("DaemonSet", "agent"), 1, cluster.ErrInvalidWorkload},
		{named("ReplicaSet", "empty"), 1, cluster.ErrInvalidWorkload},
		{named("Deployment", "web"), -1, cluster.ErrInvalidWorkload},
		{named("Deployment", "web"), 2_000_000_000, cluster.ErrInvalidWorkload},
	} {
		if _, err := snap.Scale(c.workload, c.replicas); !errors.Is(err, c.want) {
			t.Errorf("%s to %d: got %v, want %v", c.workload, c.replicas, err, c.want)
		}
	}
}

func TestApplyKeepsWhatKubectlWould(t *testing.T) {
	job := "{kind: Job, metadata: {name: migrate}, spec: {template: {spec: " + podSpec(1, "") + "}}"
	snap := snapshot(t, job+", status: {succeeded: 1}}", workload("Deployment", "web", 1, "replicas: 2", ""), running("web-0", "", "a1", 1, ""))
	backlog := must(snap.Apply(parse(t, job+"}", workload("Deployment", "web", 1, "", ""))))
	same(t, names(backlog.Pods), []string{"web-new-1"})
	same(t, backlog.NotChecked, nil)

}

func TestApplyAndPlaceShowARolloutThatStalls(t *testing.T) {
	const full = "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}}"
	for name, c := range map[string]struct {
		cpus     int
		more     []string
		unplaced int
	}{"it fits": {2, nil, 0}, "it is too large": {100, nil, 1}, "no room for the surge": {4, nil, 1}, "a quota": {2, []string{full}, 1}} {
		snap := snapshot(t, append(c.more, node("a1", 4, ""), workload("Deployment", "web", 1, "", ""), running("web-0", "", "a1", 1, ""))...)
		answer := placeAll(t, must(snap.Apply(parse(t, workload("Deployment", "web", c.cpus, "", "")))))
		if answer.Unplaced() != c.unplaced || (answer.Verdict == verdict.Yes) != (c.unplaced == 0) {
			t.Errorf("%s: the verdict is %s, with %+v", name, answer.Verdict, answer.Pods)
		}
	}
}

func TestAContainerOutsideItsLimitRangeIsRefused(t *testing.T) {
	snap := snapshot(t, node("a1", 16, ""), "{kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, min: {cpu: 2}, max: {cpu: 4}}]}}")
	for cpus, want := range map[int]string{1: "has cpu 1, under the minimum 2", 3: "1/1 nodes", 5: "has cpu 5, over the maximum 4"} {
		contains(t, must(snap.Decide(t.Context(), parse(t, pending("p", cpus, "")).Pods[0], cluster.Options{})).Summary(), want)
	}
}
