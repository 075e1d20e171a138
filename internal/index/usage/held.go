package usage

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/newer"
)

// For scoring, a container that names no CPU or memory counts as asking for this
// much, so that pods without requests do not all land on one node.
const (
	assumedMilliCPU    = 100
	assumedMilliMemory = 200 << 20 * 1000
)

func assumed(name v1.ResourceName) int64 {
	switch name {
	case v1.ResourceCPU:
		return assumedMilliCPU
	case v1.ResourceMemory:
		return assumedMilliMemory
	default:
		return 0
	}
}

// Held returns what a pod holds of a resource on its node. During a resize that
// is the most of what it asks for, what it was granted and what it runs with.
func Held(pod *v1.Pod, name v1.ResourceName) int64 { return held(pod, name, 0).Total(name) }

// heldOrAssumed is [Held] with the assumed request of each container that names none.
func heldOrAssumed(pod *v1.Pod, name v1.ResourceName) int64 {
	return held(pod, name, assumed(name)).Total(name)
}

// ContainersOrAssumed returns what the spec's containers and overhead ask for, with
// the assumed request of each container that names none. It overlooks pod-level
// requests and resizes, as NodeResourcesFit's score does for the pod to place.
func ContainersOrAssumed(pod *v1.Pod, name v1.ResourceName) int64 {
	b := sumContainers(pod, assumed(name), func(c *v1.Container) (int64, bool) { return specRequest(c, name) })
	b.Overhead, _ = milliIn(pod.Spec.Overhead, name)
	return b.Total(name)
}

// Of returns what a placed pod adds to its node's [Usage].
func Of(pod *v1.Pod, name v1.ResourceName) Usage {
	if name == v1.ResourcePods {
		return Usage{Requested: 1}
	}
	b := held(pod, name, 0)
	u := Usage{Requested: b.Total(name), NonZero: b.Total(name)}
	// If a pod has pod-level resources and names this resource anywhere, kube-scheduler
	// takes its request as it is, and assumes nothing for containers that name none.
	_, inOverhead := pod.Spec.Overhead[name]
	namedAnywhere := b.named || b.HasPod || inOverhead
	takenAsIs := hasPodRequests(pod) && namedAnywhere
	if !takenAsIs && assumed(name) > 0 {
		u.NonZero = heldOrAssumed(pod, name)
	}
	return u
}

func hasPodRequests(pod *v1.Pod) bool {
	own := pod.Spec.Resources
	return own != nil && len(own.Requests)+len(own.Limits) > 0
}

// held returns the largest of the three stages of a resize: the spec, what the node has
// granted and what is running. Sidecars and init containers are folded into Containers.
// The pod-level status is used where the pod has one, and else those of its containers.
func held(pod *v1.Pod, name v1.ResourceName, ifUnnamed int64) Breakdown {
	r := resize{pod: pod, name: name, infeasible: resizeIsInfeasible(pod)}
	spec := BreakdownOf(pod, name)
	b := Breakdown{Overhead: spec.Overhead}
	if !r.infeasible {
		b.raiseTo(sumContainers(pod, ifUnnamed, r.wanted))
		b.Pod, b.HasPod = spec.Pod, spec.HasPod
	}

	podGranted, podRunning := newer.PodStatusAllocatedResources.Of(&pod.Status), newer.PodStatusResources.Of(&pod.Status)
	if podRunning == nil {
		r.raiseToStatuses(&b, ifUnnamed)
		b.Pod, b.HasPod = spec.Pod, spec.HasPod
		return b
	}
	granted, isGranted := milliIn(podGranted, name)
	running, isRunning := milliIn(podRunning.Requests, name)
	inStatus := isGranted || isRunning
	if podGranted != nil && podRunning.Requests != nil {
		b.Containers, b.named = max(b.Containers, granted, running), b.named || inStatus
	} else {
		r.raiseToStatuses(&b, ifUnnamed)
	}
	if inStatus && hasPodRequests(pod) && podLevel(name) {
		b.Pod, b.HasPod = max(b.Pod, granted, running), true
	}
	return b
}

// A resize reads the three stages of a container's request for one resource.
type resize struct {
	pod  *v1.Pod
	name v1.ResourceName
	// infeasible means that the node has refused the spec, which then holds nothing.
	infeasible bool
}

// raiseTo raises Containers to what one stage of a resize needs.
func (b *Breakdown) raiseTo(stage Breakdown) {
	b.Containers, b.named = max(b.Containers, stage.peak()), b.named || stage.named
}

func (r resize) raiseToStatuses(b *Breakdown, ifUnnamed int64) {
	if len(r.pod.Status.ContainerStatuses)+len(r.pod.Status.InitContainerStatuses) == 0 && !r.infeasible {
		return
	}
	b.raiseTo(sumContainers(r.pod, ifUnnamed, r.granted))
	b.raiseTo(sumContainers(r.pod, ifUnnamed, r.running))
}

func (r resize) wanted(c *v1.Container) (int64, bool) {
	if r.infeasible {
		return 0, false
	}
	return specRequest(c, r.name)
}

func (r resize) granted(c *v1.Container) (int64, bool) {
	if status := r.statusOf(c); status != nil && status.AllocatedResources != nil {
		return milliIn(status.AllocatedResources, r.name)
	}
	return r.wanted(c)
}

func (r resize) running(c *v1.Container) (int64, bool) {
	if status := r.statusOf(c); status != nil && status.Resources != nil && status.Resources.Requests != nil {
		return milliIn(status.Resources.Requests, r.name)
	}
	return r.granted(c)
}

func (r resize) statusOf(c *v1.Container) *v1.ContainerStatus {
	for _, statuses := range [][]v1.ContainerStatus{r.pod.Status.ContainerStatuses, r.pod.Status.InitContainerStatuses} {
		for i := range statuses {
			if statuses[i].Name == c.Name {
				return &statuses[i]
			}
		}
	}
	return nil
}

func resizeIsInfeasible(pod *v1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1.PodResizePending {
			return c.Reason == v1.PodReasonInfeasible
		}
	}
	return false
}

// Allocatable returns what the node offers of a resource.
func Allocatable(node *v1.Node, name v1.ResourceName) int64 {
	quantity := Offered(node)[name]
	// A larger request is capped at maxAmount. It must not fit, so no node offers that much.
	if name == v1.ResourceCPU {
		return min(amount.Milli(quantity), maxAmount-1)
	}
	return min(max(amount.Of(quantity), 0), maxAmount-1)
}

// Offered returns the node's allocatable resources, which default to its capacity.
func Offered(node *v1.Node) v1.ResourceList {
	if node.Status.Allocatable == nil {
		return node.Status.Capacity
	}
	return node.Status.Allocatable
}
