package localstorage_test

import (
	"encoding/json"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

type recordedAnswer struct {
	Feasible []string
	Scores   map[string]int64 // on Carina's scale of 10
	Error    bool
}

// The cases are answers of Carina's own plugin and, in the corrected file, answers
// worked out for inputs that it gets wrong.
func TestRecordedCases(t *testing.T) {
	type rest struct {
		Pods       []*v1.Pod
		ConfigMaps []*v1.ConfigMap
	}
	fixture.RunCases(t, "testdata/*.jsonl", func(t *testing.T, o objects, c struct {
		Objects json.RawMessage
		Want    recordedAnswer
	}) {
		others := fixture.Parse[rest](t, string(c.Objects))
		for _, m := range others.ConfigMaps {
			config, err := localstorage.ParseConfig([]byte(m.Data[localstorage.ConfigMapKey]))
			sf.Must(t, err)
			o.Config = config
		}
		eval, err := localstorage.NewSnapshot(o).Evaluate(others.Pods[0], localstorage.Options{})
		got := recordedAnswer{Scores: map[string]int64{}, Error: err != nil}
		for _, node := range o.Nodes {
			if err == nil && eval.Filter(node.Name).Fits() {
				got.Feasible, got.Scores[node.Name] = append(got.Feasible, node.Name), eval.Score(sf.List(node.Name))[0]/10
			}
		}
		sf.Same(t, "the answer", got, c.Want)
	})
}
