package budgets_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/statetest"
	"github.com/schedpolicy/schedpolicy/pdb"
)

var web = types.NamespacedName{Namespace: "ns", Name: "web"}

// withThreePods has a StatefulSet of three ready pods, and their budget.
func withThreePods(t *testing.T, spec, status string) *state.State {
	s := statetest.With(t, new(state.State).WithIndexes(new(budgets.Index)), "StatefulSet web metadata: {uid: set}, spec: {replicas: 3}",
		"PodDisruptionBudget web spec: {selector: {matchLabels: {app: web}}, "+spec+"}, status: {"+status+"}")
	for i := range 3 {
		s = statetest.With(t, s, fmt.Sprintf(`Pod web-%d spec: {nodeName: a1}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]},
			metadata: {labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: set, controller: true}]}`, i))
	}
	return s
}

func TestRecountAfterAPodHasGone(t *testing.T) {
	for name, c := range map[string]struct{ spec, status, want string }{
		"a minimum":         {"minAvailable: 1", "expectedPods: 3, currentHealthy: 3, desiredHealthy: 1", "2 of 2 healthy, 1 may go"},
		"the scale counts":  {"maxUnavailable: 1", "expectedPods: 3, currentHealthy: 3, desiredHealthy: 2", "2 of 3 healthy, 0 may go"},
		"pods out of sight": {"minAvailable: 5", "expectedPods: 9, currentHealthy: 9, desiredHealthy: 5", "8 of 8 healthy, 3 may go"},
	} {
		start := withThreePods(t, c.spec, c.status)
		status := budgets.Recount(start, start.Without(state.ObjectsOf(start.Pod("ns", "web-0"))), web, time.Time{}).Status
		statetest.Want(t, name, fmt.Sprintf("%d of %d healthy, %d may go", status.CurrentHealthy, status.ExpectedPods, status.DisruptionsAllowed), c.want)
	}
}

func TestABudgetWithoutAStatusGetsOne(t *testing.T) {
	s := withThreePods(t, "maxUnavailable: 2", "")
	var allowed [3]bool
	for i, e := range budgets.NewView(s, time.Time{}).Evict(pdb.Eviction, s.PodsOn("a1")) {
		allowed[i] = e.Allowed()
	}
	statetest.Want(t, "allowed", allowed, [3]bool{true, true, false})
}

func TestABudgetThatLosesItsPodsIsReported(t *testing.T) {
	s := withThreePods(t, "minAvailable: 1", "")
	count := func(s *state.State) int { return len(budgets.NewView(s, time.Time{}).Reports(pdb.Eviction, nil, nil)) }
	statetest.Want(t, "with pods", count(s), 0)
	statetest.Want(t, "without", count(s.Without(state.Objects{Pods: s.PodsOn("a1")})), 1)
}
