package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

// An order says which is quicker when some pods are starting and others are stopping.
// A real cluster can take any of them.
type order int

const (
	startsFirst order = iota
	together
	stopsFirst
)

// settle returns when nothing more will happen, without regard to any prediction.
//
// The quick parts of a cluster go before the slow ones: the controllers, then the
// scheduler, then storage, then the kubelets. So a deleted pod is still terminating when
// the scheduler first tries its successor, and the same scenario takes the same course
// on a busy machine.
func (c *liveCluster) settle() {
	c.t.Helper()
	c.deadline = time.Now().Add(2 * patience)
	for retried := ""; ; {
		c.waitUntilIdle()
		if c.scheduleOne() || c.playDriver() {
			continue
		}
		if c.binding() || c.attaching() {
			time.Sleep(attachPeriod)
			continue
		}
		if c.playKubelets() {
			continue
		}
		state := c.podStates()
		if state == retried {
			return
		}
		retried = state
		c.retry()
	}
}

func (c *liveCluster) waitUntilIdle() {
	c.t.Helper()
	if !c.idle.wait(c.deadline) {
		c.t.Fatalf("the cluster does not come to rest:\n%s\nafter these steps:\n%s", c.podStates(), strings.Join(c.steps, "\n"))
	}
}

func (c *liveCluster) playKubelets() (acted bool) {
	switch c.order {
	case startsFirst:
		return c.startPods() || c.stopPods()
	case stopsFirst:
		return c.stopPods() || c.startPods()
	default:
		started := c.startPods()
		return c.stopPods() || started
	}
}

// retry does now what timers would do later. A controller whose pod was refused tries
// again after a delay that grows to minutes, and so does the scheduler. A change to a
// workload wakes its controller at once.
func (c *liveCluster) retry() {
	c.retries++
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"retry": "%d"}}}`, c.retries)
	wake := func(group, resource string, object metav1.Object, wanted, has int32) {
		if wanted != has {
			c.checkUnlessStale(c.client.CoreV1().RESTClient().Patch(types.MergePatchType).
				AbsPath("/apis", group, "v1/namespaces", object.GetNamespace(), resource, object.GetName()).Body(patch).Do(c.ctx).Error())
		}
	}
	apps, all := c.informers.Apps().V1(), labels.Everything()
	for _, d := range must(apps.Deployments().Lister().List(all)) {
		wake("apps", "deployments", d, *d.Spec.Replicas+d.Status.Replicas, 2*d.Status.UpdatedReplicas)
	}
	for _, set := range must(apps.ReplicaSets().Lister().List(all)) {
		wake("apps", "replicasets", set, *set.Spec.Replicas, set.Status.Replicas)
	}
	for _, set := range must(apps.StatefulSets().Lister().List(all)) {
		wake("apps", "statefulsets", set, *set.Spec.Replicas, set.Status.UpdatedReplicas)
	}
	for _, set := range must(apps.DaemonSets().Lister().List(all)) {
		wake("apps", "daemonsets", set, set.Status.DesiredNumberScheduled, set.Status.UpdatedNumberScheduled)
	}
	for _, job := range must(c.informers.Batch().V1().Jobs().Lister().List(all)) {
		wake("batch", "jobs", job, *job.Spec.Parallelism, job.Status.Active)
	}
	waiting := map[string]*v1.Pod{}
	for _, pod := range c.scheduler.SchedulingQueue.UnschedulablePods() {
		waiting[string(pod.UID)] = pod
	}
	c.scheduler.SchedulingQueue.Activate(klog.FromContext(c.ctx), waiting)
	// Shorter timers fire before this one: the attach-detach controller's, and those
	// after which a controller repeats a write that met a conflict.
	time.Sleep(3 * attachPeriod)
}

// allPods returns the pods of every namespace, by node and then by name.
func (c *liveCluster) allPods() []*v1.Pod {
	pods := must(c.informers.Core().V1().Pods().Lister().List(labels.Everything()))
	slices.SortFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Spec.NodeName, b.Spec.NodeName), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

func (c *liveCluster) podStates() string {
	var states strings.Builder
	for _, pod := range c.allPods() {
		fmt.Fprintf(&states, "%s %s: %s on %q, terminating %t\n", pod.Name, pod.UID, pod.Status.Phase, pod.Spec.NodeName, pod.DeletionTimestamp != nil)
	}
	return states.String()
}
