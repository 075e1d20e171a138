package cluster_test

import (
	"errors"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
)

func named(kind, name string) cluster.Workload {
	return cluster.Workload{Kind: kind, Namespace: "default", Name: name}
}

func TestMissingPods(t *testing.T) {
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
		"a pod of an old set":     {"Deployment", []string{workload("Deployment", "w", 1, "replicas: 2", ""), ofOldSet}, []string{"w-new-1"}},
		"a name that is taken":    {"Deployment", []string{workload("Deployment", "w", 1, "", ""), pod("w-new-1", "", 1, "", "phase: Failed")}, []string{"w-new-2"}},
		"an orphan is adopted":    {"ReplicaSet", []string{workload("ReplicaSet", "w", 1, "", ""), pending("w-0", 1, "")}, nil},
		"another's pod is not":    {"ReplicaSet", []string{workload("ReplicaSet", "w", 1, "", ""), pod("w-0", "Job", 1, "", "")}, []string{"w-rs-new-1"}},
		"a gap in the ordinals":   {"StatefulSet", []string{workload("StatefulSet", "w", 1, "replicas: 3", ""), running("w-1", "StatefulSet", "a1", 1, "")}, []string{"w-0", "w-2"}},
		"a first ordinal":         {"StatefulSet", []string{workload("StatefulSet", "w", 1, "replicas: 2, ordinals: {start: 5}", "")}, []string{"w-5", "w-6"}},
		"a daemon ignores cordon": {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", "")}, []string{"w-a1", "w-b1"}},
		"a daemon that is there":  {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", ""), running("w-x", "DaemonSet", "a1", 1, "")}, []string{"w-b1"}},
		"a daemon's selector":     {"DaemonSet", []string{workload("DaemonSet", "w", 1, "", "nodeSelector: {kubernetes.io/hostname: a1}")}, []string{"w-a1"}},
		"a Job's last completion": {"Job", []string{job("parallelism: 3, completions: 5", "succeeded: 4")}, []string{"w-job-new-1"}},
		"a Job's active pod":      {"Job", []string{job("parallelism: 2", ""), pod("w-0", "Job", 1, "", "")}, []string{"w-job-new-1"}},
		"a suspended Job":         {"Job", []string{job("suspend: true", "")}, nil},
		"a failed Job":            {"Job", []string{job("", "conditions: [{type: Failed, status: 'True'}]")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := []string{
				node("a1", 4, ""), node("c1", 4, "taints: [{key: k, effect: NoSchedule}]"),
				node("b1", 4, "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"),
			}
			snap, pods, err := snapshot(t, append(nodes, c.documents...)...).MissingPods(named(c.kind, "w"))
			if err != nil {
				t.Fatal(err)
			}
			same(t, names(pods), c.want)
			// Once they are placed, none is missing.
			placed := must(snap.Place(t.Context(), pods, cluster.Options{}))
			_, pods, _ = placed.Snapshot.MissingPods(named(c.kind, "w"))
			same(t, placed.Unplaced()+len(pods), 0)
		})
	}
}

func TestADeploymentsNewPodsAreSpreadByDefault(t *testing.T) {
	snap, pods, err := snapshot(t, node("a1", 64, ""), node("b1", 32, ""), workload("Deployment", "web", 1, "", "")).Scale(named("Deployment", "web"), 2)
	if err != nil {
		t.Fatal(err)
	}
	answer := must(snap.Place(t.Context(), pods, cluster.Options{}))
	same(t, places(answer), "web-new-1:a1 web-new-2:b1")
	same(t, answer.NotChecked, nil)
	same(t, snap.WorkloadOf(pods[0]), named("Deployment", "web"))
}

func TestAStatefulSetUsesItsOldClaims(t *testing.T) {
	templates := "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: " + claimSpec("local", "1Gi") + "}]"
	snap, pods, err := snapshot(t, claim("data-db-0", "local", "5Gi")).Apply(parse(t, workload("StatefulSet", "db", 1, templates, ""), claim("data-db-0", "local", "7Gi")))
	if err != nil {
		t.Fatal(err)
	}
	sizes := map[string]string{}
	for _, c := range snap.Objects().PersistentVolumeClaims {
		sizes[c.Name] = c.Spec.Resources.Requests.Storage().String()
	}
	same(t, sizes, map[string]string{"data-db-0": "5Gi", "data-db-1": "1Gi"})
	same(t, pods[1].Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "data-db-1")
}

func TestApplyAdmitsByTheManifestsOwnClasses(t *testing.T) {
	_, pods, err := snapshot(t, pending("old", 1, "")).Apply(parse(t,
		workload("Deployment", "web", 1, "", "priorityClassName: polite"), priorityClasses, pending("old", 1, ""), pending("bare", 1, "")))
	if err != nil {
		t.Fatal(err)
	}
	same(t, names(pods), []string{"bare", "web-new-1"})
	same(t, [2]int32{*pods[0].Spec.Priority, *pods[1].Spec.Priority}, [2]int32{5, 10})
}

func TestFaultyWorkloads(t *testing.T) {
	snap := snapshot(t, workload("Deployment", "web", 1, "", ""), workload("DaemonSet", "agent", 1, "", ""), "{kind: ReplicaSet, metadata: {name: empty}}")
	for _, c := range []struct {
		workload cluster.Workload
		replicas int32
		want     error
	}{
		{named("Deployment", "typo"), 1, cluster.ErrMissingObject},
		{named("CronJob", "web"), 1, cluster.ErrInvalidWorkload},
		{named("DaemonSet", "agent"), 1, cluster.ErrInvalidWorkload},
		{named("ReplicaSet", "empty"), 1, cluster.ErrInvalidWorkload},
		{named("Deployment", "web"), -1, cluster.ErrInvalidWorkload},
		{named("Deployment", "web"), 2_000_000_000, cluster.ErrInvalidWorkload},
	} {
		if _, _, err := snap.Scale(c.workload, c.replicas); !errors.Is(err, c.want) {
			t.Errorf("%s to %d: got %v, want %v", c.workload, c.replicas, err, c.want)
		}
	}
}
