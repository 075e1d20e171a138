package pdb

import (
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// maxBacklog is how many entries status.disruptedPods may hold before the
// Eviction API stops granting evictions.
const maxBacklog = 2000

// A ledgerBase is what a ledger shares with all that are charged from it. It says
// what each budget allows, and which budgets a pod spends from. It is nil in the
// zero Ledger.
type ledgerBase struct {
	snapshot Snapshot
	Options
}

func (base *ledgerBase) budgets() budgetIndex {
	if base == nil {
		return budgetIndex{}
	}
	return base.snapshot.budgets
}

func (base *ledgerBase) allowance(bu *budget) int64 {
	reported := int64(bu.Status.DisruptionsAllowed)
	if !base.Recount {
		return reported
	}
	return min(reported, max(0, base.snapshot.healthy.At(bu)-int64(bu.Status.DesiredHealthy)))
}

func (base *ledgerBase) currentHealthy(bu *budget) int64 {
	reported := int64(bu.Status.CurrentHealthy)
	if !base.Recount {
		return reported
	}
	return min(reported, base.snapshot.healthy.At(bu))
}

// budgetsToCharge returns the budgets that the pod spends from. It reuses the buffer's space.
func (base *ledgerBase) budgetsToCharge(pod *v1.Pod, buffer []*budget) []*budget {
	if base == nil || base.goesFree(pod) {
		return nil
	}
	budgets := base.snapshot.budgets.appendSelecting(buffer[:0], pod)
	if base.Rules != Eviction {
		unlisted := budgets[:0]
		for _, bu := range budgets {
			if !bu.lists(pod.Name) {
				unlisted = append(unlisted, bu)
			}
		}
		return unlisted
	}
	if len(budgets) == 1 && !podstate.Ready(pod) && base.releasesUnready(budgets[0]) {
		return nil
	}
	return budgets
}

// goesFree reports whether the pod may go whatever budgets select it.
func (base *ledgerBase) goesFree(pod *v1.Pod) bool {
	if base.Rules == Eviction && evictsWithoutBudget(pod) {
		return true
	}
	if !base.Recount {
		return false
	}
	// The recount leaves out a pod that the snapshot has as terminating, so a charge
	// would count its loss twice.
	known := base.snapshot.pod(object.Key(pod))
	knownAsTerminating := known != nil && known.UID == pod.UID && podstate.Terminating(known)
	return podstate.Terminating(pod) || knownAsTerminating
}

// evictsWithoutBudget reports whether the Eviction API deletes the pod before it
// looks up any budget.
func evictsWithoutBudget(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodPending || podstate.Finished(pod) || podstate.Terminating(pod)
}

// releasesUnready reports whether the budget lets an unready pod be evicted for free.
func (base *ledgerBase) releasesUnready(bu *budget) bool {
	if policy := bu.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	desired := int64(bu.Status.DesiredHealthy)
	return desired > 0 && base.currentHealthy(bu) >= desired
}

// judge decides on a pod that spends from these budgets. It returns those that refuse
// the pod, or all of them if none does. It may overwrite the slice.
func (l *Ledger) judge(budgets []*budget) (Reason, []*budget) {
	switch {
	case len(budgets) == 0:
		return ReasonAllowed, nil
	case l.base.Rules == Eviction:
		return l.judgeEviction(budgets), budgets
	}
	exhausted := budgets[:0]
	for _, bu := range budgets {
		if l.remaining(bu) <= 0 {
			exhausted = append(exhausted, bu)
		}
	}
	if len(exhausted) > 0 {
		return ReasonExhausted, exhausted
	}
	return ReasonAllowed, budgets
}

// judgeEviction makes the API server's checks, in its order.
func (l *Ledger) judgeEviction(budgets []*budget) Reason {
	switch bu := budgets[0]; {
	case len(budgets) > 1:
		return ReasonSeveralBudgets
	case bu.Status.ObservedGeneration < bu.Generation:
		return ReasonStaleStatus
	case bu.Status.DisruptionsAllowed < 0:
		return ReasonNegativeAllowance
	case l.backlog(bu) > maxBacklog:
		return ReasonBacklog
	case l.remaining(bu) <= 0:
		return ReasonExhausted
	default:
		return ReasonAllowed
	}
}

// backlog is the size that status.disruptedPods would have reached.
func (l *Ledger) backlog(bu *budget) int64 {
	return int64(len(bu.Status.DisruptedPods)) + l.charges.spentFrom(bu).unlisted
}

// room is how many more pods the budget lets go together, of those that it would let
// go alone.
func (l *Ledger) room(bu *budget) int64 {
	room := l.remaining(bu)
	if l.base.Rules == Eviction {
		return min(room, maxBacklog+1-l.backlog(bu))
	}
	return room
}
