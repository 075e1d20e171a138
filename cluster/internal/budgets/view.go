package budgets

import (
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A View is the budgets of one state, each with a status. One that has none gets it
// computed when a pod first needs it.
type View struct {
	state *state.State
	index *Index
	now   time.Time
	// statuses is the state's budgets, with the statuses computed so far.
	statuses *pdb.Snapshot
	seen     map[types.NamespacedName]*policyv1.PodDisruptionBudget
}

// NewView returns the view of a state that keeps an [Index].
func NewView(s *state.State, now time.Time) *View {
	index := state.IndexOf[*Index](s)
	return &View{s, index, now, &index.budgets, map[types.NamespacedName]*policyv1.PodDisruptionBudget{}}
}

// Covering returns the budgets that select any of the pods.
func (v *View) Covering(pods ...*v1.Pod) (keys []types.NamespacedName) {
	for _, pod := range pods {
		for _, key := range v.index.budgets.BudgetsOf(pod) {
			v.Budget(key)
			keys = append(keys, key)
		}
	}
	return keys
}

// Budget returns one of the state's budgets, with a status.
func (v *View) Budget(key types.NamespacedName) *policyv1.PodDisruptionBudget {
	if budget := v.seen[key]; budget != nil {
		return budget
	}
	budget := asV1(get(v.state, key))
	if lacksStatus(budget) {
		budget.Status, _ = count(v.state, budget, v.now)
		v.statuses = v.statuses.With(pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}})
	}
	v.seen[key] = budget
	return budget
}

// Ledger returns a ledger for these pods, under valid rules.
func (v *View) Ledger(rules pdb.Rules, pods []*v1.Pod) *pdb.Ledger {
	if v.index.expectingNone.Len() > 0 {
		v.Covering(pods...)
	}
	ledger, _ := v.statuses.Ledger(pdb.Options{Rules: rules})
	return ledger
}

// An Eviction is the Eviction API's answer for one pod.
type Eviction struct {
	Pod *v1.Pod
	pdb.Verdict
	// Repeated is set if the pod was allowed to go earlier in the same list.
	Repeated bool
}

// Evict offers the pods in order. Each that may go spends from its budgets.
func (v *View) Evict(rules pdb.Rules, pods []*v1.Pod) []Eviction {
	evictions, gone := make([]Eviction, len(pods)), map[*v1.Pod]bool{}
	ledger := v.Ledger(rules, pods)
	for i, pod := range pods {
		evictions[i] = Eviction{pod, ledger.Check(pod), gone[pod]}
		if evictions[i].Allowed() && !gone[pod] {
			ledger, gone[pod] = ledger.Charge(pod), true
		}
	}
	return evictions
}

// CouldReopen reports whether a budget would let a pod go if the pods that were
// unhealthy in an earlier view recovered.
func (v *View) CouldReopen(earlier *View, key types.NamespacedName) bool {
	was, is := &earlier.Budget(key).Status, &v.Budget(key).Status
	if is.DisruptionsAllowed < 0 || failureOf(is) != "" || expectsNoPods(is) {
		return false
	}
	unhealthy := max(0, was.ExpectedPods-was.CurrentHealthy)
	return min(is.CurrentHealthy, was.CurrentHealthy)+unhealthy > is.DesiredHealthy
}
