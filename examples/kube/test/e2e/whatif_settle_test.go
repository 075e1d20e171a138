package e2e

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// settle waits until nothing more will happen, without regard to any prediction. A
// refusal may date from before other pods came or went, so it counts only once a new
// scheduler has repeated it and has placed no other pod.
func (c *liveCluster) settle() {
	c.t.Helper()
	for before := -1; ; {
		c.restartScheduler()
		var pods []v1.Pod
		c.eventually("the pods and their controllers are at rest", func() bool {
			pods = c.pods()
			return c.playKubelets(pods) && c.workloadsRest(pods) && c.budgetsRest(pods)
		})
		bound := count(pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName != "" })
		if bound == len(pods) || bound == before {
			return
		}
		before = bound
	}
}

func count(pods []v1.Pod, matches func(*v1.Pod) bool) (n int) {
	for i := range pods {
		if matches(&pods[i]) {
			n++
		}
	}
	return n
}

func finished(pod *v1.Pod) bool { return podutil.IsPodTerminal(pod) }

// playKubelets starts the pods that are bound, and stops those that are being
// deleted. It reports whether each was already running, finished or refused.
func (c *liveCluster) playKubelets(pods []v1.Pod) (atRest bool) {
	ctx, client := c.t.Context(), c.client.CoreV1().Pods(namespace)
	atRest = true
	for _, pod := range pods {
		var err error
		switch {
		case pod.DeletionTimestamp != nil && !finished(&pod):
			pod.Status.Phase = v1.PodFailed
			podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionFalse})
			_, err = client.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
		case pod.DeletionTimestamp != nil:
			err = client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		case pod.Spec.NodeName != "" && pod.Status.Phase == v1.PodPending:
			pod.Status.Phase, pod.Status.StartTime = v1.PodRunning, new(metav1.Now())
			podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionTrue})
			_, err = client.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
		case pod.Spec.NodeName == "" && (refusal(&pod) == "" || pod.Status.NominatedNodeName != ""):
			// The scheduler is not done with it.
		default:
			continue
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			c.check(err)
		}
		atRest = false
	}
	return atRest
}

// workloadsRest reports whether each controller has created all the pods that it
// will. A workload's pods have its name as their label app.
func (c *liveCluster) workloadsRest(pods []v1.Pod) bool {
	ctx, apps, all := c.t.Context(), c.client.AppsV1(), metav1.ListOptions{}
	active := func(app string) int32 {
		return int32(count(pods, func(pod *v1.Pod) bool { return pod.Labels["app"] == app && !finished(pod) }))
	}
	for _, d := range must(apps.Deployments(namespace).List(ctx, all)).Items {
		if active(d.Name) != *d.Spec.Replicas {
			return false
		}
	}
	for _, set := range must(apps.StatefulSets(namespace).List(ctx, all)).Items {
		unready := slices.ContainsFunc(pods, func(pod v1.Pod) bool { return pod.Labels["app"] == set.Name && !podutil.IsPodReady(&pod) })
		held := unready && set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
		seen := set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == active(set.Name)
		if !seen || !held && active(set.Name) != *set.Spec.Replicas {
			return false
		}
	}
	for _, set := range must(apps.DaemonSets(namespace).List(ctx, all)).Items {
		if set.Status.ObservedGeneration != set.Generation || active(set.Name) != set.Status.DesiredNumberScheduled {
			return false
		}
	}
	for _, job := range must(c.client.BatchV1().Jobs(namespace).List(ctx, all)).Items {
		seen := job.Status.StartTime != nil || len(job.Status.Conditions) > 0
		if !seen || active(job.Name) != job.Status.Active {
			return false
		}
	}
	return true
}

// budgetsRest reports whether each budget, which is named after its app, has caught up.
func (c *liveCluster) budgetsRest(pods []v1.Pod) bool {
	for _, budget := range must(c.client.PolicyV1().PodDisruptionBudgets(namespace).List(c.t.Context(), metav1.ListOptions{})).Items {
		healthy := count(pods, func(pod *v1.Pod) bool { return pod.Labels["app"] == budget.Name && podutil.IsPodReady(pod) })
		if status := budget.Status; status.ObservedGeneration != budget.Generation || int(status.CurrentHealthy) != healthy || len(status.DisruptedPods) > 0 {
			return false
		}
	}
	return true
}
