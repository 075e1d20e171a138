package volumefit_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

func drawScenario(t *rapid.T) clustertest.Scenario {
	s := cf.Scenario(t, func(s clustertest.Scenario) bool { return len(s.Objects.StorageClasses) > 0 })
	if draw.OneIn(t, "shape", 3) {
		cf.Fill(&s.Options.VolumeFit, "shape: [{utilization: 20, score: 1}, {utilization: 60, score: 10}, {utilization: 90, score: 4}]")
	}
	return s
}

func snapshotOf(objects cluster.Objects) *volumefit.Snapshot {
	return volumefit.NewSnapshot(cf.Narrow[volumefit.Objects](objects))
}

// answers is all that a snapshot says about the scenario's pod, as JSON.
func answers(t *rapid.T, snap *volumefit.Snapshot, s clustertest.Scenario) string {
	eval, err := snap.Evaluate(s.Pod, s.Options.VolumeFit)
	if err != nil {
		return err.Error()
	}
	return cf.JSON(t, eval.Explain(cf.NodeNames())) + cf.JSON(t, eval.NotChecked())
}

// agreesWithNaive checks all that the evaluation can be asked.
func agreesWithNaive(t *rapid.T, snap *volumefit.Snapshot, eval *volumefit.Evaluation, simple naive) {
	var feasible []string
	scores := eval.Score(cf.NodeNames())
	for i, x := range eval.Explain(cf.NodeNames()) {
		node := find(simple.Nodes, x.Node)
		if node == nil {
			cf.Same(t, "verdict on "+x.Node, x.Reason, volumefit.ReasonUnknownNode)
			continue
		}
		reasons := simple.filter(node)
		var messages []string
		for _, reason := range reasons {
			messages = append(messages, string(reason))
		}
		var bindings []volumefit.Binding
		if len(reasons) == 0 {
			bindings, _ = simple.bind(node)
			feasible, reasons = append(feasible, x.Node), []volumefit.Reason{volumefit.ReasonFits}
			cf.Same(t, "score of "+x.Node, scores[i], simple.score(bindings))
			takesTheVolumes(t, byrow.Of(eval), core.Of(snap).Nodes.Row(x.Node), bindings)
		}
		cf.Same(t, "verdict on "+x.Node, []volumefit.Reason{eval.Filter(x.Node), x.Reason}, []volumefit.Reason{reasons[0], reasons[0]})
		cf.Same(t, "messages of "+x.Node, x.Messages, messages)
		cf.Same(t, "bindings on "+x.Node, x.Bindings, bindings)
		cf.Same(t, "explained score of "+x.Node, x.Score, simple.score(bindings))
		noCause := slices.ContainsFunc(x.Obstacles, func(o volumefit.Obstacle) bool { return o.Cause == "" })
		if noCause || len(x.Obstacles) != len(messages) || !x.Fits && !eval.HasFilter() {
			t.Fatalf("HasFilter is %t, and the obstacles do not account for %#v", eval.HasFilter(), x)
		}
	}
	cf.Same(t, "feasible nodes", eval.Feasible(), feasible)
}

// takesTheVolumes checks what package cluster is told about the claims on a row that fits.
func takesTheVolumes(t *rapid.T, plugins byrow.Plugins, row int32, bindings []volumefit.Binding) {
	cf.Same(t, "there is something to bind", plugins.Volumes != nil, len(bindings) > 0)
	if plugins.Volumes == nil {
		return
	}
	want := map[string]string{}
	for _, b := range bindings {
		if b.Volume != "" {
			want[b.Claim] = b.Volume
		}
	}
	if got := plugins.Volumes(row); !maps.Equal(got, want) {
		t.Fatalf("the claims take %v, want %v", got, want)
	}
}

// evaluated returns nil for a pod that the naive version agrees is rejected, or cannot judge.
func evaluated(t *rapid.T, snap *volumefit.Snapshot, simple naive) *volumefit.Evaluation {
	if simple.leavesOutAKind() {
		return nil
	}
	eval, err := snap.Evaluate(simple.pod, simple.options)
	if rejected := errors.Is(err, volumefit.ErrMissingObject) || errors.Is(err, volumefit.ErrClaimNotReady); rejected != simple.rejected() {
		t.Fatalf("the error is %v, but that the naive version rejects the pod is %t", err, simple.rejected())
	}
	return eval
}

func TestMovesEqualNaive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		snap := snapshotOf(s.Objects)
		if eval := evaluated(t, snap, naive{s.Objects, s.Pod, s.Options.VolumeFit}); eval != nil {
			cf.Moves(t, eval, s, func(eval *volumefit.Evaluation, holds cluster.Objects) {
				simple := naive{holds, s.Pod, s.Options.VolumeFit}
				agreesWithNaive(t, snap, eval, simple)
				cf.Same(t, "explanations", eval.Explain(cf.NodeNames()), evaluated(t, snapshotOf(holds), simple).Explain(cf.NodeNames()))
			})
		}
	})
}

func TestUpdatesEqualNaiveAndARebuild(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Updates(t, snapshotOf(s.Objects), s.Objects, drawScenario(t).Objects, func(snap *volumefit.Snapshot, holds cluster.Objects) {
			simple := naive{holds, s.Pod, s.Options.VolumeFit}
			if eval := evaluated(t, snap, simple); eval != nil {
				agreesWithNaive(t, snap, eval, simple)
			}
			cf.Same(t, "answers", answers(t, snap, s), answers(t, snapshotOf(holds), s))
		})
	})
}

func TestNoAnswerDependsOnOrderOrChangesItsInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		cf.Must(t, law.KeepsInput(cf.Input(s), func() {
			cf.Must(t, law.IgnoresObjectOrder(s.Objects, func(objects cluster.Objects) string { return answers(t, snapshotOf(objects), s) }))
		}))
	})
}
