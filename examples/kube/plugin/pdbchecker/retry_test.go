package pdbchecker

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

func TestOnlyABudgetThatStoppedAPreemptorRequeuesIt(t *testing.T) {
	web, other := types.NamespacedName{Namespace: "shop", Name: "web"}, types.NamespacedName{Namespace: "shop", Name: "other"}
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "urgent", UID: "urgent"}}
	for name, c := range map[string]struct {
		stoppedBy, during, after budgetSet
		deleted                  bool
		wantDue, wantKept        int
	}{
		"its budget changes":              {stoppedBy: sets.New(web), after: sets.New(web), wantDue: 1},
		"its budget changes in the cycle": {stoppedBy: sets.New(web), during: sets.New(web), wantDue: 1},
		"another budget changes":          {stoppedBy: sets.New(web), during: sets.New(other), after: sets.New(other), wantKept: 1},
		"no budget stopped it":            {during: sets.New(web), after: sets.New(web)},
		"it is deleted":                   {stoppedBy: sets.New(web), deleted: true},
	} {
		store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
		if !c.deleted {
			if err := store.Add(pod); err != nil {
				t.Fatal(err)
			}
		}
		r := &retrier{preemptors: map[types.UID]*preemptor{}}
		r.beginCycle(pod)
		for budget := range c.during {
			r.budgetChanged(budget)
		}
		r.endCycle(pod, c.stoppedBy)
		for budget := range c.after {
			r.budgetChanged(budget)
		}
		if due := r.takeDue(corelisters.NewPodLister(store)); len(due) != c.wantDue || len(r.preemptors) != c.wantKept {
			t.Errorf("%s: %d due and %d kept, want %d and %d", name, len(due), len(r.preemptors), c.wantDue, c.wantKept)
		}
	}
}
