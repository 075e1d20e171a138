// Package topologyspreadtest property-tests spreading policies: the library's,
// or your own.
//
// Draw a [Scenario] from [Scenarios], and check the laws that your function is
// meant to obey. Each law returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := topologyspreadtest.Scenarios().Draw(t, "scenario")
//		if err := topologyspreadtest.ScoreInRange(s, myScore); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// On a failure, rapid shrinks the scenario and logs it as a file that the
// explain command reads. Import this package from tests only: rapid registers
// global flags.
package topologyspreadtest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A Scenario is a cluster and a pod to place in it.
type Scenario struct {
	Objects topologyspread.Objects
	// Pod is not among the objects.
	Pod     *v1.Pod
	Options topologyspread.Options
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Objects.Nodes)
}

// Dump returns the scenario as a YAML file for the explain command. Its first
// line is a comment that gives the command.
func (s Scenario) Dump() string {
	s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	text := manifest.Comment(fmt.Sprintf("explain -f FILE -pod %s -policy topologyspread,selectorspread", object.Key(s.Pod))) + manifest.Format(s.Objects)
	if s.Options.DefaultingType == topologyspread.ListDefaulting {
		text += manifest.FormatPluginArgs("PodTopologySpread", s.Options)
	}
	return text
}

// GoString returns the dump, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string { return "\n" + s.Dump() }

// A FilterFunc returns the names of the nodes that accept the scenario's pod,
// in any order.
type FilterFunc func(s Scenario) []string

// A ScoreFunc rates the nodes for the scenario's pod, in the order given.
type ScoreFunc func(s Scenario, nodes []string) []int64

// Filter is the library's filter as a [FilterFunc]. No node accepts an invalid
// pod.
func Filter(s Scenario) []string {
	eval, err := topologyspread.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	if err != nil {
		return nil
	}
	return eval.Feasible()
}

// Score is the library's score by constraints as a [ScoreFunc]. An invalid pod
// scores 0 everywhere.
func Score(s Scenario, nodes []string) []int64 {
	eval, err := topologyspread.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	if err != nil {
		return make([]int64, len(nodes))
	}
	return eval.Score(nodes)
}

// SelectorSpreadScore is the library's selector spread as a [ScoreFunc].
func SelectorSpreadScore(s Scenario, nodes []string) []int64 {
	eval, err := topologyspread.NewSnapshot(s.Objects).EvaluateSelectorSpread(s.Pod)
	if err != nil {
		return make([]int64, len(nodes))
	}
	return eval.Score(nodes)
}
