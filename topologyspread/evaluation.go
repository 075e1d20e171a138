package topologyspread

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
)

// An Evaluation is one pod's constraints, counted over a snapshot.
type Evaluation struct {
	rowAccess
	pod   *v1.Pod
	nodes *nodeset.Table
	// tallies holds the hard constraints in the pod's order, then the soft ones.
	tallies   []tally
	hardCount int
	own       core.OwnCopy
	// withSoftKeys are the rows that can be scored.
	withSoftKeys nodeset.Rows
}

type rowAccess = byrow.Access[Evaluation]

// Evaluate counts the pods that the pod's constraints select, or those of the
// defaults if it has none. The pod's own copy in the snapshot is not counted.
// An error wraps [ErrInvalidPod] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, errNilPod()
	}
	constraints, err := s.constraintsOf(pod, options)
	if err != nil {
		return nil, err
	}
	index := core.Of(s)
	e := &Evaluation{rowAccess: byrow.Through((*Evaluation).plugins), pod: pod, nodes: &index.Nodes, own: index.OwnCopy(pod, podindex.Running)}
	if len(constraints) == 0 {
		return e, nil
	}
	suitable := findSuitable(pod, constraints, e.nodes)
	e.withSoftKeys = suitable.withSoftKeys
	e.tallies = make([]tally, 0, len(constraints))
	for _, c := range constraints {
		t := newTally(c, c.selector.Matches(pod.Labels), e.nodes, suitable.eligibleFor(&c), e.countPerNode(index, c))
		if c.hard {
			e.tallies = slices.Insert(e.tallies, e.hardCount, t)
			e.hardCount++
		} else {
			e.tallies = append(e.tallies, t)
		}
	}
	return e, nil
}

// HasConstraints reports whether any constraint applies to the pod, its own or a
// default one. It reads only the snapshot's Services and controllers, so a scheduler
// can ask it first, and skip updating nodes and pods for a pod that has none. It is
// false for nil or invalid arguments.
func (s *Snapshot) HasConstraints(pod *v1.Pod, options Options) bool {
	if pod == nil || options.Validate() != nil {
		return false
	}
	constraints, _ := s.constraintsOf(pod, options)
	return len(constraints) > 0
}

func errNilPod() error { return fmt.Errorf("%w: nil", ErrInvalidPod) }

// countPerNode counts once for each distinct selector; most pods have one.
func (e *Evaluation) countPerNode(index *core.Index, c constraint) counters {
	for i := range e.tallies {
		if t := &e.tallies[i]; t.selector.Equal(c.selector) {
			return t.perNode
		}
	}
	return countPerNode(index, e.pod, c.selector)
}

func (e *Evaluation) hard() []tally { return e.tallies[:e.hardCount] }
func (e *Evaluation) soft() []tally { return e.tallies[e.hardCount:] }

// HasFilter reports whether any hard constraint applies. If not, every known
// node passes.
func (e *Evaluation) HasFilter() bool { return len(e.hard()) > 0 }

// HasScore reports whether any soft constraint applies. If not, every node
// scores 0.
func (e *Evaluation) HasScore() bool { return len(e.soft()) > 0 }

func (e *Evaluation) plugins() (p byrow.Plugins) {
	if e.HasFilter() {
		p.Filters = []byrow.Filter{byrow.FilterOf(byrow.PodTopologySpread, e.filterRow)}
		p.Filters[0].Sweep = e.keepFeasible
	}
	if e.HasScore() {
		p.Scorers = []byrow.Scorer{{Plugin: byrow.PodTopologySpread, Score: e.scoreRows}}
	}
	return p
}

// WithPod returns an evaluation that counts one more such pod on the node. The pod's
// name and spec.nodeName are ignored, so a template can be added many times. It counts
// nothing again.
func (e *Evaluation) WithPod(pod *v1.Pod, node string) *Evaluation {
	return e.shifted(pod, node, +1)
}

// WithoutPod returns an evaluation that counts one such pod fewer on the node.
// It undoes [Evaluation.WithPod]. A node's count never falls below 0, and taking
// away the evaluated pod's own copy, which was not counted, changes nothing.
func (e *Evaluation) WithoutPod(pod *v1.Pod, node string) *Evaluation {
	return e.shifted(pod, node, -1)
}

func (e *Evaluation) shifted(pod *v1.Pod, node string, delta int32) *Evaluation {
	row := e.nodes.Row(node)
	own, counts := e.own.After(pod, row, delta)
	if !counts || !canCountFor(e.pod, pod) {
		return e
	}
	next, b := *e, new(immutable.Batch)
	next.own, next.tallies = own, slices.Clone(e.tallies)
	for i := range next.tallies {
		if t := &next.tallies[i]; t.counts(pod) && t.perNode.at(row)+int(delta) >= 0 {
			t.shift(b, row, delta)
		}
	}
	return &next
}

// Counts reports whether any of pod's constraints would count other on an
// eligible node. A scheduler can leave a refused pod waiting when a pod that
// does not count comes or goes. It is false for nil or invalid arguments.
func (s *Snapshot) Counts(pod, other *v1.Pod, options Options) bool {
	if pod == nil || !canCountFor(pod, other) || options.Validate() != nil {
		return false
	}
	constraints, _ := s.constraintsOf(pod, options)
	return slices.ContainsFunc(constraints, func(c constraint) bool { return c.counts(other) })
}

// canCountFor reports whether other could count for pod, whatever their labels.
func canCountFor(pod, other *v1.Pod) bool {
	return other != nil && other.Namespace == pod.Namespace && canCount(other)
}

func (c *constraint) counts(pod *v1.Pod) bool {
	return len(c.selector) > 0 && c.selector.Matches(pod.Labels)
}
