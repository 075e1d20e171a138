package framework

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// maxMemos bounds a cache's memory, since each memo has a byte for each node.
const maxMemos = 256

// A Cache carries work from one decision to the next. Replicas come in runs, and what
// was worked out for one holds for the next, except on the nodes where something moved.
//
// Its owner must report every pod that comes or goes, and start a new cache when
// anything else changes. A nil Cache keeps nothing.
type Cache struct {
	// pod is the last one that was decided, and state is the cluster at that time.
	pod   *v1.Pod
	state *state.State
	// last is the decision that put placed on its node, unless another pod has moved since.
	last   *Decision
	placed *v1.Pod
	// similarity is that of the current pod to the one before it.
	similarity similarity
	memos      map[memoKey]*memo
}

type memoKey struct {
	plugin string
	// signature is empty for a local plugin. Its memo holds while pods have the same needs.
	signature     string
	early, scores bool
}

// A memo is one plugin's answers for the rows in known.
type memo struct {
	known, passed nodeset.Rows
	scores        []uint8
}

// Placed reports that a decision's pod has been bound.
func (c *Cache) Placed(d *Decision, bound *v1.Pod) {
	c.Moved(bound.Spec.NodeName)
	if d.asked == c.pod {
		c.last, c.placed = d, bound
	}
}

// Moved reports that a pod has come to this node, or has left it.
func (c *Cache) Moved(node string) {
	c.last = nil
	if c.state == nil {
		return
	}
	if row := c.state.Core.Nodes.Row(node); row != nodeset.None {
		for _, m := range c.memos {
			m.known.Remove(row)
		}
	}
}

// start begins the decision on a pod.
func (c *Cache) start(s *state.State, pod *v1.Pod) {
	if c == nil {
		return
	}
	c.similarity = unlike
	if c.pod != nil && isNewcomer(c.state, c.pod) && isNewcomer(s, pod) {
		c.similarity = compare(c.pod, pod)
	}
	if c.last != nil && c.last.asked != c.pod {
		c.last = nil
	}
	if c.memos == nil || len(c.memos) > maxMemos {
		c.memos = map[memoKey]*memo{}
	}
	for key, m := range c.memos {
		if c.similarity == unlike && key.signature == "" {
			clear(m.known)
		}
	}
	c.pod, c.state = pod, s
}

// evaluation returns the policy's last evaluation, updated for the last pod's placement, if it is
// valid for the current pod too.
func (c *Cache) evaluation(policy *Policy) (e Evaluation, ok bool) {
	if c == nil || c.last == nil || c.similarity != interchangeable {
		return e, false
	}
	for i := range c.last.chain.results {
		if r := &c.last.chain.results[i]; r.policy == policy && r.WithReplica != nil {
			return r.WithReplica(c.placed), true
		}
	}
	return e, false
}

// unknown returns a plugin's memo, and the rows that it has no answer for. The caller must fill those in.
func (c *Cache) unknown(key memoKey, rows nodeset.Rows) (*memo, nodeset.Rows) {
	m, nodes := c.memos[key], &c.state.Core.Nodes
	if m == nil {
		m = &memo{known: nodes.NoRows(), passed: nodes.NoRows()}
		c.memos[key] = m
	}
	unknown := slices.Clone(rows)
	unknown.Subtract(m.known)
	m.known.Unite(unknown)
	return m, unknown
}

// filter removes the rows that do not pass.
func (c *Cache) filter(f *byrow.Filter, signature string, rows nodeset.Rows) {
	if c == nil || !f.Local && signature == "" {
		f.Keep(rows)
		return
	}
	m, unknown := c.unknown(memoKey{plugin: f.Plugin, signature: signature, early: f.Early}, rows)
	m.passed.Subtract(unknown)
	f.Keep(unknown)
	m.passed.Unite(unknown)
	rows.Intersect(m.passed)
}

// scores returns a plugin's scores by row, until the next decision. It returns nil if
// they cannot be kept.
func (c *Cache) scores(scorer *byrow.Scorer, signature string, rows nodeset.Rows) []uint8 {
	if c == nil || !scorer.Local && signature == "" {
		return nil
	}
	m, unknown := c.unknown(memoKey{plugin: scorer.Plugin, signature: signature, scores: true}, rows)
	if m.scores == nil {
		m.scores = make([]uint8, c.state.Core.Nodes.Size())
	}
	if unknown.Len() > 0 {
		scorer.Score(unknown, m.scores)
	}
	return m.scores
}
