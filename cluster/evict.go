package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// Evictions are the answer of [Snapshot.Evict].
type Evictions struct {
	Pods    []Eviction `json:"evictions"`
	Rules   pdb.Rules  `json:"rules"`
	Budgets []Budget   `json:"budgets"`
	// Snapshot lacks the pods that can go. Its budgets have the statuses that follow.
	Snapshot *Snapshot `json:"-"`
}

// An Eviction says whether one pod can go now.
type Eviction struct {
	Pod Key `json:"pod"`
	// Allowed is set if the pod can go now, after the pods before it. If not, Reason
	// says why.
	Allowed bool       `json:"allowed"`
	Reason  pdb.Reason `json:"reason"`
	// Budgets are those that refuse the pod, or else those that it spends from.
	// Covering are all that select it.
	Budgets  []Key `json:"budgets"`
	Covering []Key `json:"covering,omitempty"`
	// Retryable is set if the refusal is one to wait out. In a drain that takes a
	// later wave, or unhealthy pods elsewhere whose recovery would open the budget.
	Retryable bool `json:"retryable"`
	// Note says why an allowed pod may go.
	Note string `json:"note,omitempty"`
}

// Evict offers the snapshot's pods of these names to the Eviction API, in order, and
// says which can go now. It replaces none. An error is the context's, or wraps
// [ErrMissingObject] or [ErrInvalidOptions].
func (s *Snapshot) Evict(ctx context.Context, pods []Key, options Options) (*Evictions, error) {
	var found []*v1.Pod
	for _, key := range pods {
		pod := s.Pod(key.Namespace, key.Name)
		if pod == nil {
			return nil, fmt.Errorf("%w: pod %s", ErrMissingObject, key)
		}
		found = append(found, pod)
	}
	e, err := s.newEvictor(ctx, found, options)
	if err != nil {
		return nil, err
	}
	e.answer.Snapshot = s.Without(Objects{Pods: e.firstWave}).withSettled(e.accounts)
	return e.answer, nil
}

// An evictor follows a list of pods and their budgets. The rows of its answer are
// in the order of the pods.
type evictor struct {
	pods      []*v1.Pod
	answer    *Evictions
	accounts  accounts
	firstWave []*v1.Pod
}

// newEvictor offers each pod once.
func (s *Snapshot) newEvictor(ctx context.Context, pods []*v1.Pod, options Options) (*evictor, error) {
	if err := cmp.Or(options.Validate(), ctx.Err()); err != nil {
		return nil, err
	}
	rules, book := cmp.Or(options.BudgetRules, pdb.Eviction), s.newBudgetBook(options.Now)
	concerned := book.covering(pods...)
	e := &evictor{pods: pods, answer: &Evictions{Pods: []Eviction{}, Rules: rules}, accounts: openAccounts(book, concerned)}
	ledger, gone := book.ledger(rules), map[*v1.Pod]bool{}
	for _, pod := range pods {
		verdict := ledger.Check(pod)
		row := Eviction{
			Pod: keyOf(pod), Allowed: verdict.Allowed(), Reason: verdict.Reason, Retryable: verdict.Reason.Retryable(),
			Budgets: asKeys(verdict.Budgets), Covering: asKeys(book.covering(pod)),
		}
		switch {
		case gone[pod]:
			row.Note = "it has gone already"
		case row.Allowed:
			row.Note = whyAllowed(pod, &row, rules)
			ledger, gone[pod], e.firstWave = ledger.Charge(pod), true, append(e.firstWave, pod)
			e.accounts.debit(pod, row.Covering, verdict)
		}
		e.answer.Pods = append(e.answer.Pods, row)
	}
	e.answer.Budgets = book.lines(rules, slices.Clip(concerned), e.firstWave)
	return e, nil
}

func whyAllowed(pod *v1.Pod, row *Eviction, rules pdb.Rules) string {
	switch {
	case len(row.Budgets) > 0:
		return "it spends one disruption"
	case len(row.Covering) == 0:
		return "no budget covers it"
	case rules == pdb.Preemption:
		return "it is already counted among the disrupted pods"
	case podstate.Terminating(pod):
		return "it is terminating, so no budget is asked"
	case podstate.Finished(pod) || pod.Status.Phase == v1.PodPending:
		return "its phase is " + string(pod.Status.Phase) + ", so no budget is asked"
	default:
		return "it is not ready, and the budget lets such a pod go free"
	}
}
