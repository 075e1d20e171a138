package e2e

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedpolicy/schedpolicy/examples/kube/test/e2e/internal/scenario"
)

// These are the stand-ins for the kubelets and a CSI driver. Each reports whether it had work.

// startPods starts the pods that are bound and have their disks. No pod ever finishes by itself.
func (c *liveCluster) startPods() (acted bool) {
	for _, pod := range c.allPods() {
		if !c.waitsForKubelet(pod) || len(c.missingDisks(pod)) > 0 {
			continue
		}
		pod = pod.DeepCopy()
		ready, since := pod.Spec.Containers[0].Image != scenario.BrokenImage, c.nextStartTime(pod)
		pod.Status.Phase, pod.Status.StartTime = v1.PodRunning, &since
		for _, container := range pod.Spec.Containers {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{
				Name: container.Name, Image: container.Image, Ready: ready, State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: since}},
			})
		}
		condition := v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionFalse, LastTransitionTime: since}
		if ready {
			condition.Status = v1.ConditionTrue
		}
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		c.updateStatus(pod)
		c.step("start %s on %s", pod.Name, pod.Spec.NodeName)
		acted = true
	}
	return acted
}

func (c *liveCluster) waitsForKubelet(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodPending && pod.DeletionTimestamp == nil && c.alive(pod.Spec.NodeName)
}

// nextStartTime makes each pod of an app less than half as old as the one before. A
// scale-down compares the logarithms of ages, and among equals a random UID decides.
// Preemption compares start times across apps, so no two are the same.
func (c *liveCluster) nextStartTime(pod *v1.Pod) metav1.Time {
	app := pod.Labels["app"]
	c.started[app]++
	c.started[""]++
	age := 3 * time.Second << max(0, 26-c.started[app])
	return metav1.NewTime(c.began.Add(-age + time.Duration(c.started[""])*time.Second))
}

// stopPods ends the pods that are being deleted, unless their node is dead.
func (c *liveCluster) stopPods() (acted bool) {
	for _, pod := range c.allPods() {
		switch {
		case pod.DeletionTimestamp == nil || !c.alive(pod.Spec.NodeName):
			continue
		case len(pod.Finalizers) > 0 && !finished(pod):
			// Only the Job controller, which holds the finalizer, looks at the last phase.
			pod = pod.DeepCopy()
			pod.Status.Phase = v1.PodFailed
			podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionFalse})
			c.updateStatus(pod)
		}
		c.forceDelete(pod)
		c.step("stop %s on %s", pod.Name, pod.Spec.NodeName)
		acted = true
	}
	return acted
}

func finished(pod *v1.Pod) bool { return podutil.IsPodTerminal(pod) }

func (c *liveCluster) updateStatus(pod *v1.Pod) {
	_, err := c.client.CoreV1().Pods(pod.Namespace).UpdateStatus(c.ctx, pod, metav1.UpdateOptions{})
	c.checkUnlessStale(err)
}

func (c *liveCluster) forceDelete(pod *v1.Pod) {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	c.checkUnlessStale(c.client.CoreV1().Pods(pod.Namespace).Delete(c.ctx, pod.Name, now))
}

// node returns nil if there is none of that name.
func (c *liveCluster) node(name string) *v1.Node {
	node, _ := c.informers.Core().V1().Nodes().Lister().Get(name)
	return node
}

func (c *liveCluster) alive(name string) bool {
	node := c.node(name)
	return node != nil && !slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeUnreachable })
}

// missingDisks returns the pod's CSI volumes that its node does not list as attached.
func (c *liveCluster) missingDisks(pod *v1.Pod) (missing []string) {
	core := c.informers.Core().V1()
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := must(core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(volume.PersistentVolumeClaim.ClaimName))
		if claim.Annotations[volumehelpers.AnnStorageProvisioner] == scenario.Driver && !hasDisk(c.node(pod.Spec.NodeName), claim.Spec.VolumeName) {
			missing = append(missing, claim.Spec.VolumeName)
		}
	}
	return missing
}

func hasDisk(node *v1.Node, disk string) bool {
	name := v1.UniqueVolumeName("kubernetes.io/csi/" + scenario.Driver + "^" + disk)
	return slices.ContainsFunc(node.Status.VolumesAttached, func(attached v1.AttachedVolume) bool { return attached.Name == name })
}

// attaching reports whether a pod waits for a disk that no node has. The attach-detach
// controller is then between two steps, waiting on a timer.
func (c *liveCluster) attaching() bool {
	nodes := must(c.informers.Core().V1().Nodes().Lister().List(labels.Everything()))
	for _, pod := range c.allPods() {
		if !c.waitsForKubelet(pod) {
			continue
		}
		for _, disk := range c.missingDisks(pod) {
			if !slices.ContainsFunc(nodes, func(node *v1.Node) bool { return hasDisk(node, disk) }) {
				return true
			}
		}
	}
	return false
}

func (c *liveCluster) attachments() []*storagev1.VolumeAttachment {
	return must(c.informers.Storage().V1().VolumeAttachments().Lister().List(labels.Everything()))
}

// playDriver makes a volume in the zone of each claim's chosen node, and attaches what it is asked to.
func (c *liveCluster) playDriver() (acted bool) {
	core := c.informers.Core().V1()
	for _, claim := range must(core.PersistentVolumeClaims().Lister().List(labels.Everything())) {
		name, node := "pvc-"+string(claim.UID), c.node(claim.Annotations[volumehelpers.AnnSelectedNode])
		if _, err := core.PersistentVolumes().Lister().Get(name); err == nil || node == nil || claim.Annotations[volumehelpers.AnnStorageProvisioner] != scenario.Driver {
			continue
		}
		zone := v1.NodeSelectorRequirement{Key: v1.LabelTopologyZone, Operator: v1.NodeSelectorOpIn, Values: []string{node.Labels[v1.LabelTopologyZone]}}
		_, err := c.client.CoreV1().PersistentVolumes().Create(c.ctx, &v1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumehelpers.AnnDynamicallyProvisioned: scenario.Driver}},
			Spec: v1.PersistentVolumeSpec{
				StorageClassName: *claim.Spec.StorageClassName, AccessModes: claim.Spec.AccessModes,
				Capacity:               v1.ResourceList{v1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
				ClaimRef:               &v1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: scenario.Driver, VolumeHandle: name}},
				NodeAffinity:           &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{zone}}}}},
			},
		}, metav1.CreateOptions{})
		c.checkUnlessStale(err)
		acted = true
	}
	for _, attachment := range c.attachments() {
		if !attachment.Status.Attached {
			attachment = attachment.DeepCopy()
			attachment.Status.Attached = true
			_, err := c.client.StorageV1().VolumeAttachments().UpdateStatus(c.ctx, attachment, metav1.UpdateOptions{})
			c.checkUnlessStale(err)
			acted = true
		}
	}
	return acted
}
