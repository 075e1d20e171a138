package topologyspreadtest_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
	kit "github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 60) }

// revived forgets that pods can be terminating.
func revived(s kit.Scenario) kit.Scenario {
	s.Objects.Pods = slices.Clone(s.Objects.Pods)
	for i, pod := range s.Objects.Pods {
		s.Objects.Pods[i] = pod.DeepCopy()
		s.Objects.Pods[i].DeletionTimestamp = nil
	}
	return s
}

func TestFilterLaws(t *testing.T) {
	for name, c := range map[string]struct {
		law   func(kit.Scenario, kit.FilterFunc) error
		wrong kit.FilterFunc
	}{
		"IgnoresOrder":      {kit.FilterIgnoresOrder, func(s kit.Scenario) []string { return []string{s.Objects.Nodes[0].Name} }},
		"KeepsInput":        {kit.FilterKeepsInput, func(s kit.Scenario) []string { clear(s.Pod.Labels); return nil }},
		"IgnoresBystanders": {kit.FilterIgnoresBystanders, func(s kit.Scenario) []string { return kit.Filter(revived(s)) }},
		"Agrees":            {func(s kit.Scenario, f kit.FilterFunc) error { return kit.FilterAgrees(s, f, kit.Filter) }, kit.Scenario.NodeNames},
		"RelaxesWithMaxSkew": {kit.FilterRelaxesWithMaxSkew, func(s kit.Scenario) []string {
			fits := kit.Filter(s)
			return slices.DeleteFunc(s.NodeNames(), func(node string) bool { return slices.Contains(fits, node) })
		}},
	} {
		t.Run(name, func(t *testing.T) { checkLaw(t, c.law, c.wrong, kit.Filter) })
	}
}

func TestScoreLaws(t *testing.T) {
	altered := func(alter func(i int, score int64) int64) kit.ScoreFunc {
		return func(s kit.Scenario, nodes []string) []int64 {
			scores := kit.Score(s, nodes)
			for i := range scores {
				scores[i] = alter(i, scores[i])
			}
			return scores
		}
	}
	for name, c := range map[string]struct {
		law   func(kit.Scenario, kit.ScoreFunc) error
		wrong kit.ScoreFunc
	}{
		"InRange":            {kit.ScoreInRange, altered(func(_ int, score int64) int64 { return score + 1 })},
		"IgnoresOrder":       {kit.ScoreIgnoresOrder, altered(func(i int, score int64) int64 { return score - int64(i) })},
		"PrefersEmptierTwin": {kit.ScorePrefersEmptierTwin, altered(func(_ int, score int64) int64 { return 100 - score })},
		"IgnoresBystanders":  {kit.ScoreIgnoresBystanders, func(s kit.Scenario, nodes []string) []int64 { return kit.Score(revived(s), nodes) }},
		"IgnoresUnselectedPods": {kit.ScoreIgnoresBystanders, func(s kit.Scenario, nodes []string) []int64 {
			s.Objects.Pods = slices.Clone(s.Objects.Pods)
			for i, pod := range s.Objects.Pods {
				s.Objects.Pods[i] = pod.DeepCopy()
				s.Objects.Pods[i].Labels = s.Pod.Labels
			}
			return kit.Score(s, nodes)
		}},
		"KeepsNodes": {kit.ScoreKeepsInput, func(_ kit.Scenario, nodes []string) []int64 { clear(nodes); return nil }},
		"KeepsInput": {kit.ScoreKeepsInput, func(s kit.Scenario, nodes []string) []int64 {
			slices.Reverse(s.Objects.Pods)
			return kit.Score(s, nodes)
		}},
	} {
		t.Run(name, func(t *testing.T) { checkLaw(t, c.law, c.wrong, kit.Score, kit.SelectorSpreadScore) })
	}
}

func TestScoreAgrees(t *testing.T) {
	agrees := func(s kit.Scenario, f kit.ScoreFunc) error { return kit.ScoreAgrees(s, f, kit.Score) }
	checkLaw[kit.ScoreFunc](t, agrees, kit.SelectorSpreadScore, kit.Score)
}

// checkLaw checks that the library obeys a law, and that the law can fail.
func checkLaw[Func any](t *testing.T, holds func(kit.Scenario, Func) error, wrong Func, right ...Func) {
	rapid.Check(t, func(t *rapid.T) {
		s := kit.Scenarios().Draw(t, "scenario")
		for _, f := range right {
			if err := holds(s, f); err != nil {
				t.Fatal(err)
			}
		}
	})
	for seed := range 200 {
		if holds(kit.Scenarios().Example(seed), wrong) != nil {
			return
		}
	}
	t.Error("the wrong implementation passes")
}

func TestADumpReadsBackAsTheSameScenario(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := kit.Scenarios().Draw(t, "scenario")
		var set manifest.Set
		if err := set.Read("dump", strings.NewReader(want.Dump())); err != nil {
			t.Fatal(err)
		}
		options, err := manifest.PluginArgs[topologyspread.Options](&set, v1.DefaultSchedulerName, "PodTopologySpread")
		if err != nil {
			t.Fatal(err)
		}
		got := kit.Scenario{Objects: fixture.Parse[topologyspread.Objects](t, want.Dump()), Options: options}
		last := len(got.Objects.Pods) - 1
		got.Pod, got.Objects.Pods = got.Objects.Pods[last], got.Objects.Pods[:last]
		if err := errors.Join(
			law.Same("dump", want.Dump(), got.Dump()),
			law.Same("feasible nodes", kit.Filter(want), kit.Filter(got)),
			law.Same("scores", kit.Score(want, want.NodeNames()), kit.Score(got, got.NodeNames())),
		); err != nil {
			t.Fatal(err)
		}
	})
}
