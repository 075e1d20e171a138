package arbitertest

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 60) }

// after is the library's score of a scenario that a fault has altered.
func after(fault func(*Scenario)) ScoreFunc {
	return func(s Scenario, nodes []string) []int64 {
		fault(&s)
		return Score(s, nodes)
	}
}

// then is the library's score with a fault in the result.
func then(fault func(scores []int64) []int64) ScoreFunc {
	return func(s Scenario, nodes []string) []int64 { return fault(Score(s, nodes)) }
}

func TestLaws(t *testing.T) {
	laws := map[string]struct {
		check  func(Scenario, ScoreFunc) error
		faults map[string]ScoreFunc
	}{
		"ScoreInRange": {ScoreInRange, map[string]ScoreFunc{
			"a penalty":       then(func(scores []int64) []int64 { scores[0] -= 8; return scores }),
			"a node left out": then(func(scores []int64) []int64 { return scores[1:] }),
		}},
		"ScoreIgnoresOrder": {ScoreIgnoresOrder, map[string]ScoreFunc{
			"sorted scores":         then(func(scores []int64) []int64 { slices.Sort(scores); return scores }),
			"only the first script": after(func(s *Scenario) { s.Objects.Scores = s.Objects.Scores[:1] }),
		}},
		"ScoreKeepsInput": {ScoreKeepsInput, map[string]ScoreFunc{
			"writes to the pod": after(func(s *Scenario) { s.Pod.Labels = nil }),
			"writes to a Score": after(func(s *Scenario) { s.Objects.Scores[0].Spec.Weight++ }),
		}},
		"ScoreIgnoresOtherNodes": {ScoreIgnoresOtherNodes, map[string]ScoreFunc{
			"normalized": then(arbiter.NormalizeScore),
		}},
		"ScoreIgnoresBystanders": {ScoreIgnoresBystanders, map[string]ScoreFunc{
			"counts finished pods": after(func(s *Scenario) {
				s.Objects.Pods = slices.Clone(s.Objects.Pods)
				for i, pod := range s.Objects.Pods {
					s.Objects.Pods[i] = pod.DeepCopy()
					s.Objects.Pods[i].Status.Phase = ""
				}
			}),
			"ignores the target's kind": after(func(s *Scenario) {
				s.Objects.Indicants = slices.Clone(s.Objects.Indicants)
				for i, o := range s.Objects.Indicants {
					s.Objects.Indicants[i] = new(*o)
					s.Objects.Indicants[i].Spec.TargetRef.Kind = "Node"
				}
			}),
		}},
		"ScoreAgrees": {func(s Scenario, score ScoreFunc) error { return ScoreAgrees(s, score, Score) }, map[string]ScoreFunc{
			"always 0": then(func(scores []int64) []int64 { clear(scores); return scores }),
		}},
		"ScoreDistrustsStaleMetrics": {ScoreDistrustsStaleMetrics, map[string]ScoreFunc{
			"trusts any age": after(func(s *Scenario) { s.Options.MaxMetricAge = 0 }),
		}},
	}
	for name, l := range laws {
		t.Run(name+"/the library obeys", rapid.MakeCheck(func(t *rapid.T) {
			if err := l.check(Scenarios().Draw(t, "scenario"), Score); err != nil {
				t.Fatal(err)
			}
		}))
		for fault, score := range l.faults {
			t.Run(name+"/catches "+fault, func(t *testing.T) {
				for seed := range 100 {
					if l.check(Scenarios().Example(seed), score) != nil {
						return
					}
				}
				t.Error("the law held in 100 scenarios")
			})
		}
	}
}

func TestDumpReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Scenarios().Draw(t, "scenario")
		read := Scenario{fixture.Parse[arbiter.Objects](t, s.GoString()), s.Pod, s.Options}
		if err := law.Same("the dump scores differently", Score(s, s.NodeNames()), Score(read, read.NodeNames())); err != nil {
			t.Fatal(err)
		}
	})
}

func TestInvalidScenarioScoresZero(t *testing.T) {
	if got := Score(Scenario{}, []string{"a", "b"}); !slices.Equal(got, []int64{0, 0}) {
		t.Errorf("got %v", got)
	}
}
