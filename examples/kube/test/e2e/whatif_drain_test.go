package e2e

import (
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
)

// A drainCase drains the node a1.
type drainCase struct {
	name string
	// running is applied first, and comes to rest before the objects in later exist.
	running, later []string
	// These say how the real drain ends, so that a case keeps testing what it is named for.
	outcome        whatif.DrainOutcome
	waves, pending int
}

func drainCases() []drainCase {
	a1, b1, c1 := nodeYAML("a1", 8, ""), nodeYAML("b1", 8, ""), nodeYAML("c1", 8, "")
	return []drainCase{{
		name: "budgets let pods go in waves",
		running: []string{
			a1, workloadYAML("Deployment", "web", "replicas: 3", ""), budgetYAML("web", "maxUnavailable: 1"),
			workloadYAML("StatefulSet", "db", "replicas: 3", ""), budgetYAML("db", "minAvailable: 30%"),
			workloadYAML("DaemonSet", "agent", "", "nodeSelector: {"+byZone+": a}"), barePodYAML("bare", ""),
		},
		later:   []string{b1},
		outcome: whatif.DrainCompletes, waves: 3,
	}, {
		name:    "a cordoned node still counts for hard spread",
		running: []string{a1, b1, c1, workloadYAML("Deployment", "web", "replicas: 3", hardSpread(byHost, "web", ""))},
		outcome: whatif.DrainStrands, waves: 1, pending: 1,
	}, {
		name:    "unless the spread honours taints",
		running: []string{a1, b1, workloadYAML("Deployment", "web", "replicas: 2", hardSpread(byHost, "web", "nodeTaintsPolicy: Honor"))},
		outcome: whatif.DrainCompletes, waves: 1,
	}, {
		name:    "a local volume stays behind",
		running: []string{a1, b1, localClass, localVolumeYAML("on-a1", "a1"), workloadYAML("StatefulSet", "db", localClaims, "")},
		later:   []string{localVolumeYAML("on-b1", "b1")},
		outcome: whatif.DrainStrands, waves: 1, pending: 1,
	}, {
		name:    "ordered pods stop at the first without a node",
		running: []string{a1, workloadYAML("StatefulSet", "db", "replicas: 4", "")},
		later:   []string{nodeYAML("b1", 1, "")},
		outcome: whatif.DrainStrands, waves: 1, pending: 1,
	}, {
		name:    "parallel pods do not",
		running: []string{a1, workloadYAML("StatefulSet", "db", "replicas: 4, "+parallel, "")},
		later:   []string{nodeYAML("b1", 1, "")},
		outcome: whatif.DrainStrands, waves: 1, pending: 3,
	}, {
		name: "one replica under minAvailable 1",
		running: []string{
			a1, workloadYAML("Deployment", "only", "", ""), budgetYAML("only", "minAvailable: 1"), workloadYAML("Deployment", "web", "replicas: 2", ""),
		},
		later:   []string{b1},
		outcome: whatif.DrainBlocked, waves: 1,
	}, {
		name:    "a pending replacement keeps its budget shut",
		running: []string{a1, workloadYAML("Deployment", "web", "replicas: 4", ""), budgetYAML("web", "maxUnavailable: 1")},
		later:   []string{nodeYAML("b1", 1, "")},
		outcome: whatif.DrainBlocked, waves: 2, pending: 1,
	}, {
		name: "a replacement follows the pod that it must be near",
		running: []string{
			a1, workloadYAML("Deployment", "store", "replicas: 2", ""), budgetYAML("store", "maxUnavailable: 1"),
			workloadYAML("Deployment", "client", "", required("podAffinity", "store")),
		},
		later:   []string{b1},
		outcome: whatif.DrainCompletes, waves: 2,
	}}
}

func TestRealDrainsEndAsPredicted(t *testing.T) {
	plane := newLiveCluster(t)
	for _, test := range drainCases() {
		plane.run(test.name, test.run)
	}
}

func (test drainCase) run(c *liveCluster) {
	c.apply(documents(test.running...))
	c.settle()
	c.apply(documents(test.later...))
	c.settle()

	predicted := must(c.snapshot().Drain(c.t.Context(), []string{"a1"}, whatif.DrainOptions{}))
	predictedWaves, summaries := map[string]int{}, map[string]string{}
	for _, e := range predicted.Moves {
		predictedWaves[e.Pod.Name], summaries[e.Replacement.Name] = e.Wave, e.WhyPending
	}

	c.cordon([]string{"a1"})
	waves := c.drain([]string{"a1"}, false)
	after := c.snapshot()
	outcome, pending, numbers := whatif.DrainCompletes, len(after.PodsOn("")), slices.Collect(maps.Values(waves))
	switch {
	case slices.Contains(numbers, 0):
		outcome = whatif.DrainBlocked
	case pending > 0:
		outcome = whatif.DrainStrands
	}
	if outcome != test.outcome || slices.Max(numbers) != test.waves || pending != test.pending {
		c.t.Errorf("the real drain: %s, waves %v, %d pending; want %s, %d waves, %d pending", outcome, waves, pending, test.outcome, test.waves, test.pending)
	}
	wantPredicted(c.t, "the outcome", predicted.Outcome, outcome)
	wantPredicted(c.t, "the wave of each pod", predictedWaves, waves)
	wantPredicted(c.t, "the pods that remain", namesOf(predicted.Snapshot.PodsOn("a1")), namesOf(after.PodsOn("a1")))
	wantPredicted(c.t, "all pods", census(predicted.Snapshot, func(pod *v1.Pod) string { return summaries[pod.Name] }), census(after, filterMessage))
	wantPredicted(c.t, "the budgets", budgetCounts(predicted.Snapshot), budgetCounts(after))
}

func namesOf[T metav1.Object](objects []T) (names []string) {
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	slices.Sort(names)
	return names
}

type budgetCount struct{ Healthy, Desired, Allowed int32 }

func budgetCounts(snap *whatif.Snapshot) map[string]budgetCount {
	counts := map[string]budgetCount{}
	for _, b := range snap.Objects().Budgets {
		counts[b.Name] = budgetCount{b.Status.CurrentHealthy, b.Status.DesiredHealthy, b.Status.DisruptionsAllowed}
	}
	return counts
}
