package budgets

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// count returns the status that the disruption controller would write for the state's
// pods, and how many pods the budget selects. If the status cannot be worked out, its
// condition says why.
func count(s *state.State, budget *policyv1.PodDisruptionBudget, now time.Time) (status policyv1.PodDisruptionBudgetStatus, selected int32) {
	// Package pdb works out the targets from one pod of each controller.
	objects, seen, healthy := pdb.Objects{}, map[state.Ref]bool{}, int32(0)
	for pod := range s.PodsSelected(budget.Namespace, budget.Spec.Selector) {
		selected++
		if isHealthy(pod) {
			healthy++
		}
		if owner := state.ControllerOf(pod); !seen[owner] {
			seen[owner] = true
			addWithControllers(s, &objects, pod)
		}
	}
	status, err := pdb.NewSnapshot(objects).Status(budget, now)
	if least := budget.Spec.MinAvailable; err == nil && least != nil && least.Type == intstr.Int {
		status.ExpectedPods = selected // A plain minimum is the one kind that does not depend on the controllers' scale.
	}
	status.CurrentHealthy, status.DisruptedPods = healthy, nil
	if err == nil {
		allow(&status)
	}
	return status, selected
}

func isHealthy(pod *v1.Pod) bool { return podstate.Ready(pod) && !podstate.Terminating(pod) }

func addWithControllers(s *state.State, objects *pdb.Objects, pod *v1.Pod) {
	objects.Pods = append(objects.Pods, pod)
	owner := state.ControllerOf(pod)
	switch owner.Kind {
	case "":
	case state.KindReplicaSet:
		if set := state.Get[*appsv1.ReplicaSet](s, owner.Namespace, owner.Name); set != nil {
			objects.ReplicaSets = append(objects.ReplicaSets, set)
			objects.Deployments = append(objects.Deployments, state.Get[*appsv1.Deployment](s, owner.Namespace, state.ControllerOf(set).Name))
		}
	case state.KindDeployment:
		objects.Deployments = append(objects.Deployments, state.Get[*appsv1.Deployment](s, owner.Namespace, owner.Name))
	case state.KindStatefulSet:
		objects.StatefulSets = append(objects.StatefulSets, state.Get[*appsv1.StatefulSet](s, owner.Namespace, owner.Name))
	case state.KindReplicationController:
		objects.ReplicationControllers = append(objects.ReplicationControllers, state.Get[*v1.ReplicationController](s, owner.Namespace, owner.Name))
	default:
		objects.Scales = append(objects.Scales, state.In[*autoscalingv1.Scale](s, owner.Namespace)...)
	}
}

// allow sets how many pods may go, from the status's counts.
func allow(status *policyv1.PodDisruptionBudgetStatus) {
	status.DisruptionsAllowed = 0
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
	c := metav1.Condition{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason}
	if status.DisruptionsAllowed > 0 {
		c.Status, c.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
	}
	if old := apimeta.FindStatusCondition(status.Conditions, c.Type); old != nil {
		c.LastTransitionTime, c.ObservedGeneration = old.LastTransitionTime, status.ObservedGeneration
		status.Conditions = []metav1.Condition{c}
	}
}

// Recount returns a budget with the status that its controller would write now. It
// returns nil for one that has no status, since each question counts that afresh.
//
// The status that a budget had at the start may rest on more than the input shows: on
// pods that a partial dump leaves out, or on the scale of a custom resource. That part
// is carried over.
func Recount(start, s *state.State, key types.NamespacedName, now time.Time) *policyv1.PodDisruptionBudget {
	held := get(s, key)
	if held == nil || lacksStatus(held) {
		return nil
	}
	budget := *held
	budget.Status, _ = count(s, asV1(held), now)
	if first := get(start, key); first != nil && failureOf(&first.Status) == "" && !isStale(first) && equality.Semantic.DeepEqual(first.Spec, held.Spec) {
		addUnseen(&budget.Status, start, s, asV1(first), now)
	}
	return &budget
}

// addUnseen corrects a status that was counted from the pods of s, by how far such a
// count at the start falls short of what the budget reported then.
func addUnseen(status *policyv1.PodDisruptionBudgetStatus, start, s *state.State, first *policyv1.PodDisruptionBudget, now time.Time) {
	reported := &first.Status
	counted, selected := count(start, first, now)
	unseen := max(0, reported.ExpectedPods-selected)
	if missing := reported.CurrentHealthy - counted.CurrentHealthy; missing > 0 {
		status.CurrentHealthy += min(missing, unseen+withoutConditions(s, first))
	}
	switch {
	case failureOf(status) != "" || failureOf(&counted) != "":
		status.ExpectedPods, status.DesiredHealthy = reported.ExpectedPods, reported.DesiredHealthy
	case unseen > 0:
		status.ExpectedPods += reported.ExpectedPods - counted.ExpectedPods
		status.DesiredHealthy += reported.DesiredHealthy - counted.DesiredHealthy
	}
	allow(status)
}

// withoutConditions counts the budget's running pods that do not say whether they are ready.
func withoutConditions(s *state.State, budget *policyv1.PodDisruptionBudget) (n int32) {
	for pod := range s.PodsSelected(budget.Namespace, budget.Spec.Selector) {
		if state.Available(pod) && !podstate.Ready(pod) {
			n++
		}
	}
	return n
}

// Lags reports whether the controller has yet to catch up with a budget, so that it would
// write a new status even if no pod moved.
func Lags(s *state.State, key types.NamespacedName) bool {
	budget := get(s, key)
	return isStale(budget) || len(budget.Status.DisruptedPods) > 0
}

// lacksStatus is true for the zeros that kubectl's --dry-run prints, too.
func lacksStatus(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ExpectedPods == 0 && equality.Semantic.DeepEqual(budget.Status, policyv1.PodDisruptionBudgetStatus{})
}

func isStale(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ObservedGeneration < budget.Generation
}

// failureOf returns why the disruption controller gave up on the budget, or "".
func failureOf(status *policyv1.PodDisruptionBudgetStatus) string {
	if c := apimeta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		return c.Message
	}
	return ""
}

func expectsNoPods(status *policyv1.PodDisruptionBudgetStatus) bool {
	return status.ExpectedPods == 0 && status.CurrentHealthy > 0 && status.DisruptionsAllowed == 0
}
