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

// The terms are the part of the rules that no charge alters: what each budget
// allows, and which budgets a pod spends from. They are nil in the zero Ledger.
type terms struct {
	snapshot Snapshot
	Options
}

func (t *terms) budgets() budgetIndex {
	if t == nil {
		return budgetIndex{}
	}
	return t.snapshot.budgets
}

func (t *terms) allowance(bu *budget) int64 {
	reported := int64(bu.Status.DisruptionsAllowed)
	if !t.Recount {
		return reported
	}
	return min(reported, max(0, t.snapshot.healthy.At(bu)-int64(bu.Status.DesiredHealthy)))
}

func (t *terms) currentHealthy(bu *budget) int64 {
	reported := int64(bu.Status.CurrentHealthy)
	if !t.Recount {
		return reported
	}
	return min(reported, t.snapshot.healthy.At(bu))
}

// payers returns the budgets that the pod spends from, in the empty buffer if
// they fit.
func (t *terms) payers(pod *v1.Pod, buffer []*budget) []*budget {
	if t == nil || t.goesFree(pod) {
		return nil
	}
	budgets := t.snapshot.budgets.appendSelecting(buffer, pod)
	if t.Rules != Eviction {
		unlisted := budgets[:0]
		for _, bu := range budgets {
			if !bu.lists(pod.Name) {
				unlisted = append(unlisted, bu)
			}
		}
		return unlisted
	}
	if len(budgets) == 1 && !podstate.Ready(pod) && t.releasesUnready(budgets[0]) {
		return nil
	}
	return budgets
}

// goesFree reports whether the pod may go whatever budgets select it.
func (t *terms) goesFree(pod *v1.Pod) bool {
	if t.Rules == Eviction && (pod.Status.Phase == v1.PodPending || podstate.Finished(pod) || podstate.Terminating(pod)) {
		return true
	}
	if !t.Recount {
		return false
	}
	// The recount has already taken off a pod that the snapshot shows leaving.
	known := t.snapshot.pod(object.Key(pod))
	return podstate.Terminating(pod) || known != nil && known.UID == pod.UID && podstate.Terminating(known)
}

func (t *terms) releasesUnready(bu *budget) bool {
	if policy := bu.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	desired := int64(bu.Status.DesiredHealthy)
	return desired > 0 && t.currentHealthy(bu) >= desired
}

// judge gives the reason for a pod that spends from these budgets, and those of
// them that it concerns. It may overwrite the slice.
func (l *Ledger) judge(payers []*budget) (Reason, []*budget) {
	switch {
	case len(payers) == 0:
		return ReasonAllowed, nil
	case l.terms.Rules == Eviction:
		return l.judgeEviction(payers), payers
	}
	exhausted := payers[:0]
	for _, bu := range payers {
		if l.remaining(bu) <= 0 {
			exhausted = append(exhausted, bu)
		}
	}
	if len(exhausted) > 0 {
		return ReasonExhausted, exhausted
	}
	return ReasonAllowed, payers
}

// judgeEviction makes the API server's checks, in its order.
func (l *Ledger) judgeEviction(payers []*budget) Reason {
	switch bu := payers[0]; {
	case len(payers) > 1:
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
	return int64(len(bu.Status.DisruptedPods)) + l.tab.spentFrom(bu).unlisted
}

// room is how many more pods, each allowed alone, the budget lets go in any
// order.
func (l *Ledger) room(bu *budget) int64 {
	room := l.remaining(bu)
	if l.terms.Rules == Eviction {
		return min(room, maxBacklog+1-l.backlog(bu))
	}
	return room
}
