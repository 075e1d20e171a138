// Package pdbtest property-tests disruption-budget checkers and victim
// selection: the library's, or your own.
//
// Draw a [Scenario] from [Scenarios], and check the laws that your function is
// meant to obey. Each law returns nil, or says how it was broken.
//
//	rapid.Check(t, func(t *rapid.T) {
//		s := pdbtest.Scenarios().Draw(t, "scenario")
//		if err := pdbtest.VictimsBreakNoBudget(s, myVictims); err != nil {
//			t.Fatal(err)
//		}
//	})
//
// The laws count budgets by a plain scan of their own, not with package pdb.
// If your code knows one set of rules only, set the scenario's Options to it.
//
// On a failure, rapid shrinks the scenario and logs it as a file that the
// explain command reads. Import this package from tests only: rapid registers
// global flags.
package pdbtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Scenario is a cluster with budgets, some evictions to try in it, and a pod
// that needs room.
type Scenario struct {
	Objects pdb.Objects
	Options pdb.Options
	// Evictions are among the objects' pods, and may repeat.
	Evictions []*v1.Pod
	Nodes     []*v1.Node
	// Pod is the preemptor. It is not among the objects.
	Pod *v1.Pod
}

// NodeNames returns the names of the scenario's nodes, sorted.
func (s Scenario) NodeNames() []string {
	return object.SortedNames(s.Nodes)
}

// Candidates returns the node's pods that the preemptor may displace, in the
// order of the objects.
func (s Scenario) Candidates(node string) []*v1.Pod {
	pods := s.podsOn(node)
	eligible := pdb.Candidates(s.Pod, pods)
	return slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return !slices.Contains(eligible, pod) })
}

// Fits reports whether the node has the CPU and memory that the preemptor's
// containers request, once the victims have gone.
func (s Scenario) Fits(node string, victims []*v1.Pod) bool {
	i := slices.IndexFunc(s.Nodes, func(n *v1.Node) bool { return n.Name == node })
	if i < 0 {
		return false
	}
	staying := slices.DeleteFunc(s.podsOn(node), func(pod *v1.Pod) bool { return hasPod(victims, pod) })
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		allocatable := s.Nodes[i].Status.Allocatable[name]
		if needed := requested(name, s.Pod); needed > 0 && needed+requested(name, staying...) > allocatable.MilliValue() {
			return false
		}
	}
	return true
}

func (s Scenario) podsOn(node string) []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName != node || podstate.Finished(pod)
	})
}

// requested sums the pods' requests, in thousandths.
func requested(name v1.ResourceName, pods ...*v1.Pod) int64 {
	var sum int64
	for _, pod := range pods {
		for i := range pod.Spec.Containers {
			request := pod.Spec.Containers[i].Resources.Requests[name]
			sum += request.MilliValue()
		}
	}
	return sum
}

func hasPod(pods []*v1.Pod, pod *v1.Pod) bool {
	return slices.ContainsFunc(pods, func(p *v1.Pod) bool { return p.Name == pod.Name && p.Namespace == pod.Namespace })
}

func names(pods []*v1.Pod) []string {
	keys := make([]string, len(pods))
	for i, pod := range pods {
		keys[i] = object.Key(pod).String()
	}
	return keys
}

// Dump returns the scenario as a YAML file for the explain command. Its first
// lines are comments that give the commands.
func (s Scenario) Dump() string {
	command := fmt.Sprintf("explain -f FILE -rules %s", cmp.Or(s.Options.Rules, pdb.Preemption))
	var text string
	if len(s.Evictions) > 0 {
		text += manifest.Comment(command + " -evict " + strings.Join(names(s.Evictions), ","))
	}
	if s.Pod != nil {
		text += manifest.Comment(command + " -pod " + object.Key(s.Pod).String())
		s.Objects.Pods = append(slices.Clone(s.Objects.Pods), s.Pod)
	}
	if s.Options.Recount {
		text += manifest.Comment("The scenario sets Options.Recount, which explain does not.")
	}
	return text + manifest.Format(s.Objects) + manifest.Format(struct{ Nodes []*v1.Node }{s.Nodes})
}

// GoString returns the dump, so that rapid logs a failing scenario in that form.
func (s Scenario) GoString() string { return "\n" + s.Dump() }
