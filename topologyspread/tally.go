package topologyspread

import (
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// counters is an array, mostly of zeros, that forks by assignment.
type counters struct{ immutable.Sparse[int32] }

func (c *counters) at(i int32) int { return int(c.At(i)) }

func (c *counters) add(b *immutable.Batch, i, delta int32) { *c.Slot(b, i) += delta }

// A tally counts one constraint's pods. It forks by assignment.
type tally struct {
	*layout
	perNode   counters
	perDomain counters // eligible nodes only
	// domainsWith says, for each count, how many eligible domains have it. It
	// keeps lowest exact without a search. Only hard constraints have either.
	domainsWith counters
	lowest      int
}

// A layout is the part of a tally that no pod's coming or going changes.
type layout struct {
	constraint
	column   *nodeset.Column
	eligible nodeset.Rows
	// self is 1 if the pod would itself be selected, else 0.
	self int
	// unlabelled is the domain that nodes without the key count in.
	unlabelled int32
	// eligibleDomains is counted only for a hard constraint.
	eligibleDomains int
}

func newTally(c constraint, selectsPod bool, nodes *nodeset.Table, eligible nodeset.Rows, perNode counters) tally {
	column := nodes.Column(c.key)
	l := &layout{constraint: c, column: column, eligible: eligible}
	if selectsPod {
		l.self = 1
	}
	// kube-scheduler reads a missing label as an empty one.
	l.unlabelled = column.Domain("")
	if l.unlabelled == nodeset.None {
		l.unlabelled = int32(column.Size())
	}
	t, b := tally{layout: l, perNode: perNode}, new(immutable.Batch)
	if !t.byNode {
		t.countDomains(b)
	}
	if t.hard {
		l.eligibleDomains = nodes.OnePerDomain(eligible, column).Len()
		t.findLowest(b)
	}
	return t
}

func (l *layout) domainOf(row int32) int32 {
	if domain := l.column.At(row); domain != nodeset.None {
		return domain
	}
	return l.unlabelled
}

func (l *layout) hasKey(row int32) bool { return l.column.At(row) != nodeset.None }

func (t *tally) countDomains(b *immutable.Batch) {
	for row, pods := range t.perNode.All() {
		if pods > 0 && t.eligible.Has(row) {
			t.perDomain.add(b, t.domainOf(row), pods)
		}
	}
}

// findLowest fills domainsWith, and finds the lowest count of an eligible domain.
// That is 0 if there is none.
func (t *tally) findLowest(b *immutable.Batch) {
	empty := int32(t.eligibleDomains)
	for _, pods := range t.perDomain.All() {
		t.domainsWith.add(b, pods, 1)
		empty--
	}
	t.domainsWith.add(b, 0, empty)
	for pods, domains := range t.domainsWith.All() {
		if domains > 0 {
			t.lowest = int(pods)
			return
		}
	}
}

// shift counts one pod more (+1) or fewer (-1) on a node.
func (t *tally) shift(b *immutable.Batch, row, delta int32) {
	t.perNode.add(b, row, delta)
	if t.byNode || !t.eligible.Has(row) {
		return
	}
	domain := t.domainOf(row)
	before := int32(t.perDomain.at(domain))
	t.perDomain.add(b, domain, delta)
	if !t.hard {
		return
	}
	t.domainsWith.add(b, before, -1)
	t.domainsWith.add(b, before+delta, +1)
	if int(before) != t.lowest {
		return
	}
	// The domain was at the minimum. If it lost a pod, the minimum falls with it. If it
	// gained one, the minimum rises only if no other domain is left there.
	if delta < 0 || t.domainsWith.at(before) == 0 {
		t.lowest += int(delta)
	}
}
