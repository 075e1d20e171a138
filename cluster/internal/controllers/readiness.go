package controllers

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// UnreadySibling returns a pod of the same template as this new one, if every such pod
// that ran at the start was unready, or one that could not pull the same image. The new one will then fare no better.
func (m *Manager) UnreadySibling(w state.Ref, pod *v1.Pod) *v1.Pod {
	sib, r := m.siblings[w], revisionOf(pod)
	if sib == nil {
		return nil
	}
	unready, known := sib.unready[r]
	if !known {
		unready = cmp.Or(sib.youngestIfAllUnready(r, m.now), sib.withSameBadImage(pod))
		sib.unready[r] = unready
	}
	return unready
}

// UnprovenSibling returns a young pod of the same template that ran at the start and was
// not ready yet, unless another one was. Nobody can tell then whether the template works.
func (m *Manager) UnprovenSibling(w state.Ref, pod *v1.Pod) *v1.Pod {
	sib, r := m.siblings[w], revisionOf(pod)
	if sib == nil {
		return nil
	}
	unproven, known := sib.unproven[r]
	if known {
		return unproven
	}
	alike := slices.DeleteFunc(slices.Clone(sib.pods), func(other *v1.Pod) bool { return revisionOf(other) != r })
	if !slices.ContainsFunc(alike, state.Available) {
		alike = slices.DeleteFunc(alike, func(other *v1.Pod) bool { return other.Status.Phase != v1.PodRunning || !IsStarting(other, m.now) })
		if len(alike) > 0 {
			unproven = slices.MinFunc(alike, youngerPodFirst)
		}
	}
	sib.unproven[r] = unproven
	return unproven
}

func (sib *siblings) youngestIfAllUnready(r revision, now time.Time) (youngest *v1.Pod) {
	for _, pod := range sib.pods {
		switch {
		case revisionOf(pod) != r:
		case state.Available(pod):
			return nil
		case podstate.Terminating(pod) || IsDown(sib.state.Node(pod.Spec.NodeName)): // That says nothing of its template.
		case IsStarting(pod, now): // It has not had its chance.
		case youngest == nil || youngerPodFirst(pod, youngest) < 0:
			youngest = pod
		}
	}
	return youngest
}

// withSameBadImage returns a sibling that cannot pull one of the pod's images, unless another could.
func (sib *siblings) withSameBadImage(pod *v1.Pod) (failing *v1.Pod) {
	for _, other := range sib.pods {
		if !hasImagesOf(other, &pod.Spec) || !slices.Equal(other.Spec.ImagePullSecrets, pod.Spec.ImagePullSecrets) && len(pod.Spec.ImagePullSecrets) > 0 {
			continue
		}
		if !slices.Contains([]string{"ImagePullBackOff", "ErrImagePull", "InvalidImageName"}, WhyFailing(other)) {
			return nil
		}
		if failing == nil || youngerPodFirst(other, failing) < 0 {
			failing = other
		}
	}
	return failing
}

// warmUp is how long a pod may take to get ready. It is a Deployment's default progress deadline.
const warmUp = 10 * time.Minute

// IsStarting reports whether a pod has a node, and nothing but time or its volumes seem to
// keep it from being ready. Without a current time, a pod that runs has had its time.
func IsStarting(pod *v1.Pod, now time.Time) bool {
	if pod.Spec.NodeName == "" || state.Available(pod) || !podstate.Active(pod) || WhyFailing(pod) != "" {
		return false
	}
	isYoung := !now.IsZero() && now.Sub(pod.CreationTimestamp.Time) < warmUp && mostRestarts(pod.Status.ContainerStatuses) == 0
	return pod.Status.Phase == v1.PodPending || isYoung
}

// WhyFailing returns the reason, such as "CrashLoopBackOff", why one of the pod's
// containers cannot run, or "".
func WhyFailing(pod *v1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
			return w.Reason
		}
	}
	return ""
}

// IsDown reports whether the node says that it is not ready, or has stopped saying
// anything. It is false for nil.
func IsDown(node *v1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool {
		return c.Type == v1.NodeReady && c.Status != v1.ConditionTrue
	})
}
