package pdb

import (
	"hash/maphash"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// maxRecent is how many charges a tab chains before it files them.
const maxRecent = 64

// A tab records a ledger's charges. Most trials are short, so the latest
// charges form a chain of tabs, which grows by one link and copies nothing.
// Older ones are filed in maps, which keeps a long sequence linear.
type tab struct {
	// The latest charge, unless length is 0.
	pod    podID
	payers []*budget
	inline [1]*budget // backs payers in the usual case

	earlier *tab
	length  uint8 // of the chain that ends here
	podMark mark
	// chained has the marks of the pods and budgets in the chain, so that a
	// look-up of any other need not walk it.
	chained marks
	filed   *filedCharges
}

// A mark is a short hash of a name. It decides nothing but speed.
type mark uint8

var markSeed = maphash.MakeSeed()

func markOf(name string) mark { return mark(maphash.String(markSeed, name)) }

type marks [4]uint64

func (m *marks) add(k mark)      { m[k/64] |= 1 << (k % 64) }
func (m *marks) has(k mark) bool { return m[k/64]&(1<<(k%64)) != 0 }

type filedCharges struct {
	pods  immutable.Map[podID, struct{}]
	spent immutable.Map[*budget, spending]
}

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

// chainFor returns the chain if it may hold something with this mark.
func (t *tab) chainFor(k mark) *tab {
	if t.chained.has(k) {
		return t
	}
	return nil
}

func (t *tab) has(pod *v1.Pod, k mark) bool {
	for c := t.chainFor(k); c != nil; c = c.earlier {
		if c.podMark == k && c.pod == idOf(pod) {
			return true
		}
	}
	if t.filed == nil {
		return false
	}
	_, has := t.filed.pods.Get(idOf(pod))
	return has
}

func (t *tab) spentFrom(bu *budget) spending {
	var spent spending
	if t.filed != nil {
		spent = t.filed.spent.At(bu)
	}
	for c := t.chainFor(bu.mark); c != nil; c = c.earlier {
		if slices.Contains(c.payers, bu) {
			spent.add(bu, c.pod)
		}
	}
	return spent
}

// extend makes the zero tab t the earlier one plus a pod that it does not have.
// The slice is not kept.
func (t *tab) extend(earlier *tab, pod *v1.Pod, k mark, payers []*budget) {
	t.pod, t.podMark, t.payers = idOf(pod), k, append(t.inline[:0], payers...)
	t.length, t.chained, t.filed = earlier.length+1, earlier.chained, earlier.filed
	if earlier.length > 0 {
		t.earlier = earlier
	}
	t.chained.add(k)
	for _, bu := range payers {
		t.chained.add(bu.mark)
	}
	if t.length == maxRecent {
		*t = tab{filed: t.fileAll()}
	}
}

func (t *tab) fileAll() *filedCharges {
	var filed filedCharges
	if t.filed != nil {
		filed = *t.filed
	}
	b := new(immutable.Batch)
	for c := t; c != nil; c = c.earlier {
		filed.pods.Set(b, c.pod, struct{}{})
		for _, bu := range c.payers {
			filed.spent.Slot(b, bu).add(bu, c.pod)
		}
	}
	return &filed
}
