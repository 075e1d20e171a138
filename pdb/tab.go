package pdb

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
)

// maxRecent is how many charges a tab chains before it files them.
const maxRecent = 64

// A tab is the immutable record of a ledger's charges. Most trials are short,
// so the latest charges form a chain, which grows by one link and copies
// nothing. Older ones are filed in maps, which keeps a long sequence linear.
type tab struct {
	latest *charge
	filed  *filedCharges
}

type charge struct {
	earlier *charge
	length  int // of the chain that ends here
	pod     podID
	payers  []*budget
	inline  [1]*budget // backs payers in the usual case
}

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

func (t tab) has(pod *v1.Pod) bool {
	id := idOf(pod)
	for c := t.latest; c != nil; c = c.earlier {
		if c.pod == id {
			return true
		}
	}
	if t.filed == nil {
		return false
	}
	_, has := t.filed.pods.Get(id)
	return has
}

func (t tab) spentFrom(bu *budget) spending {
	var spent spending
	if t.filed != nil {
		spent = t.filed.spent.At(bu)
	}
	for c := t.latest; c != nil; c = c.earlier {
		if slices.Contains(c.payers, bu) {
			spent.add(bu, c.pod)
		}
	}
	return spent
}

// with records a pod that the tab does not have. It does not keep the slice.
func (t tab) with(pod *v1.Pod, payers []*budget) tab {
	c := &charge{earlier: t.latest, length: 1, pod: idOf(pod)}
	c.payers = append(c.inline[:0], payers...)
	if t.latest != nil {
		c.length += t.latest.length
	}
	if t.latest = c; c.length < maxRecent {
		return t
	}
	return tab{filed: t.fileAll()}
}

func (t tab) fileAll() *filedCharges {
	var filed filedCharges
	if t.filed != nil {
		filed = *t.filed
	}
	b := new(immutable.Batch)
	for c := t.latest; c != nil; c = c.earlier {
		filed.pods.Set(b, c.pod, struct{}{})
		for _, bu := range c.payers {
			filed.spent.Slot(b, bu).add(bu, c.pod)
		}
	}
	return &filed
}
