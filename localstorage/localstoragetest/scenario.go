// Package localstoragetest property-tests policies for Carina's volumes and for
// CSIStorageCapacity: the library's, or your own.
//
// Draw a [Scenario] from [Scenarios], and check the laws that your function is
// meant to obey. Each law returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := localstoragetest.Scenarios().Draw(t, "scenario")
//		if err := localstoragetest.ReserveNeverOvercommits(s, myReserve); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// On a failure, rapid shrinks the scenario and logs it as a file that the
// explain command reads. Import this package from tests only: rapid registers
// global flags.
package localstoragetest

import (
	"encoding/json"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// A Scenario is a cluster and a pod to place in it.
type Scenario struct {
	Objects localstorage.Objects
	// Pod has its claims among the objects.
	Pod     *v1.Pod
	Options localstorage.Options
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Objects.Nodes)
}

// Dump returns the scenario as a YAML file for the explain command. Its first
// line is a comment that gives the command. Reservations are only comments too.
func (s Scenario) Dump() string {
	rest := struct {
		Pods       []*v1.Pod
		ConfigMaps []*v1.ConfigMap
	}{Pods: []*v1.Pod{s.Pod}}
	if s.Objects.Config != nil {
		config, _ := json.Marshal(s.Objects.Config) // It holds only strings.
		rest.ConfigMaps = []*v1.ConfigMap{{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: localstorage.ConfigMapName},
			Data:       map[string]string{localstorage.ConfigMapKey: string(config)},
		}}
	}
	command := fmt.Sprintf("explain -f FILE -pod %s -policy localstorage", object.Key(s.Pod))
	if !s.Options.Now.IsZero() {
		command += " -now " + s.Options.Now.Format(time.RFC3339)
	}
	return manifest.Comment(command) + storagekit.Comments(s.Objects.Reservations) + manifest.Format(s.Objects) + manifest.Format(rest)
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
type ReserveFunc func(s Scenario, node string) *localstorage.Reservation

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
func Reserve(s Scenario, node string) (reservation *localstorage.Reservation) {
	if eval := s.evaluate(); eval != nil {
		reservation, _ = eval.Reserve(node)
	}
	return reservation
}

// evaluate returns nil for an invalid pod.
func (s Scenario) evaluate() *localstorage.Evaluation {
	eval, _ := localstorage.NewSnapshot(s.Objects).Evaluate(s.Pod, s.Options)
	return eval
}
