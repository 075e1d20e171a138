package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// whyNotReplaced returns "" for a pod whose eviction makes its controller create another.
func (d *drainer) whyNotReplaced(pod *v1.Pod) NotReplaced {
	switch kind := controllerKind(pod); {
	case kind == kindStatefulSet: // It waits for the name to be free, whatever the pod's state.
		return ""
	case podstate.Finished(pod):
		return AlreadyFinished
	case kind == "":
		return NoController
	case kind == kindDaemonSet:
		return TiedToNode
	case podstate.Terminating(pod):
		return AlreadyReplaced
	case kind == kindJob:
		return d.countJobFailure(pod)
	default:
		return ""
	}
}

// countJobFailure counts the pod's eviction against its Job's limit on retries.
func (d *drainer) countJobFailure(pod *v1.Pod) NotReplaced {
	const defaultBackoffLimit = 6
	job := get[*batchv1.Job](d.placer.snapshot, pod.Namespace, metav1.GetControllerOfNoCopy(pod).Name)
	if job == nil {
		return ""
	}
	switch actionOnDisruption(job) {
	case batchv1.PodFailurePolicyActionIgnore:
		return ""
	case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
		return JobFails
	case batchv1.PodFailurePolicyActionCount:
	}
	d.jobFailures[keyOf(job)]++
	failures, limit := job.Status.Failed+d.jobFailures[keyOf(job)], ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit)
	if perIndex := job.Spec.BackoffLimitPerIndex; perIndex != nil {
		earlier, _ := strconv.ParseInt(pod.Annotations[batchv1.JobIndexFailureCountAnnotation], 10, 32) // absent on a first try
		failures, limit = int32(earlier)+1, *perIndex
	}
	if failures > limit {
		return JobFails
	}
	return ""
}

func actionOnDisruption(job *batchv1.Job) batchv1.PodFailurePolicyAction {
	isDisruption := func(p batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return p.Type == v1.DisruptionTarget && cmp.Or(p.Status, v1.ConditionTrue) == v1.ConditionTrue
	}
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

// replacementOf copies the pod rather than its controller's template. That keeps
// what webhooks have added, and serves for controllers of any kind.
func (d *drainer) replacementOf(pod *v1.Pod) *v1.Pod {
	s := d.placer.snapshot
	replacement := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: successorUID(pod),
			Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
		},
		Spec:   pod.Spec,
		Status: v1.PodStatus{Phase: v1.PodPending},
	}
	replacement.Spec.NodeName = ""
	if c, err := s.controllerOf(s.WorkloadOf(pod)); err == nil && c.template.Spec.NodeName != "" {
		// Such a pod never meets the scheduler, and the kubelet ignores a cordon.
		replacement.Spec.NodeName = c.template.Spec.NodeName
		replacement.Spec.Tolerations = withTolerations(pod.Spec.Tolerations, v1.Toleration{Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoSchedule})
	}
	if controllerKind(pod) == kindStatefulSet {
		return replacement
	}
	first, _, _ := strings.Cut(pod.Name, "-moved-")
	for n := 1; d.named[keyOf(replacement)] || s.Pod(pod.Namespace, replacement.Name) != nil; n++ {
		replacement.Name = first + "-moved-" + strconv.Itoa(n)
	}
	d.named[keyOf(pod)], d.named[keyOf(replacement)] = true, true
	return replacement
}

// isUnreachable reports whether no kubelet is there to confirm that a pod has ended,
// and nobody has declared the node out of service. It is false of nil.
func isUnreachable(node *v1.Node) bool {
	silent := func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady && c.Status == v1.ConditionUnknown }
	outOfService := func(t v1.Taint) bool { return t.Key == v1.TaintNodeOutOfService }
	return node != nil && slices.ContainsFunc(node.Status.Conditions, silent) && !slices.ContainsFunc(node.Spec.Taints, outOfService)
}

// whyFailing returns the reason, such as "CrashLoopBackOff", why one of the pod's
// containers cannot run, or "".
func whyFailing(pod *v1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
			return w.Reason
		}
	}
	return ""
}

// withoutPodsAndTheirClaims also removes the claims of the pods' ephemeral volumes.
func (s *Snapshot) withoutPodsAndTheirClaims(pods []*v1.Pod) *Snapshot {
	gone := Objects{Pods: pods}
	for _, pod := range pods {
		for i := range pod.Spec.Volumes {
			if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
				name, _ := claims.NameOf(pod, volume)
				gone.PersistentVolumeClaims = append(gone.PersistentVolumeClaims, get[*v1.PersistentVolumeClaim](s, pod.Namespace, name))
			}
		}
	}
	return s.Without(gone)
}

func emptyDirsOf(pod *v1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil && !podstate.Finished(pod) {
			names = append(names, volume.Name)
		}
	}
	return names
}

// compareByOrdinal orders pods by name, except that db-2 comes before db-10.
func compareByOrdinal(a, b *v1.Pod) int {
	firstSet, first := ordinalOf(a)
	secondSet, second := ordinalOf(b)
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(cmp.Or(firstSet, a.Name), cmp.Or(secondSet, b.Name)),
		cmp.Compare(first, second), cmp.Compare(a.Name, b.Name),
	)
}
