package podaffinity_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/internal/object"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

func drawScenario(t *rapid.T) clustertest.Scenario {
	s := cf.Scenario(t, func(s clustertest.Scenario) bool {
		return slices.ContainsFunc(s.Objects.Pods, func(pod *v1.Pod) bool { return pod.Spec.Affinity != nil })
	})
	s.Options.PodAffinity = podaffinity.Options{
		HardPodAffinityWeight:              draw.Pick(t, "hard weight", nil, new(int32(0)), new(int32(40))),
		IgnorePreferredTermsOfExistingPods: draw.OneIn(t, "ignore existing pods", 5),
	}
	return s
}

func snapshotOf(objects cluster.Objects) *podaffinity.Snapshot {
	return podaffinity.NewSnapshot(cf.Narrow[podaffinity.Objects](objects))
}

func evaluated(t *rapid.T, snap *podaffinity.Snapshot, s clustertest.Scenario) *podaffinity.Evaluation {
	eval, err := snap.Evaluate(s.Pod, s.Options.PodAffinity)
	cf.Must(t, err)
	return eval
}

// agreesWithNaive checks all that the evaluation can be asked.
func agreesWithNaive(t *rapid.T, eval *podaffinity.Evaluation, s clustertest.Scenario, holds cluster.Objects) {
	simple, nodes := naive{holds, s.Pod, s.Options.PodAffinity}, map[string]*v1.Node{}
	var fitting []*v1.Node
	for _, node := range holds.Nodes {
		nodes[node.Name] = node
		if simple.filter(node).Fits() {
			fitting = append(fitting, node)
		}
	}
	cf.Same(t, "feasible nodes", eval.Feasible(), object.SortedNames(fitting))
	ofAll := eval.Score(cf.NodeNames())
	for i, x := range eval.Explain(cf.NodeNames()) {
		reason, sum, amongAll, amongFitting := podaffinity.ReasonUnknownNode, int64(0), int64(0), int64(0)
		if node := nodes[x.Node]; node != nil {
			reason, sum, amongAll = simple.filter(node), simple.sum(node), simple.score(node, holds.Nodes)
		}
		if reason.Fits() {
			amongFitting = simple.score(nodes[x.Node], fitting)
		}
		cf.Same(t, "verdict on "+x.Node, []podaffinity.Reason{eval.Filter(x.Node), x.Reason}, []podaffinity.Reason{reason, reason})
		cf.Same(t, "sum and scores of "+x.Node, []int64{eval.Sum(x.Node), x.Sum, x.Score, ofAll[i]}, []int64{sum, sum, amongFitting, amongAll})
		cf.Same(t, "being first", x.First, len(termsOf(s.Pod).near) > 0 && simple.first())
		refused := nodes[x.Node] != nil && !reason.Fits()
		hidesRefusal, hidesScore := refused && !eval.HasFilter(), sum != 0 && !eval.HasScore()
		if hidesRefusal || hidesScore {
			t.Fatalf("HasFilter is %t and HasScore %t, but %#v", eval.HasFilter(), eval.HasScore(), x)
		}
	}
}

func TestMovesEqualNaive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Moves(t, evaluated(t, snapshotOf(s.Objects), s), s, func(eval *podaffinity.Evaluation, holds cluster.Objects) {
			agreesWithNaive(t, eval, s, holds)
			// The pods that have moved are explained as those of a snapshot are.
			cf.Same(t, "explanations", eval.Explain(cf.NodeNames()), evaluated(t, snapshotOf(holds), s).Explain(cf.NodeNames()))
		})
	})
}

func TestUpdatesEqualNaiveAndARebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Updates(t, snapshotOf(s.Objects), s.Objects, drawScenario(t).Objects, func(snap *podaffinity.Snapshot, holds cluster.Objects) {
			eval, rebuilt := evaluated(t, snap, s), evaluated(t, snapshotOf(holds), s)
			agreesWithNaive(t, eval, s, holds)
			cf.Same(t, "explanations", eval.Explain(cf.NodeNames()), rebuilt.Explain(cf.NodeNames()))
			cf.Same(t, "unchecked", eval.NotChecked(), rebuilt.NotChecked())
		})
	})
}

func TestMatchesAccountForTheVerdictAndTheSum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		for _, x := range evaluated(t, snapshotOf(s.Objects), s).Explain(s.NodeNames()) {
			var sum int64
			for _, m := range x.Matches {
				sum += m.Weight * int64(m.Pods)
				if (m.Pod == "") != (m.Pods == 0) {
					t.Fatalf("%+v has pods and no name, or a name and no pods", m)
				}
			}
			wrongSum, noCause := x.Fits && sum != x.Sum, !x.Fits && len(x.Matches) == 0
			if wrongSum || noCause {
				t.Fatalf("the matches do not account for %#v", x)
			}
		}
	})
}

func TestNoAnswerDependsOnOrderOrChangesItsInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Must(t, law.KeepsInput(cf.Input(s), func() {
			cf.Must(t, law.IgnoresObjectOrder(s.Objects, func(objects cluster.Objects) string {
				return cf.JSON(t, evaluated(t, snapshotOf(objects), s).Explain(cf.NodeNames()))
			}))
		}))
	})
}
