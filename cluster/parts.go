package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// A question is one pod, put to the policies of one snapshot.
type question struct {
	ctx      context.Context //nolint:containedctx // a joined policy may be asked again, about a nominated pod
	snapshot *Snapshot
	nodes    *nodeset.Table
	pod      *v1.Pod
	options  Options
	plan     plan
	// inadmissible is why the API server would refuse the pod, and gaps are what
	// admission left open.
	inadmissible error
	gaps         []string
	// previous is empty unless the pod is a replica of the one decided just before.
	previous carryOver
	// failure is the first fault of a joined policy.
	failure atomic.Pointer[error]
}

func (q *question) fail(err error) { q.failure.CompareAndSwap(nil, &err) }

func (q *question) err() error {
	if err := q.failure.Load(); err != nil {
		return *err
	}
	return q.ctx.Err()
}

// A part is one policy's answer to a question. Its functions may be nil.
type part struct {
	policy string
	joined bool
	// err says that no node can take the pod. The rest is then empty.
	err error
	byrow.Plugins
	explain    func(nodes []string) []detail
	notChecked func() []string
	// after returns the part once pods have moved. It is nil if that changes no verdict.
	after func(*move) part
	// withReplica returns the part for the next replica, once this one is on a node.
	withReplica func(placed *v1.Pod, node string) part
}

// A detail is a policy's own explanation of one node.
type detail struct {
	text fmt.Stringer
	// score points into text. It is nil for a joined policy.
	score *int64
}

// detailsOf adapts a policy's Explain method.
func detailsOf[X any, P interface {
	*X
	fmt.Stringer
}](explain func(nodes []string) []X, score func(*X) *int64) func([]string) []detail {
	return func(nodes []string) []detail {
		explanations, details := explain(nodes), make([]detail, len(nodes))
		for i := range explanations {
			details[i] = detail{P(&explanations[i]), score(&explanations[i])}
		}
		return details
	}
}

// builtIn lists the policies in the order in which they may reject a pod.
var builtIn = []struct {
	policy   string
	evaluate func(*question) (part, error)
}{
	{PolicyNodeFit, (*question).nodeFit},
	{PolicyVolumeFit, (*question).volumeFit},
	{PolicyTopologySpread, (*question).topologySpread},
	{PolicyPodAffinity, (*question).podAffinity},
	{PolicySelectorSpread, (*question).selectorSpread},
	{PolicyLocalStorage, (*question).localStorage},
	{PolicyPriorities, (*question).priorities},
}

// parts evaluates every policy that runs.
func (q *question) parts() []part {
	parts := make([]part, 0, len(builtIn)+len(q.snapshot.joined))
	if err := q.inadmissible; err != nil {
		parts = append(parts, part{policy: admissionPolicy, err: &byrow.Rejection{Message: err.Error()}})
	}
	for _, b := range builtIn {
		if !q.plan.runs(b.policy) || q.lacksReports(b.policy) {
			continue
		}
		p, carried := q.previous.parts[b.policy]
		if !carried {
			var err error
			p, err = b.evaluate(q)
			p.err = err
		}
		p.policy = b.policy
		parts = append(parts, p)
	}
	for i, j := range q.snapshot.joined {
		if q.plan.allows(j.name) {
			parts = append(parts, q.joinedPart(q.snapshot, i))
		}
	}
	return parts
}

func (q *question) nodeFit() (part, error) {
	e, err := core.Over(&q.snapshot.nodeFit, &q.snapshot.index).Evaluate(q.pod, q.plan.NodeFit)
	return movablePart(e, err, func(e *nodefit.Evaluation) part {
		score := func(x *nodefit.Explanation) *int64 { return &x.Score }
		return part{Plugins: byrow.Of(e), explain: detailsOf(e.Explain, score), notChecked: e.NotChecked}
	})
}

func (q *question) volumeFit() (part, error) {
	e, err := core.Over(&q.snapshot.volumeFit, &q.snapshot.index).Evaluate(q.pod, q.plan.VolumeFit)
	return movablePart(e, err, func(e *volumefit.Evaluation) part {
		score := func(x *volumefit.Explanation) *int64 { return &x.Score }
		return part{Plugins: byrow.Of(e), explain: detailsOf(e.Explain, score), notChecked: e.NotChecked}
	})
}

func (q *question) topologySpread() (part, error) {
	e, err := core.Over(&q.snapshot.topologySpread, &q.snapshot.index).Evaluate(q.pod, q.plan.TopologySpread)
	return movablePart(e, err, func(e *topologyspread.Evaluation) part {
		score := func(x *topologyspread.Explanation) *int64 { return &x.Score }
		return part{Plugins: byrow.Of(e), explain: detailsOf(e.Explain, score), notChecked: q.defaultConstraintGaps}
	})
}

func (q *question) podAffinity() (part, error) {
	e, err := core.Over(&q.snapshot.podAffinity, &q.snapshot.index).Evaluate(q.pod, q.plan.PodAffinity)
	return movablePart(e, err, func(e *podaffinity.Evaluation) part {
		score := func(x *podaffinity.Explanation) *int64 { return &x.Score }
		return part{Plugins: byrow.Of(e), explain: detailsOf(e.Explain, score), notChecked: e.NotChecked}
	})
}

func (q *question) selectorSpread() (part, error) {
	e, err := core.Over(&q.snapshot.topologySpread, &q.snapshot.index).EvaluateSelectorSpread(q.pod)
	if err != nil {
		return part{}, err
	}
	return part{
		Plugins:    byrow.Plugins{Scorers: []byrow.Scorer{q.scorerByName(selectorSpreadPlugin, e.Score)}},
		explain:    detailsOf(e.Explain, func(x *topologyspread.SelectorSpreadExplanation) *int64 { return &x.Score }),
		notChecked: func() []string { return q.selectorGaps("the selector to spread by") },
	}, nil
}

// A movable is an evaluation that can count pods in and out.
type movable[E any] interface {
	WithPod(pod *v1.Pod, node string) E
	WithoutPod(pod *v1.Pod, node string) E
}

func movablePart[E movable[E]](e E, err error, partOf func(E) part) (part, error) {
	if err != nil {
		return part{}, err
	}
	p := partOf(e)
	p.withReplica = func(placed *v1.Pod, node string) part {
		next, _ := movablePart(e.WithPod(placed, node), nil, partOf)
		return next
	}
	if len(p.Filters) > 0 {
		p.after = func(m *move) part {
			moved := e
			for _, pod := range m.leaving {
				moved = moved.WithoutPod(pod, m.node)
			}
			for _, pod := range m.arriving {
				moved = moved.WithPod(pod, m.node)
			}
			return partOf(moved)
		}
	}
	return p, nil
}

// filterByName makes a plugin of a filter that does not share the node table.
func (q *question) filterByName(plugin string, filter func(node string) (reason string, resolvable bool)) byrow.Filter {
	return byrow.Filter{
		Plugin: plugin,
		Passes: func(row int32) bool {
			reason, _ := filter(q.nodes.Name(row))
			return reason == ""
		},
		Refusal: func(row int32) ([]string, bool) {
			reason, resolvable := filter(q.nodes.Name(row))
			return []string{reason}, resolvable
		},
	}
}

// scorerByName makes a plugin of a scorer that does not share the node table.
func (q *question) scorerByName(plugin string, score func(nodes []string) []int64) byrow.Scorer {
	return byrow.Scorer{Plugin: plugin, Score: func(rows nodeset.Rows, byRow []uint8) {
		names := q.nodes.Names(rows)
		scores := score(names)
		outOfRange := func(score int64) bool { return score < 0 || score > byrow.MaxScore }
		if len(scores) != len(names) || slices.ContainsFunc(scores, outOfRange) {
			q.fail(fmt.Errorf("policy %s: Score must return a number from 0 to %d for each node", plugin, byrow.MaxScore))
			return
		}
		for i, row := range q.nodes.Rows(names) {
			byRow[row] = uint8(scores[i])
		}
	}}
}
