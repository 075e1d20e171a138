package cluster

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
)

// A Policy is a filter, a scorer or both, of the caller's own. It must not change
// once made, since any number of snapshots may share it.
type Policy interface {
	// Evaluate does the work that depends on the pod alone. An error ends the call
	// that asked; to turn a pod away, return a Filter that refuses every node.
	Evaluate(ctx context.Context, snapshot *Snapshot, pod *v1.Pod) (Evaluation, error)
	// Update returns the policy for a snapshot in which the objects were added or
	// replaced, or else removed. It lets a policy keep an index of its own. No
	// entry is nil, and those removed are the snapshot's own.
	Update(added, removed Objects) Policy
}

// A Reserver is a [Policy] that hands out something of its own, such as a licence, and
// records that in objects. Every what-if question and [Snapshot.Assume] call it.
type Reserver interface {
	Policy
	// Reserve returns the objects to add or replace when the pod takes the node. The pod
	// itself may be among them, as with an annotation. An error ends the call that asked.
	Reserve(ctx context.Context, snapshot *Snapshot, pod *v1.Pod, node string) (Objects, error)
	// Release returns the objects to add or replace, and those to remove, once a pod has
	// gone or finished.
	Release(snapshot *Snapshot, pod *v1.Pod) (changed, removed Objects)
}

// A PolicyFunc is a [Policy] that keeps no state, and reads the snapshot instead.
type PolicyFunc func(ctx context.Context, snapshot *Snapshot, pod *v1.Pod) (Evaluation, error)

// Evaluate calls f.
func (f PolicyFunc) Evaluate(ctx context.Context, snapshot *Snapshot, pod *v1.Pod) (Evaluation, error) {
	return f(ctx, snapshot, pod)
}

// Update returns f.
func (f PolicyFunc) Update(_, _ Objects) Policy { return f }

// An Evaluation is a [Policy]'s judgement of one pod. Any field may be left out. Its functions are
// given only nodes that the snapshot has.
type Evaluation struct {
	// Filter returns "" for a node that fits. Otherwise it returns the words under
	// which the summary counts the node, such as "node(s) had no licence", and
	// whether preempting pods could help.
	Filter func(node string) (reason string, resolvable bool)
	// Score returns from 0 to 100 for each node. It is given all that passed the
	// filters, sorted, unless there is a Signature.
	Score func(nodes []string) []int64
	// Explain returns the [Verdict.Details] of each node.
	Explain func(nodes []string) []fmt.Stringer
	// NotChecked names what the policy could not judge. It makes the verdict unknown.
	NotChecked []string

	// Signature, unless empty, promises that a node's verdict and score depend only on this string,
	// that node and the pods on it. A what-if question then asks about a node again only if pods have
	// moved there. For example, give the name of the pod's team if the answer depends on the team.
	// Give any constant if it is the same for all pods.
	Signature string
}

// WithPolicy returns a snapshot whose decisions also ask this policy, after those
// that are built in or added earlier. The policy is first updated with all of the
// snapshot's objects, and then follows its changes. It replaces one of that name,
// and nil removes it. Its weight is 1 unless [Profile.Weights] has its name.
func (s *Snapshot) WithPolicy(name string, policy Policy) *Snapshot {
	next := *s
	next.objects = s.state().WithoutIndexes(func(index state.Index) bool {
		custom, ok := index.(*customPolicy)
		return ok && custom.described.Name == name
	})
	if policy == nil {
		return &next
	}
	if _, stateless := policy.(PolicyFunc); !stateless {
		policy = policy.Update(s.Objects(), Objects{})
	}
	described := &framework.Policy{Name: name, Custom: true, Release: func(s *state.State, pod *v1.Pod) state.Change {
		reserver, ok := customIn(s, name).policy.(Reserver)
		if !ok {
			return state.Change{}
		}
		changed, removed := reserver.Release(&Snapshot{objects: s}, pod)
		return state.Change{With: changed.flatten().All(), Without: removed.flatten().All()}
	}}
	next.objects = next.objects.WithIndexes(&customPolicy{described, policy})
	return &next
}

// A customPolicy is a caller's policy as it stands in one state.
type customPolicy struct {
	described *framework.Policy
	policy    Policy
}

// Update implements state.Index.
func (c *customPolicy) Update(_ *state.State, added, removed state.Objects) state.Index {
	if _, stateless := c.policy.(PolicyFunc); stateless {
		return c
	}
	return &customPolicy{c.described, c.policy.Update(objectsOf(added), objectsOf(removed))}
}

// customIn returns nil if the state has no policy of that name.
func customIn(s *state.State, name string) *customPolicy {
	for c := range state.Indexes[*customPolicy](s) {
		if c.described.Name == name {
			return c
		}
	}
	return nil
}

// evaluateCustom asks a policy about the cycle's pod, in the cycle's state or a trial's.
func evaluateCustom(c *framework.Cycle, s *state.State, name string) framework.Evaluation {
	policy, snapshot := customIn(s, name).policy, &Snapshot{objects: s}
	e, err := policy.Evaluate(c.Context, snapshot, c.Pod)
	if err != nil {
		c.Fail(fmt.Errorf("policy %s: %w", name, err))
		return framework.Evaluation{}
	}
	described := framework.Evaluation{
		Signature: e.Signature,
		Findings:  func() []verdict.Finding { return notChecked(verdict.CustomPolicy, e.NotChecked) },
	}
	if e.Filter != nil {
		described.Filters = []byrow.Filter{c.FilterByName(name, e.Filter)}
		described.After = func(t *framework.Trial) framework.Evaluation { return evaluateCustom(c, t.State(), name) }
		described.MayNeed = func([]*v1.Pod) bool { return true }
	}
	if e.Score != nil {
		described.Scorers = []byrow.Scorer{c.ScorerByName(name, e.Score)}
	}
	if e.Explain != nil {
		described.Explain = func(nodes []string, _ bool) []framework.Detail {
			details, texts := make([]framework.Detail, len(nodes)), e.Explain(nodes)
			for i := range min(len(details), len(texts)) {
				details[i].Text = texts[i]
			}
			return details
		}
	}
	if reserver, ok := policy.(Reserver); ok {
		described.Reserve = func(node string) ([]state.Object, error) {
			reserved, err := reserver.Reserve(c.Context, snapshot, c.Pod, node)
			return reserved.flatten().All(), err
		}
	}
	return described
}
