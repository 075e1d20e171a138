// Package arbitertest property-tests scoring scripts, and scoring by metrics:
// the library's, or your own.
//
// A script's author needs only [CheckScript]:
//
//	if err := arbitertest.CheckScript(source); err != nil {
//		t.Fatal(err)
//	}
//
// To test a Go function, draw a [Scenario] from [Scenarios], and check the laws
// that it is meant to obey. Each law returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := arbitertest.Scenarios().Draw(t, "scenario")
//		if err := arbitertest.ScoreInRange(s, myScore); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// Either way a failure is shrunk, and printed as a file that the explain command
// reads. Import this package from tests only: rapid registers global flags.
package arbitertest

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Scenario is a cluster and a pod to place in it.
type Scenario struct {
	Objects arbiter.Objects
	// Pod is not among the objects.
	Pod     *v1.Pod
	Options arbiter.Options
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Objects.Nodes)
}

// Dump returns the scenario as a YAML file for the explain command. Its first
// line is a comment that gives the command. Compiled scripts and plain metrics
// have no YAML form, and are left out.
func (s Scenario) Dump() string {
	o := s.Options
	command := fmt.Sprintf("explain -f FILE -pod %s -policy arbiter", object.Key(s.Pod))
	if !o.Now.IsZero() {
		command += " -now " + o.Now.Format(time.RFC3339Nano)
	}
	if len(o.Scripts) > 0 {
		command += " -script SCRIPT"
	}
	s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	text := manifest.Comment(command) + manifest.Format(s.Objects)
	if o.HomeNamespace != "" || len(o.ScriptNamespaces) > 0 || o.MaxMetricAge != 0 || o.EstimateNewPods {
		// To the plugin, no namespaces mean the home namespace alone, not all.
		if len(o.ScriptNamespaces) == 0 {
			o.ScriptNamespaces = namespacesOf(s.Objects.Scores)
		}
		text += manifest.FormatPluginArgs("Arbiter", struct {
			HomeNamespace    string          `json:"homeNamespace,omitempty"`
			ScriptNamespaces []string        `json:"scriptNamespaces,omitempty"`
			MaxMetricAge     metav1.Duration `json:"maxMetricAge,omitzero"`
			EstimateNewPods  bool            `json:"estimateNewPods,omitempty"`
		}{o.HomeNamespace, o.ScriptNamespaces, metav1.Duration{Duration: o.MaxMetricAge}, o.EstimateNewPods})
	}
	return text
}

func namespacesOf(scores []*arbiter.Score) (namespaces []string) {
	for score := range object.NonNil(scores) {
		namespaces = append(namespaces, score.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// GoString returns the dump, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string { return "\n" + s.Dump() }

// A ScoreFunc rates the nodes for the scenario's pod, in the order given.
type ScoreFunc func(s Scenario, nodes []string) []int64

// Score is the library's score as a [ScoreFunc]. With an invalid pod or options,
// every node scores 0.
func Score(s Scenario, nodes []string) []int64 {
	eval, err := arbiter.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	if err != nil {
		return make([]int64, len(nodes))
	}
	scores, _ := eval.Score(context.Background(), nodes)
	return scores
}
