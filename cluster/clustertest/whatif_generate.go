package clustertest

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// WhatIfScenarios is [Scenarios] for the laws of Place, Grow, Drain and Preempt. Its
// clusters have disruption budgets, most of their pods have a controller, and the
// pod to place is often the most important.
func WhatIfScenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := Scenarios().Draw(t, "cluster")
		for _, pod := range s.Objects.Pods {
			if pod.OwnerReferences == nil && !draw.OneIn(t, "bare", 5) {
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Fleet", Name: "fleet", UID: "fleet", Controller: new(true)}}
			}
			if pod.Status.Conditions != nil && draw.OneIn(t, "unready", 8) {
				pod.Status.Conditions[0].Status = v1.ConditionFalse
			}
		}
		s.Objects.Budgets = draw.Named(t, "budget-", 1, 2, drawBudget)
		if !draw.OneIn(t, "ordinary priority", 4) {
			s.Pod.Spec.PriorityClassName, s.Pod.Spec.Priority = "system-cluster-critical", new(int32(2_000_000_000))
		}
		return s
	})
}

func drawBudget(t *rapid.T) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: homeNamespace}}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{appKey: draw.Pick(t, "app", podLabels()[appKey]...)}}
	budget.Spec.MinAvailable = new(intstr.FromInt32(draw.Pick[int32](t, "minAvailable", 1, 2, 3)))
	return budget
}

// queue returns the pods that the laws place: replicas of the scenario's pod, some
// labelled as a StatefulSet's are, and the scenario's own waiting pods.
func (s Scenario) queue() (pods []*v1.Pod) {
	const alike, distinct = 4, 2
	for i := range alike + distinct {
		pod := s.Pod.DeepCopy()
		pod.Spec.NodeName = ""
		if i > 0 {
			pod.Name, pod.UID, pod.Status.NominatedNodeName = fmt.Sprint(pod.Name, "-", i), pod.UID+types.UID(fmt.Sprint("-", i)), ""
		}
		if i >= alike {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
		}
		pods = append(pods, pod)
	}
	return append(pods, slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" || pod.Status.Phase != v1.PodPending })...)
}
