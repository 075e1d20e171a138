// Package framework runs policies as kube-scheduler's framework runs plugins. In one
// cycle it evaluates each policy for a pod, filters the nodes, and scores those that
// pass. It knows no policy itself.
package framework

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// A Policy is what the scheduler and the simulation need to know of a policy, apart
// from how it evaluates a pod. Any of its functions may be nil.
type Policy struct {
	Name string
	// Plugins are in the default order of filters.
	Plugins []Plugin
	// Extra is set for a policy that kube-scheduler lacks. Asking for it by name turns
	// its plugins on.
	Extra bool
	// Custom is set for a caller's own policy. Its filter runs last, listed or not.
	Custom bool
	// Index is the policy's index of an empty cluster.
	Index state.Index

	// Prepare returns the objects that controllers create for a pod that waits for a
	// node, such as claims, and the pod as it is then. Objects that exist are left out.
	Prepare func(s *state.State, pod *v1.Pod) (prepared *v1.Pod, created []state.Object)
	// Release undoes [Evaluation.Reserve] once a pod has gone. The state lacks the pod.
	Release func(s *state.State, pod *v1.Pod) state.Change
	// NewNode returns a function that makes what the policy needs to know of a fresh
	// node of this type, such as its CSINode.
	NewNode func(s *state.State, t *NodeTemplate) func(name string) []state.Object
}

// A Plugin is a policy's filter or score, or both, as a configuration names it.
type Plugin struct {
	Name    string
	Filters bool
	Scores  bool
	// Last is set for a filter that by default follows all of kube-scheduler's others.
	Last bool
	// Weight is that of its score by default. With 0, it scores only if asked to.
	Weight int64
}

// An Evaluation is one policy's judgement of one pod. Any of its functions may be nil.
type Evaluation struct {
	byrow.Plugins
	// Signature is as in cluster.Evaluation.
	Signature string

	// Explain returns the policy's own account of each node. Unless scored is set,
	// another policy may refuse these nodes, so their scores are given as 0.
	Explain func(nodes []string, scored bool) []Detail
	// Findings says what the policy could not judge.
	Findings func() []verdict.Finding
	// Reserve returns the objects that change when the pod takes a feasible node. With a
	// *byrow.Rejection, the binding fails and the pod waits.
	Reserve func(node string) ([]state.Object, error)
	// PostFilter returns what to change for a pod that found no node, given the nodes that this policy refused.
	PostFilter func(refused []string) state.Change

	// After returns the evaluation once a trial's pods have come and gone. It is nil
	// if that changes no verdict.
	After func(*Trial) Evaluation
	// WithReplica returns the evaluation for the next pod just like this one, once
	// this one is on a node.
	WithReplica func(placed *v1.Pod) Evaluation
	// MayNeed reports whether a node that passes could fail without these pods.
	MayNeed func(pods []*v1.Pod) bool
	// MayBeHelpedBy reports whether a refusal could be lifted by this move on any node.
	// If it is nil, any move could. It is not asked about local filters.
	MayBeHelpedBy func(Move) bool
}

// A Detail is a policy's own explanation of one node.
type Detail struct {
	Text fmt.Stringer
	// Score is the policy's own, from 0 to 100.
	Score int64
}

// ExplainWith makes [Evaluation.Explain] of a policy's Explain method, given the
// score field of its explanations.
func ExplainWith[X any, P interface {
	*X
	fmt.Stringer
}](explain func(nodes []string) []X, score func(*X) *int64) func([]string, bool) []Detail {
	return func(nodes []string, scored bool) []Detail {
		explanations, details := explain(nodes), make([]Detail, len(nodes))
		for i := range explanations {
			x := &explanations[i]
			if !scored {
				*score(x) = 0
			}
			details[i] = Detail{P(x), *score(x)}
		}
		return details
	}
}

// An Incremental is a policy's evaluation that can count pods in and out.
type Incremental[E any] interface {
	WithPod(pod *v1.Pod, node string) E
	WithoutPod(pod *v1.Pod, node string) E
}

// Incrementally describes such an evaluation, and fills in After and WithReplica.
func Incrementally[E Incremental[E]](e E, describe func(E) Evaluation) Evaluation {
	described := describe(e)
	described.WithReplica = func(placed *v1.Pod) Evaluation {
		return Incrementally(e.WithPod(placed, placed.Spec.NodeName), describe)
	}
	if len(described.Filters) == 0 {
		return described
	}
	described.After = func(t *Trial) Evaluation {
		moved := e
		for _, pod := range t.Leaving {
			moved = moved.WithoutPod(pod, t.Node)
		}
		for _, pod := range t.Arriving {
			moved = moved.WithPod(pod, t.Node)
		}
		return describe(moved)
	}
	return described
}
