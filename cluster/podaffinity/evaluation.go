package podaffinity

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
)

// An Evaluation counts, by domain, the placed pods that attract or repel one pod.
type Evaluation struct {
	rowAccess
	*incomingPod
	own core.OwnCopy
	// tallies holds, for each effect, a tally for each topology key that has any.
	tallies [effects][]tally
	moves   *core.Move
}

type rowAccess = byrow.Access[Evaluation]

// An effect is what a placed pod does to the incoming pod, through a term of either.
type effect int

const (
	requiredAffinity     effect = iota // the placed pod meets all of the pod's required affinity
	requiredAntiAffinity               // the pod's required anti-affinity selects it
	existingAntiAffinity               // its required anti-affinity selects the pod
	scoring                            // it adds to the score, or takes from it
	effects
)

// An incomingPod is the pod being evaluated, with its parsed terms and the snapshot.
// It is the part of an evaluation that WithPod and WithoutPod share unchanged.
type incomingPod struct {
	pod        *v1.Pod
	options    Options
	index      *core.Index
	nodes      *nodeset.Table
	namespaces *namespaceLabels
	// required are the terms of the pod's required affinity. They count only the
	// pods that meet them all, and so stand apart from its other terms.
	required, others []*affinity.Term
	// selectsItself is whether the pod meets its own required affinity.
	selectsItself bool
	// scored is false if the options leave the pod without a score.
	scored bool
}

// Evaluate counts the pods that the pod's terms select, and those whose terms
// select it. The pod's own copy in the snapshot is not counted. An error wraps
// [ErrInvalidPod] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	in, err := s.newIncomingPod(pod, options)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{rowAccess: byrow.Through((*Evaluation).plugins), incomingPod: in, own: in.index.OwnCopy(pod, podindex.Placed)}
	b := new(immutable.Batch)
	e.countSnapshot(b)
	if e.own.Pod != nil {
		e.countPod(b, e.own.Pod, e.own.Row, -1)
	}
	return e, nil
}

func (s *Snapshot) newIncomingPod(pod *v1.Pod, options Options) (*incomingPod, error) {
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	terms, err := affinity.TermsOf(pod)
	if err != nil {
		return nil, &byrow.Rejection{Plugin: byrow.InterPodAffinity, Message: fmt.Sprintf("%v: %v", ErrInvalidPod, err), Kind: ErrInvalidPod}
	}
	index := core.Of(s)
	in := &incomingPod{pod: pod, options: options, index: index, nodes: &index.Nodes, namespaces: &s.namespaces}
	for _, t := range terms {
		if t.Kind == (affinity.Kind{}) {
			in.required = append(in.required, t)
		} else {
			in.others = append(in.others, t)
		}
	}
	in.selectsItself = in.allSelect(in.required, pod)
	in.scored = !options.IgnorePreferredTermsOfExistingPods || slices.ContainsFunc(terms, func(t *affinity.Term) bool { return t.Preferred })
	return in, nil
}

// HasFilter reports whether the pod has required terms, or a placed pod keeps it
// away. If not, every known node passes.
func (e *Evaluation) HasFilter() bool {
	return len(e.required) > 0 || anyPods(e.tallies[existingAntiAffinity]) || slices.ContainsFunc(e.others, isRequiredAnti)
}

// HasScore reports whether any placed pod affects the score. If not, every node
// scores 0.
func (e *Evaluation) HasScore() bool { return anyPods(e.tallies[scoring]) }

// NotChecked lists, in words, what could not be checked for this pod. The one case is a
// term that selects namespaces by their labels, in a snapshot without Namespaces.
func (e *Evaluation) NotChecked() []string {
	if e.namespaces.byName.Len() > 0 {
		return nil
	}
	if slices.ContainsFunc(slices.Concat(e.required, e.others), (*affinity.Term).NeedsNamespaces) || e.index.Terms.NeedsNamespaces(e.pod) {
		return []string{"the namespace selectors of pod affinity terms, as there are no Namespaces to take labels from"}
	}
	return nil
}

// WithPod returns an evaluation that counts one more such pod on the node. The pod's
// name and spec.nodeName are ignored, so a template can be added many times.
func (e *Evaluation) WithPod(pod *v1.Pod, node string) *Evaluation { return e.shifted(pod, node, +1) }

// WithoutPod returns an evaluation that counts one such pod fewer on the node,
// which must hold one. Taking away the evaluated pod's own copy, which was not
// counted, changes nothing.
func (e *Evaluation) WithoutPod(pod *v1.Pod, node string) *Evaluation {
	return e.shifted(pod, node, -1)
}

func (e *Evaluation) shifted(pod *v1.Pod, node string, sign int32) *Evaluation {
	row := e.nodes.Row(node)
	own, counts := e.own.After(pod, row, sign)
	if !counts {
		return e
	}
	next := *e
	next.own = own
	for i := range next.tallies {
		next.tallies[i] = slices.Clone(e.tallies[i])
	}
	next.countPod(new(immutable.Batch), pod, row, sign)
	return &next
}

func (e *Evaluation) plugins() (p byrow.Plugins) {
	if e.HasFilter() {
		p.Filters = []byrow.Filter{byrow.FilterOf(byrow.InterPodAffinity, e.filterRow)}
		p.Filters[0].Sweep = e.keepFeasible
	}
	if e.HasScore() {
		p.Scorers = []byrow.Scorer{{Plugin: byrow.InterPodAffinity, Score: e.scoreRows}}
	}
	return p
}
