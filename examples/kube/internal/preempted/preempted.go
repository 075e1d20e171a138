// Package preempted remembers the victims of preemption. Their deletion is
// asynchronous, so the next preemptor may still see them running, and would
// spend the same allowance again.
package preempted

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// Memory is how long a victim counts as gone if its deletion never shows, as
// long as the disruption controller gives an eviction.
const Memory = 2 * time.Minute

// Pods is an immutable list of victims. The zero value is empty.
type Pods struct {
	// terminating are copies, dated when they were chosen.
	terminating []*v1.Pod
}

// With adds victims that were chosen now.
func (p Pods) With(victims []*v1.Pod, now time.Time) Pods {
	next := p.asOf(now)
	for _, victim := range victims {
		terminating := *victim
		terminating.DeletionTimestamp = new(metav1.NewTime(now))
		next.terminating = append(next.terminating, &terminating)
	}
	return next
}

// Without drops the victims about which the snapshot now has the truth.
func (p Pods) Without(settled func(victim *v1.Pod) bool) Pods {
	return Pods{slices.DeleteFunc(slices.Clone(p.terminating), settled)}
}

// Ledger recounts the snapshot's budgets with the victims gone.
func (p Pods) Ledger(snap *pdb.Snapshot, now time.Time) (*pdb.Ledger, error) {
	return snap.With(pdb.Objects{Pods: p.asOf(now).terminating}).Ledger(pdb.Options{Recount: true})
}

func (p Pods) asOf(now time.Time) Pods {
	return p.Without(func(victim *v1.Pod) bool { return now.Sub(victim.DeletionTimestamp.Time) > Memory })
}
