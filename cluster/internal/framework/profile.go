package framework

import (
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Profile is the policies that judge a pod, with their args bound.
type Profile struct {
	// Policies are in the order in which they may reject a pod.
	Policies []Evaluator
	// Filters names the plugins that filter, in order.
	Filters []string
	// PreFilters, unless nil, is the order in which plugins may reject a pod.
	PreFilters []string
	// Weight returns 0 for a plugin that does not score.
	Weight func(plugin string) int64
	// Preempts is set if a pod that fits nowhere may take victims.
	Preempts bool
	// Findings names the parts of the pod's real scheduler that no policy re-creates.
	Findings func(*Cycle) []verdict.Finding
}

// An Evaluator is a policy with its args.
type Evaluator struct {
	*Policy
	// Evaluate returns an error if no node can take the pod, or [ErrSkip].
	Evaluate func(*Cycle) (Evaluation, error)
}

// ErrSkip says that a policy takes no part in this cluster, and is not to be listed.
var ErrSkip = errors.New("the policy does not apply")

// A Scheduler is all that it takes to decide on any pod of a cluster.
type Scheduler struct {
	// Policies has every policy, whether or not a profile runs it.
	Policies  []*Policy
	ProfileOf func(*v1.Pod) *Profile
	// Serves reports whether the pod's real scheduler is one of the profiles.
	Serves func(*v1.Pod) bool
	// Nodes, unless nil, are the only candidates.
	Nodes []string
	// Now is the current time, if it is known.
	Now time.Time
	// Seed, unless 0, decides ties between nodes by chance, and not by name.
	Seed uint64
}

// Prepare calls [Policy.Prepare] of every policy.
func (sc *Scheduler) Prepare(s *state.State, pod *v1.Pod) (prepared *v1.Pod, created []state.Object) {
	for _, policy := range sc.Policies {
		if policy.Prepare != nil {
			var own []state.Object
			pod, own = policy.Prepare(s, pod)
			created = append(created, own...)
		}
	}
	return pod, created
}

// Release calls [Policy.Release] of every policy.
func (sc *Scheduler) Release(s *state.State, pod *v1.Pod) (change state.Change) {
	for _, policy := range sc.Policies {
		if policy.Release != nil {
			own := policy.Release(s, pod)
			change.With, change.Without = append(change.With, own.With...), append(change.Without, own.Without...)
		}
	}
	return change
}

// Including returns a scheduler that also has these new nodes as candidates.
func (sc *Scheduler) Including(nodes ...string) *Scheduler {
	if sc.Nodes == nil {
		return sc
	}
	widened := *sc
	widened.Nodes = append(slices.Clip(sc.Nodes), nodes...)
	return &widened
}

// Among returns a scheduler whose candidates are narrowed to these.
func (sc *Scheduler) Among(nodes ...string) *Scheduler {
	narrowed := *sc
	narrowed.Nodes = []string{}
	for _, node := range nodes {
		if sc.Nodes == nil || slices.Contains(sc.Nodes, node) {
			narrowed.Nodes = append(narrowed.Nodes, node)
		}
	}
	return &narrowed
}
