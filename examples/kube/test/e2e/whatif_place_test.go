package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
)

// A placeCase applies manifests to a cluster at rest. Its nodes leave the scheduler
// no choice in how many pods of an app each gets.
type placeCase struct {
	name               string
	running, manifests []string
	// These say what really happens, so that a case keeps testing what it is named for.
	created, pending int
}

func placeCases() []placeCase {
	nodes := []string{nodeYAML("a1", 3, ""), nodeYAML("a2", 2, ""), nodeYAML("b1", 2, ""), barePodYAML("old", "nodeName: b1")}
	with := func(more ...string) []string { return slices.Concat(nodes, more) }
	apart := func(app string) string { return required("podAntiAffinity", app) }
	volumes := with(localClass, localVolumeYAML("on-a1", "a1"), localVolumeYAML("on-b1", "b1"))
	const ephemeralVolume = "volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {" + localClaimSpec + "}}}]"
	return []placeCase{
		{"a Deployment by resources", nodes, []string{workloadYAML("Deployment", "web", "replicas: 8", "")}, 8, 2},
		{"a Deployment by anti-affinity", nodes, []string{workloadYAML("Deployment", "web", "replicas: 5", apart("web"))}, 5, 2},
		{"a Deployment by spread", nodes, []string{workloadYAML("Deployment", "web", "replicas: 7", hardSpread(byHost, "web", "matchLabelKeys: [pod-template-hash]"))}, 7, 2},
		{"an ordered StatefulSet by anti-affinity", nodes, []string{workloadYAML("StatefulSet", "db", "replicas: 6, ordinals: {start: 8}", apart("db"))}, 4, 1},
		{"an ordered StatefulSet by volumes", volumes, []string{workloadYAML("StatefulSet", "db", "replicas: 5, "+localClaims, "")}, 3, 1},
		{"a parallel StatefulSet by volumes", volumes, []string{workloadYAML("StatefulSet", "db", fields("replicas: 5", parallel, localClaims), "")}, 5, 3},
		{"a parallel StatefulSet by spread", nodes, []string{workloadYAML("StatefulSet", "db", "replicas: 6, "+parallel, hardSpread(byHost, "db", ""))}, 6, 1},
		{"a Job by resources", nodes, []string{workloadYAML("Job", "batch", "parallelism: 9, completions: 7", "")}, 7, 1},
		{"a Job by ephemeral volumes", volumes, []string{workloadYAML("Job", "batch", "parallelism: 3", ephemeralVolume)}, 3, 1},
		{"a suspended Job", nodes, []string{workloadYAML("Job", "batch", "suspend: true", "")}, 0, 0},
		{
			"DaemonSets by resources, taints and selectors",
			with(
				nodeYAML("c1", 0, ""), nodeYAML("c2", 2, "taints: [{key: gpu, effect: NoSchedule}]"),
				nodeYAML("c3", 2, "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"),
			),
			[]string{
				workloadYAML("DaemonSet", "logs", "", ""),
				workloadYAML("DaemonSet", "gpu", "", "nodeSelector: {"+byZone+": c}, tolerations: [{key: gpu, operator: Exists}]"),
			},
			8, 2,
		},
	}
}

func TestAppliedWorkloadsArePlacedAsPredicted(t *testing.T) {
	plane := newLiveCluster(t)
	for _, test := range placeCases() {
		plane.run(test.name, test.run)
	}
}

func (test placeCase) run(c *liveCluster) {
	c.apply(documents(test.running...))
	c.settle()
	before := c.snapshot()
	backlog, err := before.Apply(c.manifests(test.manifests...))
	c.check(err)
	c.apply(documents(test.manifests...))
	c.wantPlacedAsPredicted(before, backlog.Snapshot, backlog.Pods, test.created, test.pending)
}

func TestScaledWorkloadsArePlacedAsPredicted(t *testing.T) {
	newLiveCluster(t).run("a Deployment and then a StatefulSet", func(c *liveCluster) {
		c.apply(documents(
			nodeYAML("a1", 8, ""), nodeYAML("b1", 3, ""), localClass, localVolumeYAML("first", "a1"), localVolumeYAML("second", "a1"),
			workloadYAML("Deployment", "web", "replicas: 2", hardSpread(byZone, "web", "matchLabelKeys: [pod-template-hash]")),
			workloadYAML("StatefulSet", "db", localClaims, ""),
		))
		c.settle()
		scale := func(kind, app string, replicas int32, created, pending int) {
			before := c.snapshot()
			backlog, err := before.Scale(whatif.Workload{Kind: kind, Namespace: namespace, Name: app}, replicas)
			c.check(err)
			c.scale(whatif.Workload{Kind: kind, Namespace: namespace, Name: app}, replicas)
			others := slices.DeleteFunc(before.PodsOn(""), func(pod *v1.Pod) bool { return slices.Contains(backlog.Pods, pod) })
			c.wantPlacedAsPredicted(before, backlog.Snapshot, append(others, backlog.Pods...), created, pending)
		}
		scale("Deployment", "web", 9, 7, 2)
		scale("StatefulSet", "db", 5, 2, 3)
	})
}

// wantPlacedAsPredicted places the pods on snap, and compares that with what becomes
// of the real cluster, which was as in before until the test changed it.
func (c *liveCluster) wantPlacedAsPredicted(before, snap *whatif.Snapshot, pods []*v1.Pod, created, pending int) {
	c.t.Helper()
	predicted, summaries := must(snap.Place(c.t.Context(), pods, whatif.Options{})), map[string]string{}
	for _, p := range predicted.Pods {
		summaries[p.Pod.Name] = p.Summary
	}

	c.settle()
	after := c.snapshot()
	if got := len(after.Objects().Pods) - len(before.Objects().Pods); got != created || len(after.PodsOn("")) != pending {
		c.t.Errorf("%d pods were created and %d are pending, want %d and %d", got, len(after.PodsOn("")), created, pending)
	}
	wantPredicted(c.t, "all pods", census(predicted.Snapshot, func(pod *v1.Pod) string { return summaries[pod.Name] }), census(after, filterMessage))
	wantPredicted(c.t, "what the controllers made", outlines(predicted.Snapshot), outlines(after))
	wantPredicted(c.t, "the claims", claimOutlines(predicted.Snapshot), claimOutlines(after))
}

// outlines has a line for each pod, with what its controller gave it that is neither
// random nor a hash.
func outlines(snap *whatif.Snapshot) (lines []string) {
	for _, pod := range snap.Objects().Pods {
		w, labels := snap.WorkloadOf(pod), maps.Clone(pod.Labels)
		for _, key := range []string{
			appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, "pod-template-generation", batchv1.ControllerUidLabel, "controller-uid",
		} {
			delete(labels, key)
		}
		if w.Kind == "StatefulSet" {
			delete(labels, v1.LabelTopologyZone) // Which ordinal goes where is up to chance.
		}
		line := fmt.Sprint(w, " ", labels)
		switch w.Kind {
		case "StatefulSet":
			line += " named " + pod.Name
			for _, volume := range pod.Spec.Volumes {
				line += fmt.Sprintf(", %s from %s", volume.Name, volume.PersistentVolumeClaim.ClaimName)
			}
		case "DaemonSet":
			line += " for " + pod.Spec.Affinity.NodeAffinity.String()
			for _, toleration := range pod.Spec.Tolerations {
				line += fmt.Sprintf(", tolerates %s:%s", toleration.Key, toleration.Effect)
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// claimOutlines lists the claims by name, or by app if they belong to a pod, and then
// the volumes that are taken. A prediction also holds the claims of a StatefulSet's
// pods that are not created yet, ready for a later Place. Those are left out.
func claimOutlines(snap *whatif.Snapshot) (lines []string) {
	for _, claim := range snap.Objects().PersistentVolumeClaims {
		name := claim.Name
		if owner := metav1.GetControllerOf(claim); owner != nil {
			name = "of a pod of " + snap.Pod(namespace, owner.Name).Labels["app"]
		} else if snap.Pod(namespace, strings.TrimPrefix(name, "data-")) == nil {
			continue
		}
		lines = append(lines, fmt.Sprintf("claim %s: %s of %s", name, claim.Spec.Resources.Requests.Storage(), *claim.Spec.StorageClassName))
		if claim.Spec.VolumeName != "" {
			lines = append(lines, "taken: "+claim.Spec.VolumeName)
		}
	}
	slices.Sort(lines)
	return lines
}
