// Package usage works out what pods take from a node and what nodes offer, and
// keeps the sums: resources, host ports and images.
//
// Amounts are in kube-scheduler's units: thousandths of a CPU, and whole units of
// everything else. The sums are made here rather than by k8s.io/component-helpers,
// whose rules for a resize differ between the releases that a user may link.
package usage

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// maxAmount bounds a request and an allocatable amount, so that neither a node's
// sum nor a percentage overflows. It is 8Pi.
const maxAmount = 1 << 53

// Requested returns the tracked resources that the pod names anywhere, sorted.
// CPU and memory are always among them.
func Requested(pod *v1.Pod) []v1.ResourceName {
	names := append(make([]v1.ResourceName, 0, 4), v1.ResourceCPU, v1.ResourceMemory)
	add := func(lists ...v1.ResourceList) {
		for _, list := range lists {
			for name := range list {
				if !slices.Contains(names, name) && Tracked(name) {
					names = append(names, name)
				}
			}
		}
	}
	for _, containers := range [][]v1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			add(containers[i].Resources.Requests, containers[i].Resources.Limits)
		}
	}
	add(pod.Spec.Overhead)
	if own := pod.Spec.Resources; own != nil {
		add(own.Requests, own.Limits)
	}
	slices.Sort(names)
	return names
}

// A Breakdown is the parts of a pod's request for one resource, in thousandths.
type Breakdown struct {
	Containers, Sidecars int64
	// Init is the most that is needed while an init container runs, counting the
	// sidecars that started before it.
	Init int64
	// Pod is the pod-level request. If HasPod is set, it stands for the three above.
	Pod      int64
	HasPod   bool
	Overhead int64

	named bool // some container names the resource
}

// BreakdownOf returns what the pod's spec asks for.
func BreakdownOf(pod *v1.Pod, name v1.ResourceName) Breakdown {
	b := sumContainers(pod, 0, func(c *v1.Container) (int64, bool) { return specRequest(c, name) })
	b.Pod, b.HasPod = podRequest(pod, name, b)
	b.Overhead, _ = milliIn(pod.Spec.Overhead, name)
	return b
}

// Total returns the request in the resource's unit.
func (b Breakdown) Total(name v1.ResourceName) int64 {
	if b.HasPod {
		return inUnits(name, amount.Add(b.Pod, b.Overhead))
	}
	return inUnits(name, amount.Add(b.peak(), b.Overhead))
}

// peak is the most that the containers need at any one time.
func (b Breakdown) peak() int64 { return max(amount.Add(b.Containers, b.Sidecars), b.Init) }

// sumContainers counts a container that does not name the resource as ifUnnamed.
func sumContainers(pod *v1.Pod, ifUnnamed int64, request func(*v1.Container) (int64, bool)) Breakdown {
	var b Breakdown
	of := func(c *v1.Container) int64 {
		milli, named := request(c)
		if !named {
			return ifUnnamed
		}
		b.named = true
		return milli
	}
	for i := range pod.Spec.Containers {
		b.Containers = amount.Add(b.Containers, of(&pod.Spec.Containers[i]))
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; isSidecar(c) {
			b.Sidecars = amount.Add(b.Sidecars, of(c))
		} else {
			b.Init = max(b.Init, amount.Add(b.Sidecars, of(c)))
		}
	}
	return b
}

func isSidecar(c *v1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways
}

// specRequest takes a limit without a request as the request, as the API server
// would for a manifest.
func specRequest(c *v1.Container, name v1.ResourceName) (int64, bool) {
	if milli, ok := milliIn(c.Resources.Requests, name); ok {
		return milli, true
	}
	return milliIn(c.Resources.Limits, name)
}

// podRequest also fills in the API server's defaults. In a pod with limits of
// its own, the request is what the containers ask for, or else the limit.
func podRequest(pod *v1.Pod, name v1.ResourceName, containers Breakdown) (int64, bool) {
	own := pod.Spec.Resources
	if own == nil || !podLevel(name) {
		return 0, false
	}
	if milli, ok := milliIn(own.Requests, name); ok {
		return milli, true
	}
	if len(own.Limits) > 0 && containers.named && !hugePages(name) {
		return containers.peak(), true
	}
	return milliIn(own.Limits, name)
}

func milliIn(list v1.ResourceList, name v1.ResourceName) (int64, bool) {
	quantity, ok := list[name]
	if !ok {
		return 0, false
	}
	return amount.Milli(quantity), true
}

func inUnits(name v1.ResourceName, milli int64) int64 {
	if name == v1.ResourceCPU {
		return min(milli, maxAmount)
	}
	return min(amount.Units(milli, 1000), maxAmount)
}
