// Package preemption finds the pods whose removal lets a more important one fit: those
// that break no budget, and those that kube-scheduler would take.
package preemption

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A Search is the search for one pod's victims.
type Search struct {
	decision *framework.Decision
	budgets  *budgets.View
	// nodes have pods of a lower priority, and are sorted by name.
	nodes []*node
}

// A node is one with pods that could be preempted.
type node struct {
	name string
	// candidates has the most important pod first. It is filled in by inspect.
	candidates []*v1.Pod
	// obstacles is nil if no victims can make the node fit.
	obstacles *framework.Obstacles
	// schedulers is kube-scheduler's plan for the node, if the search has come upon it.
	schedulers *pdb.Plan
}

// MayPreempt reports whether a pod that found no node is allowed to take victims, and
// some pod has a lower priority.
func MayPreempt(d *framework.Decision) bool {
	if policy, _ := d.Rejection(); policy != "" || NeverPreempts(d.Pod) {
		return false
	}
	for range d.State.NodesWithPodsBelow(podstate.Priority(d.Pod)) {
		return true
	}
	return false
}

// NeverPreempts reports whether the pod's policy forbids it to take victims.
func NeverPreempts(pod *v1.Pod) bool {
	return pod.Spec.PreemptionPolicy != nil && *pod.Spec.PreemptionPolicy == v1.PreemptNever
}

// NewSearch takes a decision that found no node, and the budgets of its state.
func NewSearch(d *framework.Decision, view *budgets.View) *Search {
	table := &d.State.Core.Nodes
	rows := table.NoRows()
	for node := range d.State.NodesWithPodsBelow(podstate.Priority(d.Pod)) {
		if row := table.Row(node); row != nodeset.None {
			rows.Add(row)
		}
	}
	s := &Search{decision: d, budgets: view}
	for _, name := range table.Names(rows) {
		if d.IsCandidate(name) {
			s.nodes = append(s.nodes, &node{name: name})
		}
	}
	return s
}

// candidatesOn leaves out the pod's own copy, and manifests of an unknown priority.
func candidatesOn(d *framework.Decision, node string) []*v1.Pod {
	var others []*v1.Pod
	for entry, pod := range d.State.Core.Pods.On(node) {
		known := pod.Spec.Priority != nil || pod.Spec.PriorityClassName == ""
		if known && podstate.Priority(pod) < podstate.Priority(d.Pod) && entry.NamespacedName != object.Key(d.Pod) {
			others = append(others, pod)
		}
	}
	return pdb.Candidates(d.Pod, others)
}

// inspect finds a node's candidates and obstacles, once.
func (s *Search) inspect(n *node) {
	if n.candidates != nil {
		return
	}
	n.candidates = candidatesOn(s.decision, n.name)
	if len(n.candidates) > 0 && s.decision.Refusal(n.name).Resolvable {
		n.obstacles = s.decision.Obstacles(n.name, n.candidates)
	}
}

// mayHideASet is true if the pod needs one of several candidates to stay. The search starts
// from all of them, and takes for granted that fewer victims never fit better.
func (n *node) mayHideASet() bool {
	return n.obstacles != nil && n.obstacles.NeedsSome && len(n.candidates) > 1
}

// Below returns the pods on all nodes that this one may preempt, the most important first.
func Below(s *state.State, pod *v1.Pod) []*v1.Pod {
	return pdb.Candidates(pod, slices.Collect(s.PodsBelow(podstate.Priority(pod))))
}

func frees(pod *v1.Pod, name v1.ResourceName) int64 { return usage.Of(pod, name).Requested }

func (s *Search) selectVictims(n *node, ledger *pdb.Ledger, maxCalls int) (pdb.Plan, error) {
	if n.obstacles == nil {
		return pdb.Plan{Node: n.name, Outcome: pdb.OutcomeNoRoom, Exhaustive: true}, nil
	}
	fits := func(_ context.Context, victims []*v1.Pod) (bool, error) {
		// The search asks only about victims that free all that the hints say is lacking.
		return n.obstacles.OnlyResources || n.obstacles.FitsWithout(victims), s.decision.Err()
	}
	options := pdb.SearchOptions{BestEffort: true, MaxCalls: &maxCalls, Hints: &pdb.Hints{Lacking: n.obstacles.Lacking, Frees: frees}}
	return ledger.SelectVictims(s.decision.Context, n.name, n.candidates, fits, options)
}

// enoughPlans is the number of nodes with victims at which kube-scheduler stops looking.
func (s *Search) enoughPlans() int { return max(100, s.decision.Candidates()/10) }

// Leaving returns the terminating pods of a lower priority on the node that the pod is
// nominated to. While there are any, kube-scheduler takes no more victims for it.
func Leaving(d *framework.Decision) []*v1.Pod {
	node := d.Pod.Status.NominatedNodeName
	if !d.IsCandidate(node) {
		return nil
	}
	return slices.DeleteFunc(candidatesOn(d, node), func(pod *v1.Pod) bool { return !podstate.Terminating(pod) })
}
