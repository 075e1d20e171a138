// Package prioritiestest property-tests policies for open-local's volumes: the
// library's, or your own.
//
// Draw a [Scenario] from [Scenarios], and check the laws that your function is
// meant to obey. Each law returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := prioritiestest.Scenarios().Draw(t, "scenario")
//		if err := prioritiestest.ReserveNeverOvercommits(s, myReserve); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// On a failure, rapid shrinks the scenario and logs it as a file that the
// explain command reads. Import this package from tests only: rapid registers
// global flags.
package prioritiestest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// A Scenario is a cluster and a pod to place in it.
type Scenario struct {
	Objects priorities.Objects
	// Pod is not among the objects, but its claims are.
	Pod     *v1.Pod
	Options priorities.Options
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Objects.Nodes)
}

// Dump returns the scenario as a YAML file for the explain command. Its first
// line is a comment that gives the command, with the options that open-local has
// flags for. Reservations are only comments too.
func (s Scenario) Dump() string {
	command := fmt.Sprintf("explain -f FILE -pod %s -policy priorities", object.Key(s.Pod))
	if s.Options.Strategy != "" {
		command += " -scheduler-strategy " + string(s.Options.Strategy)
	}
	var weights []string
	for _, kind := range slices.Sorted(maps.Keys(s.Options.AntiAffinityWeights)) {
		weights = append(weights, fmt.Sprintf("%s=%d", kind, s.Options.AntiAffinityWeights[kind]))
	}
	if len(weights) > 0 {
		command += " -enabled-node-anti-affinity " + strings.Join(weights, ",")
	}
	s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	return manifest.Comment(command) + storagekit.Comments(s.Objects.Reservations) + manifest.Format(s.Objects)
}

// GoString returns the dump, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string { return "\n" + s.Dump() }

// A FilterFunc returns the names of the nodes that accept the scenario's pod,
// in any order.
type FilterFunc func(s Scenario) []string

// A ScoreFunc rates the nodes for the scenario's pod, in the order given.
type ScoreFunc func(s Scenario, nodes []string) []int64

// A ReserveFunc places the volumes of the scenario's pod on the node, or returns
// nil if they do not fit.
type ReserveFunc func(s Scenario, node string) *priorities.Reservation

// Filter is the library's filter as a [FilterFunc]. No node accepts an invalid
// pod.
func Filter(s Scenario) []string {
	if eval := s.evaluate(); eval != nil {
		return eval.Feasible()
	}
	return nil
}

// Score is the library's score as a [ScoreFunc]. An invalid pod scores 0
// everywhere.
func Score(s Scenario, nodes []string) []int64 {
	if eval := s.evaluate(); eval != nil {
		return eval.Score(nodes)
	}
	return make([]int64, len(nodes))
}

// Reserve is the library's placement as a [ReserveFunc].
func Reserve(s Scenario, node string) (reservation *priorities.Reservation) {
	if eval := s.evaluate(); eval != nil {
		reservation, _ = eval.Reserve(node)
	}
	return reservation
}

// evaluate returns nil for an invalid pod.
func (s Scenario) evaluate() *priorities.Evaluation {
	eval, _ := priorities.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	return eval
}
