package pdb

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// evictionTimeout is how long an evicted pod may take to start terminating
// before it counts as healthy again.
const evictionTimeout = 2 * time.Minute

// Status returns the status that the disruption controller would give the
// budget, from the snapshot's pods and controllers. The budget need not be in
// the snapshot. The time ages the entries of status.disruptedPods; the zero
// time ages none.
//
// With an error comes the status that the controller writes when it fails: the
// old one, allowing no disruption. The error wraps [ErrMissingObject] if a pod's
// controller is absent or has no scale, and else [ErrInvalidBudget].
//
// With minAvailable as a number, the expected pods are the selected ones. Otherwise
// they are the sum of spec.replicas over the pods' distinct controllers, where a
// ReplicaSet counts as its Deployment if that is present. Percentages are rounded up,
// and desiredHealthy is at least 0.
func (s *Snapshot) Status(budget *policyv1.PodDisruptionBudget, now time.Time) (policyv1.PodDisruptionBudgetStatus, error) {
	if budget == nil {
		return policyv1.PodDisruptionBudgetStatus{}, fmt.Errorf("%w: it is nil", ErrInvalidBudget)
	}
	status := *budget.Status.DeepCopy()
	condition := metav1.Condition{Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason}
	err := s.refresh(&status, budget, now)
	if err != nil {
		status.DisruptionsAllowed = 0
		condition.Reason, condition.Message = policyv1.SyncFailedReason, err.Error()
	} else if status.DisruptionsAllowed > 0 {
		condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
	}
	setCondition(&status, condition, now)
	return status, err
}

// refresh rewrites the status's numbers, or fails and leaves them.
func (s *Snapshot) refresh(status *policyv1.PodDisruptionBudgetStatus, budget *policyv1.PodDisruptionBudget, now time.Time) error {
	sel, err := selector.Parse(budget.Spec.Selector)
	if err != nil {
		return fmt.Errorf("%w: spec.selector: %w", ErrInvalidBudget, err)
	}
	// Sorted, so that an error always names the same pod.
	pods := slices.SortedFunc(s.selected(budget.Namespace, sel), func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	expected, desired, err := s.targets(budget.Spec, pods)
	if err != nil {
		return err
	}
	status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy = budget.Generation, expected, desired
	status.CurrentHealthy, status.DisruptedPods = countHealthy(pods, budget.Status.DisruptedPods, now)
	status.DisruptionsAllowed = 0
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
	return nil
}

// targets returns how many pods there should be, and how many of them healthy.
func (s *Snapshot) targets(spec policyv1.PodDisruptionBudgetSpec, pods []*v1.Pod) (expected, desired int32, err error) {
	amount := cmp.Or(spec.MaxUnavailable, spec.MinAvailable)
	switch {
	case amount == nil:
		return 0, 0, nil
	case spec.MaxUnavailable != nil && spec.MinAvailable != nil:
		return 0, 0, fmt.Errorf("%w: it sets both minAvailable and maxUnavailable", ErrInvalidBudget)
	}
	// Scaled to 100, a percentage comes back as its own number.
	number, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true)
	percent := amount.Type == intstr.String
	over100Percent := percent && number > 100
	switch {
	case err != nil || number < 0 || over100Percent:
		return 0, 0, fmt.Errorf("%w: %q is neither a number of pods nor a percentage up to 100%%", ErrInvalidBudget, amount)
	case spec.MinAvailable != nil && !percent:
		return int32(len(pods)), amount.IntVal, nil
	}
	scale, err := s.controllers.scale(pods)
	if err != nil {
		return 0, 0, err
	}
	scale = min(scale, math.MaxInt32)
	count := int64(number)
	if percent {
		count = (count*scale + 99) / 100
	}
	if spec.MaxUnavailable != nil {
		count = max(0, scale-count)
	}
	return int32(scale), int32(count), nil
}

// countHealthy counts the healthy pods, and keeps the evictions still under way.
func countHealthy(pods []*v1.Pod, evicted map[string]metav1.Time, now time.Time) (count int32, underWay map[string]metav1.Time) {
	for _, pod := range pods {
		at, listed := evicted[pod.Name]
		deadline := at.Add(evictionTimeout)
		if listed && !podstate.Terminating(pod) && !deadline.Before(now) {
			if underWay == nil {
				underWay = map[string]metav1.Time{}
			}
			underWay[pod.Name] = at
		}
		beingEvicted := listed && deadline.After(now)
		if healthy(pod) && !beingEvicted {
			count++
		}
	}
	return count, underWay
}

// setCondition stands in for meta.SetStatusCondition, which may read the clock.
func setCondition(status *policyv1.PodDisruptionBudgetStatus, c metav1.Condition, now time.Time) {
	c.Type, c.ObservedGeneration, c.LastTransitionTime = policyv1.DisruptionAllowedCondition, status.ObservedGeneration, metav1.NewTime(now)
	for i, old := range status.Conditions {
		if old.Type == c.Type {
			if old.Status == c.Status {
				c.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = c
			return
		}
	}
	status.Conditions = append(status.Conditions, c)
}
