package arbiter_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 60) }

// The cases hold the answers of Arbiter itself, in its first and last generations.
func TestRecordedCases(t *testing.T) {
	type recorded struct {
		Pod  string
		Want struct{ Scores map[string]int64 }
	}
	fixture.RunCases(t, "testdata/cases.jsonl", func(t *testing.T, objects arbiter.Objects, c recorded) {
		pod := objects.Pods[slices.IndexFunc(objects.Pods, func(p *v1.Pod) bool { return object.Key(p).String() == c.Pod })]
		nodes := object.SortedNames(objects.Nodes)
		for _, parallelism := range []int{1, 4} {
			scores, _ := evaluate(t, arbiter.NewSnapshot(objects), pod, arbiter.Options{Parallelism: parallelism}).Score(t.Context(), nodes)
			same(t, law.ByNode(nodes, scores), c.Want.Scores)
		}
	})
}
