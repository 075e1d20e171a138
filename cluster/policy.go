package cluster

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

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

// A PolicyFunc is a [Policy] that keeps no state, and reads the snapshot instead.
type PolicyFunc func(ctx context.Context, snapshot *Snapshot, pod *v1.Pod) (Evaluation, error)

// Evaluate calls f.
func (f PolicyFunc) Evaluate(ctx context.Context, snapshot *Snapshot, pod *v1.Pod) (Evaluation, error) {
	return f(ctx, snapshot, pod)
}

// Update returns f.
func (f PolicyFunc) Update(_, _ Objects) Policy { return f }

// An Evaluation is what a [Policy] makes of one pod. Any field may be left out. Its
// functions are given only nodes that the snapshot has.
type Evaluation struct {
	// Filter returns "" for a node that fits. Otherwise it returns the words under
	// which the summary counts the node, such as "node(s) had no licence", and
	// whether preempting pods could help.
	Filter func(node string) (reason string, resolvable bool)
	// Score returns from 0 to 100 for each node. It is given all that passed the
	// filters, sorted.
	Score func(nodes []string) []int64
	// Explain returns the [Verdict.Details] of each node.
	Explain func(nodes []string) []fmt.Stringer
	// NotChecked joins [Decision.NotChecked].
	NotChecked []string
}

type joinedPolicy struct {
	name string
	Policy
}

// WithPolicy returns a snapshot whose decisions also ask this policy, after those
// that are built in or joined earlier. The policy is first updated with all of the
// snapshot's objects, and then follows its changes. It replaces one of that name,
// and nil removes it. Its weight is 1 unless [Profile.Weights] has its name.
func (s *Snapshot) WithPolicy(name string, policy Policy) *Snapshot {
	next := *s
	next.joined = slices.DeleteFunc(slices.Clone(s.joined), func(j joinedPolicy) bool { return j.name == name })
	if _, stateless := policy.(PolicyFunc); policy != nil && !stateless {
		policy = policy.Update(s.Objects(), Objects{})
	}
	if policy != nil {
		next.joined = append(next.joined, joinedPolicy{name, policy})
	}
	return &next
}

func (s *Snapshot) updateJoined(added, removed *Objects) {
	s.joined = slices.Clone(s.joined)
	for i, j := range s.joined {
		s.joined[i].Policy = j.Update(withoutNils(*added), withoutNils(*removed))
	}
}

func (s *Snapshot) hasJoined(name string) bool {
	return slices.ContainsFunc(s.joined, func(j joinedPolicy) bool { return j.name == name })
}

// joinedPart evaluates the snapshot's i-th joined policy.
func (q *question) joinedPart(s *Snapshot, i int) part {
	name := s.joined[i].name
	e, err := s.joined[i].Evaluate(q.ctx, s, q.pod)
	if err != nil {
		q.fail(fmt.Errorf("policy %s: %w", name, err))
		return part{policy: name}
	}
	p := part{policy: name, joined: true, notChecked: func() []string { return e.NotChecked }}
	if e.Filter != nil {
		p.Filters = []byrow.Filter{q.filterByName(name, e.Filter)}
		p.after = func(m *move) part { return q.joinedPart(m.snapshot(), i) }
	}
	if e.Score != nil {
		p.Scorers = []byrow.Scorer{q.scorerByName(name, e.Score)}
	}
	if e.Explain != nil {
		p.explain = func(nodes []string) []detail {
			details := make([]detail, len(nodes))
			for i, text := range e.Explain(nodes) {
				if i < len(details) {
					details[i].text = text
				}
			}
			return details
		}
	}
	return p
}
