package priorities_test

import (
	"cmp"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
)

type recordedAnswer struct {
	Feasible   []string
	Scores     map[string]int64 // totals
	ByPriority map[string]map[string]int64
	Error      bool
}

// The cases are answers of open-local's own extender and, in the corrected file,
// answers worked out for inputs that it gets wrong.
func TestRecordedCases(t *testing.T) {
	fixture.RunCases(t, "testdata/*.jsonl", func(t *testing.T, o objects, c struct {
		Pod     string
		Options map[string]string
		Want    recordedAnswer
	}) {
		strategy, err := priorities.ParseStrategy(cmp.Or(c.Options["scheduler-strategy"], "binpack"))
		sf.Must(t, err)
		weights, err := priorities.ParseAntiAffinityWeights(c.Options["enabled-node-anti-affinity"])
		sf.Must(t, err)
		pod := o.Pods[slices.IndexFunc(o.Pods, func(pod *v1.Pod) bool { return object.Key(pod).String() == c.Pod })]
		eval, err := priorities.NewSnapshot(o).Evaluate(pod, priorities.Options{Strategy: strategy, AntiAffinityWeights: weights})

		got := recordedAnswer{Scores: map[string]int64{}, ByPriority: map[string]map[string]int64{}, Error: err != nil}
		for name := range priorities.DefaultPrioritizeFuncs() {
			got.ByPriority[name] = map[string]int64{}
		}
		highest := int64(1)
		for _, node := range o.Nodes {
			if err != nil || !eval.Filter(node.Name).Fits() {
				continue
			}
			got.Feasible = append(got.Feasible, node.Name)
			for name, points := range eval.Explain(sf.List(node.Name))[0].Priorities {
				got.ByPriority[name][node.Name] = points
				got.Scores[node.Name] += points
			}
			highest = max(highest, got.Scores[node.Name])
		}
		sf.Same(t, "the answer", got, c.Want)
		for i, node := range got.Feasible {
			sf.Same(t, "the score of "+node, eval.Score(got.Feasible)[i], 100*got.Scores[node]/highest)
		}
	})
}
