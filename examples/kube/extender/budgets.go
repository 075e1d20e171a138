package extender

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/preempted"
	"github.com/schedpolicy/schedpolicy/pdb"
)

type budgetMirror = mirror.Mirror[budgets, pdb.Objects]

// budgets is a snapshot, with the victims whose deletion it does not show yet.
// They are one value so that no moment falls between the two.
type budgets struct {
	snapshot *pdb.Snapshot
	victims  preempted.Pods
}

func (b budgets) With(objects pdb.Objects) budgets {
	return budgets{b.snapshot.With(objects), b.victims.Without(func(victim *v1.Pod) bool {
		return slices.ContainsFunc(objects.Pods, func(pod *v1.Pod) bool {
			return sameName(pod, victim) && (pod.UID != victim.UID || pod.DeletionTimestamp != nil)
		})
	})}
}

func (b budgets) Without(objects pdb.Objects) budgets {
	return budgets{b.snapshot.Without(objects), b.victims.Without(func(victim *v1.Pod) bool {
		return slices.ContainsFunc(objects.Pods, func(pod *v1.Pod) bool { return sameName(pod, victim) })
	})}
}

func sameName(a, b *v1.Pod) bool { return a.Name == b.Name && a.Namespace == b.Namespace }

// choose keeps the offers that break no budget, and counts the others. If one that
// is left spends from a budget, it keeps only the best and remembers its victims.
func (b budgets) choose(offers []offer, now time.Time) (next budgets, kept []offer, broken int, err error) {
	ledger, err := b.victims.Ledger(b.snapshot, now)
	if err != nil {
		return b, nil, 0, err
	}
	var plans []pdb.Plan
	spends := false
	for _, o := range offers {
		if ledger.Violations(o.pods) > 0 {
			broken++
			continue
		}
		// The scheduler's own count of violations may be out of date.
		o.meta = &extenderv1.MetaVictims{Pods: o.meta.Pods}
		kept, plans = append(kept, o), append(plans, pdb.Plan{Node: o.node, Outcome: pdb.OutcomeSafe, Victims: o.pods})
		spends = spends || slices.ContainsFunc(o.pods, func(pod *v1.Pod) bool { return len(ledger.Check(pod).Budgets) > 0 })
	}
	if !spends {
		return b, kept, broken, nil
	}
	best, _ := pdb.BestPlan(plans)
	b.victims = b.victims.With(best.Victims, now)
	return b, slices.DeleteFunc(kept, func(o offer) bool { return o.node != best.Node }), broken, nil
}
