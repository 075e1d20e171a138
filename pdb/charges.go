package pdb

import (
	"hash/maphash"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// maxListLength is the length at which a list of charges is compacted.
const maxListLength = 64

// A chargeList records which pods a ledger has charged, and to which budgets. It is
// an immutable linked list, newest first, so a charge adds one node and copies
// nothing. That suits the many short trials of a victim search.
//
// Two things keep look-ups quick. A Bloom filter rules out most pods and budgets
// without a walk down the list, and a list that grows long is compacted into maps.
type chargeList struct {
	// The latest charge, unless length is 0.
	pod       podID
	podHash   nameHash
	budgets   []*budget
	oneBudget [1]*budget // backs budgets in the usual case, to save an allocation

	earlier   *chargeList
	length    uint8       // of the list from here on
	filter    bloomFilter // of the pods and budgets in that list
	compacted *compactedCharges
}

// compactedCharges are the charges that came before the list.
type compactedCharges struct {
	pods  immutable.Map[podID, struct{}]
	spent immutable.Map[*budget, spending]
}

// A nameHash is a name's bit in a bloomFilter. A collision costs only a walk.
type nameHash uint8

var nameSeed = maphash.MakeSeed()

func hashName(name string) nameHash { return nameHash(maphash.String(nameSeed, name)) }

type bloomFilter [4]uint64

func (f *bloomFilter) add(h nameHash)          { f[h/64] |= 1 << (h % 64) }
func (f *bloomFilter) mayHave(h nameHash) bool { return f[h/64]&(1<<(h%64)) != 0 }

// A podID tells a pod from a later one of the same name.
type podID struct {
	name, namespace string
	uid             types.UID
}

func idOf(pod *v1.Pod) podID { return podID{pod.Name, pod.Namespace, pod.UID} }

// spending counts the pods charged to a budget, and those of them that its
// status.disruptedPods does not list yet.
type spending struct{ pods, unlisted int64 }

func (s *spending) add(bu *budget, pod podID) {
	s.pods++
	if !bu.lists(pod.name) {
		s.unlisted++
	}
}

// toWalk returns the list, or nil if the filter rules out a name with this hash.
func (list *chargeList) toWalk(h nameHash) *chargeList {
	if list.filter.mayHave(h) {
		return list
	}
	return nil
}

func (list *chargeList) has(pod *v1.Pod, h nameHash) bool {
	for c := list.toWalk(h); c != nil; c = c.earlier {
		if c.podHash == h && c.pod == idOf(pod) {
			return true
		}
	}
	if list.compacted == nil {
		return false
	}
	_, has := list.compacted.pods.Get(idOf(pod))
	return has
}

func (list *chargeList) spentFrom(bu *budget) spending {
	var spent spending
	if list.compacted != nil {
		spent = list.compacted.spent.At(bu)
	}
	for c := list.toWalk(bu.hash); c != nil; c = c.earlier {
		if slices.Contains(c.budgets, bu) {
			spent.add(bu, c.pod)
		}
	}
	return spent
}

// withCharge returns the ledger with the pod charged, or l if it is charged already. The
// list's new node lives inside the new ledger, so that a charge is one allocation.
func (l *Ledger) withCharge(pod *v1.Pod) *Ledger {
	h := hashName(pod.Name)
	if l.charges.has(pod, h) {
		return l
	}
	budgets := l.base.budgetsToCharge(pod, make([]*budget, 0, usualBudgets))
	next := &Ledger{base: l.base}
	list, earlier := &next.charges, &l.charges
	list.pod, list.podHash, list.budgets = idOf(pod), h, append(list.oneBudget[:0], budgets...)
	list.length, list.filter, list.compacted = earlier.length+1, earlier.filter, earlier.compacted
	if earlier.length > 0 {
		list.earlier = earlier
	}
	list.filter.add(h)
	for _, bu := range budgets {
		list.filter.add(bu.hash)
	}
	if list.length == maxListLength {
		*list = chargeList{compacted: list.compact()}
	}
	return next
}

func (list *chargeList) compact() *compactedCharges {
	var all compactedCharges
	if list.compacted != nil {
		all = *list.compacted
	}
	b := new(immutable.Batch)
	for c := list; c != nil; c = c.earlier {
		all.pods.Set(b, c.pod, struct{}{})
		for _, bu := range c.budgets {
			all.spent.Slot(b, bu).add(bu, c.pod)
		}
	}
	return &all
}
