package podindex

import (
	"hash/maphash"
	"iter"
	"maps"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// A Namespace is the pods of one namespace.
type Namespace struct {
	byName  immutable.Map[string, *Entry]
	cohorts immutable.Map[cohortID, cohort]
	byLabel selector.Labelled[cohortID]
	// spots counts all pods, for selectors that match most of them.
	spots immutable.Counts[Spot]
}

// A cohort is pods with the same labels, as replicas have. A selector is matched once for
// all of them, and one more replica does not touch the index of labels.
type cohort struct {
	labels map[string]string
	pods   immutable.Map[*Entry, Spot]
}

// A cohortID is the hash of the labels, or if other labels have that, the next free number.
// The same labels may then come to have two cohorts, which does no harm.
type cohortID uint32

var seed = maphash.MakeSeed()

func (ns *Namespace) cohortFor(labels map[string]string) (id cohortID) {
	for key, value := range labels {
		id += cohortID(maphash.Comparable(seed, [2]string{key, value}))
	}
	for ; ; id++ {
		if c := ns.cohorts.Peek(id); c == nil || maps.Equal(c.labels, labels) {
			return id
		}
	}
}

// Len returns the number of pods.
func (ns Namespace) Len() int { return ns.byName.Len() }

// add files the pod, and files the namespace in all under each label that is new to it.
func (ns *Namespace) add(b *immutable.Batch, e *Entry, all *selector.Labelled[string]) {
	ns.byName.Set(b, e.Name, e)
	e.cohort = ns.cohortFor(e.Labels)
	c := ns.cohorts.Slot(b, e.cohort)
	c.pods.Set(b, e, Nowhere())
	if c.pods.Len() > 1 {
		return
	}
	c.labels = e.Labels
	for key, value := range e.Labels {
		if first := ns.byLabel.Add(b, e.cohort, key, value); first {
			all.Add(b, e.Namespace, key, value)
		}
	}
}

func (ns *Namespace) remove(b *immutable.Batch, e *Entry, all *selector.Labelled[string]) {
	ns.byName.Delete(b, e.Name)
	ns.countSpot(b, ns.spotOf(e), -1)
	if c := ns.cohorts.Slot(b, e.cohort); c.pods.Len() > 1 {
		c.pods.Delete(b, e)
		return
	}
	ns.cohorts.Delete(b, e.cohort)
	for key, value := range e.Labels {
		if last := ns.byLabel.Remove(b, e.cohort, key, value); last {
			all.Remove(b, e.Namespace, key, value)
		}
	}
}

// Selected yields the pods that match, in any state and in no particular order.
func (ns Namespace) Selected(sel selector.Selector) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, c := range ns.matching(sel) {
			for e := range c.pods.Keys() {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (ns Namespace) matching(sel selector.Selector) (found []*cohort) {
	for id := range ns.byLabel.Shortlist(sel, ns.cohorts.Keys()) {
		if c := ns.cohorts.Peek(id); sel.Matches(c.labels) {
			found = append(found, c)
		}
	}
	return found
}
