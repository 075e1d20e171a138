package topologyspread

import (
	"math"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// counters is an array that forks by assignment: the counts that Evaluate
// found, and the changes that WithPod and WithoutPod have made since.
type counters struct {
	base    []int32 // reads as 0 past its end
	changes immutable.Map[int32, int32]
}

func (c *counters) at(i int32) int {
	var n int32
	if int(i) < len(c.base) {
		n = c.base[i]
	}
	if c.changes.Len() > 0 {
		n += c.changes.At(i)
	}
	return int(n)
}

// flattened returns the same counts in one array of at least this length, which is
// quicker for a sweep over all nodes. It may use the buffer.
func (c *counters) flattened(length int, buffer *[]int32) []int32 {
	if c.changes.Len() == 0 && len(c.base) >= length {
		return c.base
	}
	counts := zeroed(buffer, max(length, len(c.base)))
	copy(counts, c.base)
	for i, change := range c.changes.All() {
		counts[i] += change
	}
	return counts
}

func (c *counters) add(b *immutable.Batch, i, delta int32) {
	*c.changes.Slot(b, i) += delta
}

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
	column    *nodeset.Column
	obstacles []obstacles // by row
	honored   obstacles
	// self is 1 if the pod would itself be selected, else 0.
	self int
	// unlabelled is the domain that nodes without the key count in.
	unlabelled int32
	// hasEligible tells, by domain, whether any of its nodes is eligible.
	hasEligible     []bool
	eligibleDomains int
}

func newTally(c constraint, selectsPod bool, column *nodeset.Column, obstacles []obstacles, perNode []int32) tally {
	l := &layout{constraint: c, column: column, obstacles: obstacles, honored: c.honoredObstacles()}
	if selectsPod {
		l.self = 1
	}
	// kube-scheduler reads a missing label as an empty one.
	l.unlabelled = column.Domain("")
	if l.unlabelled == nodeset.None {
		l.unlabelled = int32(column.Size())
	}
	t := tally{layout: l, perNode: counters{base: perNode}}
	if !t.byNode {
		t.countDomains()
	}
	if t.hard {
		t.findLowest()
	}
	return t
}

func (l *layout) eligible(row int32) bool { return l.obstacles[row]&l.honored == 0 }

// domainCount is the length of an array by domain, with a place for unlabelled nodes.
func (l *layout) domainCount() int { return l.column.Size() + 1 }

func (l *layout) domainOf(row int32) int32 {
	if domain := l.column.At(row); domain != nodeset.None {
		return domain
	}
	return l.unlabelled
}

func (l *layout) hasKey(row int32) bool { return l.column.At(row) != nodeset.None }

func (t *tally) countDomains() {
	counts := make([]int32, t.domainCount())
	t.hasEligible = make([]bool, t.domainCount())
	for i, pods := range t.perNode.base {
		if row := int32(i); t.eligible(row) {
			domain := t.domainOf(row)
			counts[domain] += pods
			t.hasEligible[domain] = true
		}
	}
	t.perDomain.base = counts
}

// findLowest finds the lowest count of an eligible domain, and fills domainsWith.
func (t *tally) findLowest() {
	lowest, highest := int32(math.MaxInt32), int32(0)
	for domain, pods := range t.perDomain.base {
		if t.hasEligible[domain] {
			t.eligibleDomains++
			lowest, highest = min(lowest, pods), max(highest, pods)
		}
	}
	t.lowest = int(min(lowest, highest)) // 0 if no domain is eligible
	t.domainsWith.base = make([]int32, highest+1)
	for domain, pods := range t.perDomain.base {
		if t.hasEligible[domain] {
			t.domainsWith.base[pods]++
		}
	}
}

// shift counts one pod more (+1) or fewer (-1) on a node.
func (t *tally) shift(b *immutable.Batch, row, delta int32) {
	t.perNode.add(b, row, delta)
	if t.byNode || !t.eligible(row) {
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
