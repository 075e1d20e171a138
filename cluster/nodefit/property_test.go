package nodefit_test

import (
	"errors"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/object"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

func drawScenario(t *rapid.T) clustertest.Scenario {
	s := cf.Scenario(t, func(clustertest.Scenario) bool { return true })
	for _, choices := range [][]string{
		{"scoringStrategy: {type: MostAllocated}",
			"scoringStrategy: {type: RequestedToCapacityRatio, shape: [{utilization: 10, score: 0}, {utilization: 40, score: 10}, {utilization: 90, score: 3}]}"},
		{"scoringStrategy: {resources: [{name: cpu, weight: 3}, {name: example.com/gpu, weight: 5}, {name: ephemeral-storage}]}"},
		{"balancedResources: [memory, cpu, ephemeral-storage, example.com/gpu]", "balancedResources: [cpu]"},
		{"ignoredResources: [example.com/gpu, cpu]", "ignoredResourceGroups: [example.com]"},
		{"addedAffinity: " + required("{matchExpressions: [{key: rack, operator: Lt, values: ['3']}]}"),
			"addedAffinity: " + preferred("{weight: 7, preference: {matchExpressions: [{key: rack, operator: In, values: ['1']}]}}")},
		{"disabledFilters: [NodeResourcesFit, NodeName]", "disabledFilters: [NodeAffinity, NodeUnschedulable]", "disabledFilters: [TaintToleration, NodePorts]"},
	} {
		if draw.OneIn(t, "option", 4) {
			cf.Fill(&s.Options.NodeFit, draw.Pick(t, "value", choices...))
		}
	}
	return s
}

func snapshotOf(objects cluster.Objects) *nodefit.Snapshot {
	return nodefit.NewSnapshot(cf.Narrow[nodefit.Objects](objects))
}

// evaluated returns nil for a pod whose lists of node names contradict each other.
func evaluated(t *rapid.T, snap *nodefit.Snapshot, s clustertest.Scenario) *nodefit.Evaluation {
	eval, err := snap.Evaluate(s.Pod, s.Options.NodeFit)
	namesSome := slices.ContainsFunc(cf.NodeNames(), naive{pod: s.Pod, options: s.Options.NodeFit}.named)
	if namesSome && err != nil || !namesSome && !errors.Is(err, nodefit.ErrInvalidPod) {
		t.Fatalf("the error is %v, and that the pod leaves some node in is %t", err, namesSome)
	}
	return eval
}

// agreesWithNaive checks all that the evaluation can be asked, unless it is nil.
func agreesWithNaive(t *rapid.T, eval *nodefit.Evaluation, s clustertest.Scenario, holds cluster.Objects) {
	if eval == nil {
		return
	}
	simple, reasons, nodes := naive{holds, s.Pod, s.Options.NodeFit}, map[string]nodefit.Reason{}, map[string]*v1.Node{}
	var fitting []*v1.Node
	for _, node := range holds.Nodes {
		nodes[node.Name], reasons[node.Name] = node, simple.filter(node)
		if reasons[node.Name].Fits() {
			fitting = append(fitting, node)
		}
	}
	cf.Same(t, "feasible nodes", eval.Feasible(), object.SortedNames(fitting))
	ofAll := eval.Score(cf.NodeNames())
	for i, x := range eval.Explain(cf.NodeNames()) {
		node, reason := nodes[x.Node], reasons[x.Node]
		var amongAll, amongFitting pluginScores
		var short, gotShort []v1.ResourceName
		if node == nil {
			reason = nodefit.ReasonUnknownNode
		} else {
			amongAll = simple.scores(node, holds.Nodes)
		}
		switch reason {
		case nodefit.ReasonFits:
			amongFitting = simple.scores(node, fitting)
		case nodefit.ReasonInsufficient, nodefit.ReasonTooSmall:
			short, _ = simple.shortOf(node)
		}
		for _, shortage := range x.Shortages {
			gotShort = append(gotShort, shortage.Resource)
		}
		cf.Same(t, "verdict on "+x.Node, []nodefit.Reason{eval.Filter(x.Node), x.Reason}, []nodefit.Reason{reason, reason})
		cf.Same(t, "shortages of "+x.Node, gotShort, short)
		cf.Same(t, "plugins' scores of "+x.Node, scoresIn(x), amongFitting)
		cf.Same(t, "scores of "+x.Node, []int64{x.Score, ofAll[i]}, []int64{amongFitting.mean(), amongAll.mean()})
		if x.String() == "" || x.Fits != reason.Fits() || x.Fits != (len(x.Messages) == 0) {
			t.Fatalf("%#v does not agree with the verdict %q", x, reason)
		}
	}
}

func scoresIn(x nodefit.Explanation) pluginScores {
	s := x.Scores
	return pluginScores{s["TaintToleration"], s["NodeAffinity"], s["NodeResourcesFit"], s["NodeResourcesBalancedAllocation"], s["ImageLocality"]}
}

func TestMovesEqualNaive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		if eval := evaluated(t, snapshotOf(s.Objects), s); eval != nil {
			cf.Moves(t, eval, s, func(eval *nodefit.Evaluation, holds cluster.Objects) {
				agreesWithNaive(t, eval, s, holds)
				cf.Same(t, "explanations", eval.Explain(cf.NodeNames()), evaluated(t, snapshotOf(holds), s).Explain(cf.NodeNames()))
			})
		}
	})
}

func TestUpdatesEqualNaiveAndARebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Updates(t, snapshotOf(s.Objects), s.Objects, drawScenario(t).Objects, func(snap *nodefit.Snapshot, holds cluster.Objects) {
			if eval := evaluated(t, snap, s); eval != nil {
				agreesWithNaive(t, eval, s, holds)
				cf.Same(t, "explanations", eval.Explain(cf.NodeNames()), evaluated(t, snapshotOf(holds), s).Explain(cf.NodeNames()))
			}
		})
	})
}

func TestNoAnswerDependsOnOrderOrChangesItsInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Must(t, law.KeepsInput(cf.Input(s), func() {
			cf.Must(t, law.IgnoresObjectOrder(s.Objects, func(objects cluster.Objects) string {
				if eval := evaluated(t, snapshotOf(objects), s); eval != nil {
					return cf.JSON(t, eval.Explain(cf.NodeNames()))
				}
				return ""
			}))
		}))
	})
}
