package cluster

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// Evictions are the answer of [Snapshot.Evict]. The verdict is no if a pod is refused.
type Evictions struct {
	Answer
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
	// Budgets are those that refuse the pod. If none does, they are those that its eviction is charged
	// to. Covering are all that select it.
	Budgets  []Key `json:"budgets"`
	Covering []Key `json:"covering,omitempty"`
	// Retryable is set if a later try can succeed: in a later wave of a drain, or once unhealthy pods
	// of the same budget recover.
	Retryable bool `json:"retryable"`
	// Note says why an allowed pod may go.
	Note string `json:"note,omitempty"`
}

// A Budget is what a PodDisruptionBudget allowed, and why. An answer that evicts pods lists the
// budgets of those pods. The answers of a drain and of [Snapshot.Evict] also list those that select no
// pod, unless their status says otherwise.
type Budget struct {
	Budget Key `json:"budget"`
	// Allowance is how many evictions the budget allowed at the start. Remaining is what is left after
	// the pods that can go now.
	Allowance      int64 `json:"allowance"`
	Remaining      int64 `json:"remaining"`
	CurrentHealthy int32 `json:"currentHealthy"`
	DesiredHealthy int32 `json:"desiredHealthy"`
	// Computed is set if the budget had no status, and got one from the snapshot's pods.
	Computed bool `json:"computed"`
	// Error is why the status could not be worked out, here or in the cluster.
	Error string `json:"error,omitempty"`
	// Warning says that the budget is unlikely to do what was meant.
	Warning string `json:"warning,omitempty"`
}

// Evict offers the snapshot's pods of these names to the Eviction API, in order, and
// says which can go now. It is the first wave of a drain, and replaces no pod. An error is
// the context's, or wraps [ErrMissingObject] or [ErrInvalidOptions].
func (s *Snapshot) Evict(ctx context.Context, pods []Key, options Options) (*Evictions, error) {
	var found, gone []*v1.Pod
	for _, key := range pods {
		pod := s.Pod(key.Namespace, key.Name)
		if pod == nil {
			return nil, fmt.Errorf("%w: pod %s", ErrMissingObject, key)
		}
		found = append(found, pod)
	}
	if err := options.Validate(); err != nil {
		return nil, err
	}
	view, rules := budgets.NewView(s.state(), options.Now), options.evictionRules()
	answers := view.Evict(rules, found)
	evictions := &Evictions{Pods: []Eviction{}, Rules: rules, Budgets: budgetsAfter(answers, view, rules)}
	var refusals []verdict.Finding
	for _, a := range answers {
		evictions.Pods = append(evictions.Pods, newEviction(a, view, rules))
		if a.Allowed() {
			gone = append(gone, a.Pod)
			continue
		}
		message := fmt.Sprintf("it cannot go now: %s (%s)", a.Reason, joinKeys(asKeys(a.Budgets)))
		refusals = append(refusals, verdict.Finding{Code: verdict.EvictionBlocked, Object: state.RefOf(a.Pod).String(), Message: message, Effect: verdict.EffectNo})
	}
	outcome, err := s.play(ctx, simulation.GivenPods, &SimulateOptions{Options: options}, vanish(gone))
	if err != nil {
		return nil, err
	}
	evictions.Answer, evictions.Snapshot = s.newAnswer(&options, refusals), &Snapshot{objects: outcome.State}
	return evictions, nil
}

// vanish takes pods away at once. No controller replaces them.
func vanish(pods []*v1.Pod) Change {
	return Change{make: func(sim *simulation.Simulation) error {
		sim.Vanish(pods)
		return nil
	}}
}

func newEviction(a budgets.Eviction, view *budgets.View, rules pdb.Rules) Eviction {
	e := Eviction{
		Pod: keyOf(a.Pod), Allowed: a.Allowed(), Reason: a.Reason, Retryable: a.Reason.Retryable(),
		Budgets: asKeys(a.Budgets), Covering: asKeys(view.Covering(a.Pod)),
	}
	switch {
	case a.Repeated:
		e.Note = "it has gone already"
	case !e.Allowed:
	case len(e.Budgets) > 0:
		e.Note = "it spends one disruption"
	case len(e.Covering) == 0:
		e.Note = "no budget covers it"
	case rules == pdb.Preemption:
		e.Note = "it is already counted among the disrupted pods"
	case podstate.Terminating(a.Pod):
		e.Note = "it is terminating, so no budget is asked"
	case podstate.Finished(a.Pod) || a.Pod.Status.Phase == v1.PodPending:
		e.Note = "its phase is " + string(a.Pod.Status.Phase) + ", so no budget is asked"
	default:
		e.Note = "it is not ready, and the budget lets such a pod go free"
	}
	return e
}

// budgetsAfter describes the budgets of some pods, once those that are allowed have gone.
func budgetsAfter(answers []budgets.Eviction, view *budgets.View, rules pdb.Rules) []Budget {
	var all, gone []*v1.Pod
	for _, a := range answers {
		if all = append(all, a.Pod); a.Allowed() && !a.Repeated {
			gone = append(gone, a.Pod)
		}
	}
	return newBudgets(view.Reports(rules, view.Covering(all...), gone))
}

func newBudgets(reports []budgets.Report) []Budget {
	described := make([]Budget, len(reports))
	for i, r := range reports {
		described[i] = Budget{
			Budget: Key(r.Key), Allowance: r.Allowance, Remaining: r.Remaining, CurrentHealthy: r.Status.CurrentHealthy, DesiredHealthy: r.Status.DesiredHealthy,
			Computed: r.Computed, Error: r.Error, Warning: r.Warning,
		}
	}
	return described
}
