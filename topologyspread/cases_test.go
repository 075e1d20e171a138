package topologyspread_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// The cases are answers recorded from Kubernetes' selector spread, and
// corrected ones for its two defects.
func TestRecordedSelectorSpread(t *testing.T) {
	type recorded struct {
		Pod   string
		Nodes []string
		Want  struct{ Scores map[string]int64 }
	}
	fixture.RunCases(t, "testdata/selectorspread*.jsonl", func(t *testing.T, objects topologyspread.Objects, c recorded) {
		pod := objects.Pods[slices.IndexFunc(objects.Pods, func(pod *v1.Pod) bool { return object.Key(pod).String() == c.Pod })]
		if c.Nodes == nil {
			c.Nodes = object.SortedNames(objects.Nodes)
		}
		spread, err := topologyspread.NewSnapshot(objects).EvaluateSelectorSpread(pod)
		must(t, err)
		same(t, "scores", law.ByNode(c.Nodes, spread.Score(c.Nodes)), c.Want.Scores)
	})
}
