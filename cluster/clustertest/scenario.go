// Package clustertest property-tests whole decisions: those of package cluster,
// alone or with a [cluster.Policy] of your own. Its scenarios also serve nodefit,
// podaffinity and volumefit, and any filter or score that reads the same objects.
//
// Draw a [Scenario] from [Scenarios], and check the laws that your policy is meant to
// obey. Each law adds the policy to the built-in ones, or with a nil policy tests those
// alone. It returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := clustertest.Scenarios().Draw(t, "scenario")
//		if err := clustertest.UpdatesEqualRebuild(s, myPolicy); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// On a failure, rapid shrinks the scenario and logs it as a file that the
// explain command reads. Import this package from tests only: rapid registers
// global flags.
package clustertest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A Scenario is a cluster and a pod to place in it.
type Scenario struct {
	Objects cluster.Objects
	// Pod is not among the objects.
	Pod *v1.Pod
	// Options are yours to set. [Scenarios] leaves them zero, which is the default
	// profile, and a dump leaves them out.
	Options cluster.Options
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Objects.Nodes)
}

// Dump returns the objects and the pod as a YAML file for the explain command.
// Its first line is a comment that gives the command.
func (s Scenario) Dump() string {
	return manifest.Comment(fmt.Sprintf("explain -f FILE -pod %s", object.Key(s.Pod))) + manifest.Format(s.withPod())
}

func (s Scenario) withPod() cluster.Objects {
	s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	return s.Objects
}

// GoString returns the dump, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string { return "\n" + s.Dump() }
