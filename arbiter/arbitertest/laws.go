package arbitertest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

// ScoreInRange checks that each node gets one score, from 0 to 100.
func ScoreInRange(s Scenario, score ScoreFunc) error {
	return law.InRange(s.NodeNames(), score(s, s.NodeNames()))
}

// ScoreIgnoresOrder checks that each node keeps its score whatever the order of
// the objects and of the nodes asked about.
func ScoreIgnoresOrder(s Scenario, score ScoreFunc) error {
	if err := law.IgnoresNodeOrder(s.NodeNames(), func(nodes []string) []int64 { return score(s, nodes) }); err != nil {
		return err
	}
	return law.IgnoresObjectOrder(s.Objects, func(objects arbiter.Objects) map[string]int64 {
		return score.byNode(Scenario{objects, s.Pod, s.Options})
	})
}

// ScoreKeepsInput checks that scoring changes none of the objects, the pod and the
// list of nodes.
func ScoreKeepsInput(s Scenario, score ScoreFunc) error {
	input := struct {
		Objects arbiter.Objects
		Pod     *v1.Pod
	}{s.Objects, s.Pod}
	return law.ScoreKeepsInput(input, s.NodeNames(), func(nodes []string) []int64 { return score(s, nodes) })
}

// ScoreIgnoresOtherNodes checks that each node scores the same alone as among
// the others, so that no state passes between nodes or calls. A score that is
// normalized over the list does not obey it.
func ScoreIgnoresOtherNodes(s Scenario, score ScoreFunc) error {
	together := score.byNode(s)
	for _, node := range s.NodeNames() {
		if alone := law.ByNode([]string{node}, score(s, []string{node}))[node]; alone != together[node] {
			return fmt.Errorf("node %s scores %d among the others, but %d alone", node, together[node], alone)
		}
	}
	return nil
}

// ScoreIgnoresBystanders checks that no score moves when every node gains what
// does not count: a finished copy of the pod, or the indicant of a pod that has
// the node's name.
func ScoreIgnoresBystanders(s Scenario, score ScoreFunc) error {
	want := score.byNode(s)
	finished, sameNames := s, s
	for _, node := range s.NodeNames() {
		for _, phase := range []v1.PodPhase{v1.PodSucceeded, v1.PodFailed} {
			pod := s.Pod.DeepCopy()
			pod.Name, pod.Spec.NodeName, pod.Status.Phase = fmt.Sprintf("%s-%s-%s", pod.Name, node, phase), node, phase
			finished.Objects.Pods = append(slices.Clip(finished.Objects.Pods), pod)
		}
		busy := arbiter.Series{Unit: "m", TargetItem: node, Records: []arbiter.Record{{Timestamp: s.Options.Now.UnixMilli(), Value: "777"}}}
		sameNames.Objects.Indicants = append(slices.Clip(sameNames.Objects.Indicants), &arbiter.ObservabilityIndicant{
			ObjectMeta: metav1.ObjectMeta{Namespace: "bystanders", Name: node},
			Spec:       arbiter.IndicantSpec{TargetRef: arbiter.TargetRef{Version: "v1", Kind: "Pod", Name: node}},
			Status:     arbiter.IndicantStatus{Metrics: map[string][]arbiter.Series{"cpu": {busy}}},
		})
	}
	if err := law.Same("scores changed when the nodes gained finished pods", want, score.byNode(finished)); err != nil {
		return err
	}
	return law.Same("scores changed when pods gained indicants", want, score.byNode(sameNames))
}

// ScoreDistrustsStaleMetrics checks that a stale node cannot look idle. Under a
// maximum age, indicants whose only samples are older zeros must score as they
// do with no records.
func ScoreDistrustsStaleMetrics(s Scenario, score ScoreFunc) error {
	s.Options.Now, s.Options.MaxMetricAge = cmp.Or(s.Options.Now, present()), cmp.Or(s.Options.MaxMetricAge, time.Minute)
	stale := []arbiter.Record{{Timestamp: s.Options.Now.Add(-s.Options.MaxMetricAge - time.Second).UnixMilli(), Value: "0"}}
	return law.Same("stale metrics score unlike metrics with no records", score.byNode(withRecords(s, nil)), score.byNode(withRecords(s, stale)))
}

// ScoreAgrees checks that each node gets the same score as from a reference, such as
// [Score]. A score that is always 0 obeys all the other laws.
func ScoreAgrees(s Scenario, score, reference ScoreFunc) error {
	return law.Same("the scores differ from the reference's", reference.byNode(s), score.byNode(s))
}

// withRecords returns the scenario with these records in every series.
func withRecords(s Scenario, records []arbiter.Record) Scenario {
	var indicants []*arbiter.ObservabilityIndicant
	for o := range object.NonNil(s.Objects.Indicants) {
		changed := *o
		changed.Status.Metrics = map[string][]arbiter.Series{}
		for name, list := range o.Status.Metrics {
			list = slices.Clone(list)
			for i := range list {
				list[i].Records = records
			}
			changed.Status.Metrics[name] = list
		}
		indicants = append(indicants, &changed)
	}
	s.Objects.Indicants = indicants
	return s
}

func (score ScoreFunc) byNode(s Scenario) map[string]int64 {
	return law.ByNode(s.NodeNames(), score(s, s.NodeNames()))
}
