package parity

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/topologyspread"
	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

func TestSpreadAgreesWithUpstream(t *testing.T) {
	reached, scenarios := map[string]int{}, 0
	rapid.Check(t, func(t *rapid.T) {
		s := topologyspreadtest.Scenarios().Draw(t, "scenario")
		wantUpstreamsAnswers(t, evaluateSpread(t, topologyspread.NewSnapshot(s.Objects), s), s)
		scenarios++
		for feature, matters := range spreadFeatures(s) {
			count := reached[feature]
			if matters {
				count++
			}
			reached[feature] = count
		}
	})
	for _, feature := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%6d of %d: %s", reached[feature], scenarios, feature)
		if reached[feature] == 0 {
			t.Errorf("no scenario reached: %s", feature)
		}
	}
}

// Upstream's AddPod and RemovePod disagree with its own full count, so each
// update is compared with a fresh PreFilter.
func TestSpreadUpdatesAgreeWithAFreshUpstreamCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := topologyspreadtest.Scenarios().Draw(t, "scenario")
		snap := topologyspread.NewSnapshot(s.Objects)
		eval := evaluateSpread(t, snap, s)
		templates := append(slices.Clone(s.Objects.Pods), s.Pod)
		for step := range rapid.IntRange(1, 8).Draw(t, "steps") {
			if len(s.Objects.Pods) > 0 && rapid.Bool().Draw(t, "remove") {
				i := rapid.IntRange(0, len(s.Objects.Pods)-1).Draw(t, "pod")
				pod := s.Objects.Pods[i]
				s.Objects.Pods = slices.Delete(slices.Clone(s.Objects.Pods), i, i+1)
				eval, snap = eval.WithoutPod(pod, pod.Spec.NodeName), snap.Without(topologyspread.Objects{Pods: []*v1.Pod{pod}})
				continue
			}
			pod := rapid.SampledFrom(templates).Draw(t, "template").DeepCopy()
			pod.Name, pod.Spec.NodeName = fmt.Sprint("added", step), rapid.SampledFrom(s.NodeNames()).Draw(t, "node")
			s.Objects.Pods = append(slices.Clip(s.Objects.Pods), pod)
			eval, snap = eval.WithPod(pod, pod.Spec.NodeName), snap.With(topologyspread.Objects{Pods: []*v1.Pod{pod}})
		}
		wantUpstreamsAnswers(t, eval, s)
		wantUpstreamsAnswers(t, evaluateSpread(t, snap, s), s)
	})
}

func evaluateSpread(t fataler, snap *topologyspread.Snapshot, s topologyspreadtest.Scenario) *topologyspread.Evaluation {
	eval, err := snap.Evaluate(s.Pod, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	return eval
}

func wantUpstreamsAnswers(t *rapid.T, eval *topologyspread.Evaluation, s topologyspreadtest.Scenario) {
	snapshot := schedulerSnapshot(s.Objects)
	upstream := startSpreadCycle(t, newUpstreamSpread(t, newSpreadHandle(t, snapshot, s.Objects), s.Options), snapshot, s.Pod)
	if eval.HasFilter() != upstream.hasFilter {
		t.Fatalf("HasFilter is %t, upstream filters: %t", eval.HasFilter(), upstream.hasFilter)
	}
	var subset []fwk.NodeInfo
	for _, name := range s.NodeNames() {
		node, err := snapshot.Get(name)
		if err != nil {
			t.Fatal(err)
		}
		got, want := eval.Filter(name), upstream.filter(node)
		if got.Fits() != want.IsSuccess() || got.Resolvable() != (want.Code() == fwk.Unschedulable) || got.String() != want.Message() {
			t.Fatalf("node %s: got %q, upstream %v: %q", name, got, want.Code(), want.Message())
		}
		if rapid.Bool().Draw(t, "candidate "+name) {
			subset = append(subset, node)
		}
	}
	for _, candidates := range [][]fwk.NodeInfo{upstream.nodes, subset} {
		upstreamScores := upstream.score(candidates)
		if eval.HasScore() != (upstreamScores != nil) {
			t.Fatalf("HasScore is %t, upstream scores: %v", eval.HasScore(), upstreamScores)
		}
		names, want := make([]string, len(candidates)), make([]int64, len(candidates))
		for i, node := range candidates {
			names[i] = node.Node().Name
		}
		for i, score := range upstreamScores {
			want[i] = score.Score
		}
		if got := eval.Score(names); !slices.Equal(got, want) {
			t.Fatalf("scores of %v: got %v, upstream %v", names, got, want)
		}
	}
}

// spreadFeatures tells which verdicts a scenario has, and which features decide
// its answer: one counts only if the answer changes without it.
func spreadFeatures(s topologyspreadtest.Scenario) map[string]bool {
	answer := func(s topologyspreadtest.Scenario) string {
		return fmt.Sprint(topologyspreadtest.Filter(s), topologyspreadtest.Score(s, s.NodeNames()))
	}
	want := answer(s)
	matters := func(undo func(*topologyspreadtest.Scenario)) bool {
		without := s
		without.Pod = s.Pod.DeepCopy()
		undo(&without)
		return answer(without) != want
	}
	inConstraints := func(undo func(*v1.TopologySpreadConstraint)) bool {
		return matters(func(s *topologyspreadtest.Scenario) {
			for i := range s.Pod.Spec.TopologySpreadConstraints {
				undo(&s.Pod.Spec.TopologySpreadConstraints[i])
			}
		})
	}
	noDefaults := matters(func(s *topologyspreadtest.Scenario) {
		s.Options = topologyspread.Options{DefaultingType: topologyspread.ListDefaulting}
	})
	features := map[string]bool{
		"minDomains":              inConstraints(func(c *v1.TopologySpreadConstraint) { c.MinDomains = nil }),
		"matchLabelKeys":          inConstraints(func(c *v1.TopologySpreadConstraint) { c.MatchLabelKeys = nil }),
		"nodeAffinityPolicy":      inConstraints(func(c *v1.TopologySpreadConstraint) { c.NodeAffinityPolicy = nil }),
		"nodeTaintsPolicy":        inConstraints(func(c *v1.TopologySpreadConstraint) { c.NodeTaintsPolicy = nil }),
		"nodeSelector":            matters(func(s *topologyspreadtest.Scenario) { s.Pod.Spec.NodeSelector = nil }),
		"node affinity":           matters(func(s *topologyspreadtest.Scenario) { s.Pod.Spec.Affinity = nil }),
		"tolerations":             matters(func(s *topologyspreadtest.Scenario) { s.Pod.Spec.Tolerations = nil }),
		"Services":                matters(func(s *topologyspreadtest.Scenario) { s.Objects.Services = nil }),
		"a ReplicationController": matters(func(s *topologyspreadtest.Scenario) { s.Objects.ReplicationControllers = nil }),
		"a ReplicaSet":            matters(func(s *topologyspreadtest.Scenario) { s.Objects.ReplicaSets = nil }),
		"a StatefulSet":           matters(func(s *topologyspreadtest.Scenario) { s.Objects.StatefulSets = nil }),
		"system defaults":         noDefaults && s.Options.DefaultingType != topologyspread.ListDefaulting,
		"listed defaults":         noDefaults && s.Options.DefaultingType == topologyspread.ListDefaulting,
	}
	eval, _ := topologyspread.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	for _, reason := range []topologyspread.Reason{topologyspread.ReasonFits, topologyspread.ReasonSkew, topologyspread.ReasonMissingLabel} {
		features[fmt.Sprintf("the verdict %q", reason)] = eval.HasFilter() &&
			slices.ContainsFunc(s.NodeNames(), func(node string) bool { return eval.Filter(node) == reason })
	}
	features["a score between 0 and 100"] = slices.ContainsFunc(eval.Score(s.NodeNames()), func(score int64) bool { return score%100 != 0 })
	return features
}
