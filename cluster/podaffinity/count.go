package podaffinity

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A tally sums the contributions to one effect in each domain of one topology key. A pod
// on a node without the key is in no domain, and does not count.
type tally struct {
	key      string
	column   *nodeset.Column
	byDomain immutable.Sparse[int64]
	pods     int64 // over all domains
}

// at returns the sum in the row's domain, or 0 if it has none.
func (t *tally) at(row int32) int64 { return t.byDomain.At(t.column.At(row)) }

// rowsWhere returns a new set of those of the rows whose domain has such a sum. It finds
// only domains in which some pod was counted.
func (t *tally) rowsWhere(rows nodeset.Rows, such func(sum int64) bool) nodeset.Rows {
	return t.column.Within(rows, func(yield func(int32) bool) {
		for domain, sum := range t.byDomain.All() {
			if such(sum) && !yield(domain) {
				return
			}
		}
	})
}

func anyPods(tallies []tally) bool {
	return slices.ContainsFunc(tallies, func(t tally) bool { return t.pods > 0 })
}

// add counts a contribution for this many pods in a row, which may be None. It starts
// a tally if the effect has none for the key.
func (e *Evaluation) add(b *immutable.Batch, c contribution, row, pods int32) {
	i := slices.IndexFunc(e.tallies[c.effect], func(other tally) bool { return other.key == c.key })
	if i < 0 {
		i = len(e.tallies[c.effect])
		e.tallies[c.effect] = append(e.tallies[c.effect], tally{key: c.key, column: e.nodes.Column(c.key)})
	}
	tally := &e.tallies[c.effect][i]
	if domain := tally.column.At(row); domain != nodeset.None {
		*tally.byDomain.Slot(b, domain) += c.weight * int64(pods)
		tally.pods += int64(pods)
	}
}

func (e *Evaluation) addAttraction(b *immutable.Batch, row, pods int32) {
	for _, t := range e.required {
		e.add(b, contribution{requiredAffinity, t.TopologyKey, 1}, row, pods)
	}
}

// countSnapshot counts all placed pods through the indexes. countPod does the same
// for one pod, by trying each term.
func (e *Evaluation) countSnapshot(b *immutable.Batch) {
	if len(e.required) > 0 {
		e.addAttraction(b, nodeset.None, 0) // so that each key has its tally
		e.countSelected(e.required, func(row, pods int32) { e.addAttraction(b, row, pods) })
	}
	for i, t := range e.others {
		e.countSelected(e.others[i:i+1], func(row, pods int32) { e.add(b, e.ownContribution(t), row, pods) })
	}
	for t, owners := range e.termsSelectingPod() {
		if c, ok := e.placedContribution(t); ok {
			for owner, n := range owners.All() {
				e.add(b, c, owner.Row, n)
			}
		}
	}
}

func (e *Evaluation) countPod(b *immutable.Batch, pod *v1.Pod, row, sign int32) {
	e.moves = &core.Move{Pod: pod, Row: row, Sign: sign, Earlier: e.moves}
	if e.allSelect(e.required, pod) {
		e.addAttraction(b, row, sign)
	}
	for _, t := range e.others {
		if e.selects(t, pod) {
			e.add(b, e.ownContribution(t), row, sign)
		}
	}
	terms, _ := affinity.TermsOf(pod) // A malformed term selects nothing.
	for _, t := range terms {
		if c, ok := e.placedContribution(t); ok && e.selects(t, e.pod) {
			e.add(b, c, row, sign)
		}
	}
}

// countSelected counts the placed pods that all the terms select.
func (in *incomingPod) countSelected(terms []*affinity.Term, add func(row, pods int32)) {
	for namespace, sel := range in.scopes(terms) {
		namespace.CountByRow(sel, podindex.Placed, add)
	}
}

// scopes yields the namespaces that all the terms cover, with their joint selector. It
// starts from the shortest list that it can find, so a cycle does not try every namespace.
func (in *incomingPod) scopes(terms []*affinity.Term) iter.Seq2[podindex.Namespace, selector.Selector] {
	var joint selector.Selector
	for _, t := range terms {
		joint = append(joint, t.Selector...)
	}
	candidates, fewest := in.index.Pods.NamespacesWith(joint)
	for _, t := range terms {
		if names, atMost := in.namespaces.shortlist(t); atMost <= fewest {
			candidates, fewest = names, atMost
		}
	}
	return func(yield func(podindex.Namespace, selector.Selector) bool) {
		for name := range candidates {
			missed := slices.ContainsFunc(terms, func(t *affinity.Term) bool { return !in.covers(t, name) })
			if !missed && !yield(in.index.Pods.Namespace(name), joint) {
				return
			}
		}
	}
}

// termsSelectingPod yields the placed pods' terms that select the incoming pod.
func (in *incomingPod) termsSelectingPod() iter.Seq2[*affinity.Term, affinity.Owners] {
	return in.index.Terms.Selecting(in.pod, in.namespaces.of)
}
