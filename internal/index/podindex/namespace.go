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
	byLabel immutable.Map[string, labelled]
	// These count the placed pods by node, for selectors that only exclude.
	running, terminating immutable.Counts[string]
}

// labelled are the pods that have one label key.
type labelled struct {
	byValue immutable.Groups[string, *Entry]
	pods    int
}

func (l labelled) Len() int { return l.pods }

// Len returns the number of pods.
func (ns Namespace) Len() int { return ns.byName.Len() }

func (ns *Namespace) add(b *immutable.Batch, e *Entry) {
	ns.byName.Set(b, e.Name, e)
	ns.countOnNode(b, e, +1)
	for key, value := range e.Labels {
		l := ns.byLabel.Slot(b, key)
		l.byValue.Add(b, value, e)
		l.pods++
	}
}

func (ns *Namespace) remove(b *immutable.Batch, e *Entry) {
	ns.byName.Delete(b, e.Name)
	ns.countOnNode(b, e, -1)
	for key, value := range e.Labels {
		immutable.Edit(b, &ns.byLabel, key, func(l *labelled) {
			l.byValue.Remove(b, value, e)
			l.pods--
		})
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
	if i, ok := ns.rarestRequirement(sel); ok {
		shortlist, rest = ns.labelled(sel[i]), slices.Delete(slices.Clone(sel), i, i+1)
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
		for e := range ns.labelled(excluded) {
			if which.Includes(e) && sel[:i].Matches(e.Labels) {
				add(e.Node, -1)
			}
		}
	}
}

// rarestRequirement finds the requirement, among those not negated, that the
// fewest pods meet.
func (ns Namespace) rarestRequirement(sel selector.Selector) (index int, ok bool) {
	fewest := 0
	for i, r := range sel {
		if r.Negated {
			continue
		}
		l, pods := ns.byLabel.At(r.Key), 0
		if r.AnyValue {
			pods = l.pods
		}
		for _, value := range r.Values {
			pods += l.byValue.Count(value)
		}
		if !ok || pods < fewest {
			index, fewest, ok = i, pods, true
		}
	}
	return index, ok
}

// labelled yields the pods that have the label which r asks for or rules out.
func (ns Namespace) labelled(r selector.Requirement) iter.Seq[*Entry] {
	byValue := ns.byLabel.At(r.Key).byValue
	values := slices.Values(r.Values)
	if r.AnyValue {
		values = byValue.Keys()
	}
	return func(yield func(*Entry) bool) {
		for value := range values {
			for e := range byValue.Members(value) {
				if !yield(e) {
					return
				}
			}
		}
	}
}
