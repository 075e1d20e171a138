package schedpolicy_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

// This file is the worked example of docs/testing.md. Like example_test.go it
// uses the public API alone, and CI runs both from a module outside the checkout.

// fewestReplicas takes ten points off for each pod of the same app on a node.
func fewestReplicas(counts func(*v1.Pod) bool) topologyspreadtest.ScoreFunc {
	return func(s topologyspreadtest.Scenario, nodes []string) []int64 {
		replicas := map[string]int64{}
		for _, pod := range s.Objects.Pods {
			app, ok := pod.Labels["app"]
			if ok && app == s.Pod.Labels["app"] && pod.Namespace == s.Pod.Namespace && counts(pod) {
				replicas[pod.Spec.NodeName]++
			}
		}
		scores := make([]int64, len(nodes))
		for i, node := range nodes {
			scores[i] = max(0, 100-10*replicas[node])
		}
		return scores
	}
}

func checkScorer(t rapid.TB, score topologyspreadtest.ScoreFunc) {
	rapid.Check(t, func(t *rapid.T) {
		s := topologyspreadtest.Scenarios().Draw(t, "scenario")
		if err := errors.Join(
			topologyspreadtest.ScoreInRange(s, score),
			topologyspreadtest.ScoreIgnoresOrder(s, score),
			topologyspreadtest.ScoreIgnoresBystanders(s, score),
			topologyspreadtest.ScorePrefersEmptierTwin(s, score),
		); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAKitCatchesAFaultyScorer(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	unfinished := func(pod *v1.Pod) bool { return pod.Status.Phase != v1.PodSucceeded && pod.Status.Phase != v1.PodFailed }
	checkScorer(t, fewestReplicas(func(pod *v1.Pod) bool { return unfinished(pod) && pod.DeletionTimestamp == nil }))

	failure := &transcript{TB: t}
	checkScorer(failure, fewestReplicas(unfinished))
	for _, want := range []string{"node n0 gained a copy of the pod, terminating", "# explain -f FILE -pod prod/incoming"} {
		if !strings.Contains(failure.text.String(), want) {
			t.Errorf("want %q in:\n%s", want, &failure.text)
		}
	}
	if strings.Contains(failure.text.String(), "name: n1") {
		t.Errorf("the scenario was not shrunk to one node:\n%s", &failure.text)
	}
}

// A transcript takes rapid's report of a failure in the test's place.
type transcript struct {
	rapid.TB
	text strings.Builder
}

func (r *transcript) Logf(format string, args ...any)   { fmt.Fprintf(&r.text, format, args...) }
func (r *transcript) Errorf(format string, args ...any) { r.Logf(format, args...) }
