package podindex

import (
	"iter"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A Namespace is the pods of one namespace.
type Namespace struct {
	byName  immutable.Map[string, *Entry]
	byLabel selector.Labelled[*Entry]
	// These count the placed pods by node, for selectors that only exclude.
	running, terminating immutable.Counts[string]
}

// Len returns the number of pods.
func (ns Namespace) Len() int { return ns.byName.Len() }

// add files the pod, and files the namespace in all under each label that is new to it.
func (ns *Namespace) add(b *immutable.Batch, e *Entry, all *selector.Labelled[string]) {
	ns.byName.Set(b, e.Name, e)
	ns.countOnNode(b, e, +1)
	for key, value := range e.Labels {
		if first := ns.byLabel.Add(b, e, key, value); first {
			all.Add(b, e.Namespace, key, value)
		}
	}
}

func (ns *Namespace) remove(b *immutable.Batch, e *Entry, all *selector.Labelled[string]) {
	ns.byName.Delete(b, e.Name)
	ns.countOnNode(b, e, -1)
	for key, value := range e.Labels {
		if last := ns.byLabel.Remove(b, e, key, value); last {
			all.Remove(b, e.Namespace, key, value)
		}
	}
}

func (ns *Namespace) countOnNode(b *immutable.Batch, e *Entry, delta int32) {
	switch {
	case !e.Placed():
	case e.Terminating:
		ns.terminating.Add(b, e.Node, delta)
	default:
		ns.running.Add(b, e.Node, delta)
	}
}

// Selected yields the pods that match, in any state and in no particular order.
func (ns Namespace) Selected(sel selector.Selector) iter.Seq[*Entry] {
	shortlist, rest := ns.byName.Values(), sel
	if i, _ := ns.byLabel.Rarest(sel); i >= 0 {
		shortlist, rest = ns.byLabel.Having(sel[i]), slices.Delete(slices.Clone(sel), i, i+1)
	}
	return func(yield func(*Entry) bool) {
		for e := range shortlist {
			if rest.Matches(e.Labels) && !yield(e) {
				return
			}
		}
	}
}

// Which says whether a count of placed pods includes the terminating ones.
type Which bool

// Spreading leaves terminating pods out. Affinity counts them until they are gone.
const (
	Running Which = false
	Placed  Which = true
)

// Includes reports whether the pod is one of those to count. It may be nil.
func (w Which) Includes(e *Entry) bool {
	if w == Running {
		return e.Placed() && !e.Terminating
	}
	return e.Placed()
}

// CountByNode counts the matching pods on each node. It may call add several times
// for a node, also with a negative number, and the node's count is their sum.
func (ns Namespace) CountByNode(sel selector.Selector, which Which, add func(node string, n int32)) {
	if slices.ContainsFunc(sel, func(r selector.Requirement) bool { return !r.Negated }) {
		for e := range ns.Selected(sel) {
			if which.Includes(e) {
				add(e.Node, 1)
			}
		}
		return
	}
	// The selector only excludes. Start from every pod, and take each excluded
	// one away under the first requirement that it fails.
	for node, n := range ns.running.All() {
		add(node, n)
	}
	if which == Placed {
		for node, n := range ns.terminating.All() {
			add(node, n)
		}
	}
	for i, excluded := range sel {
		for e := range ns.byLabel.Having(excluded) {
			if which.Includes(e) && sel[:i].Matches(e.Labels) {
				add(e.Node, -1)
			}
		}
	}
}
