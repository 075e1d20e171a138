package clustertest

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

func (g *generator) drawContainers(t *rapid.T, spec *v1.PodSpec) {
	for i := range draw.Pick(t, "containers", 1, 1, 1, 2) {
		spec.Containers = append(spec.Containers, drawContainer(t, fmt.Sprint("c", i)))
	}
	for i := range draw.Pick(t, "init containers", 0, 0, 0, 0, 1, 2, 3) {
		c := drawContainer(t, fmt.Sprint("init", i))
		if rapid.Bool().Draw(t, "sidecar") {
			c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		}
		spec.InitContainers = append(spec.InitContainers, c)
	}
	if g.ports && rapid.Bool().Draw(t, "has a port") {
		c := &spec.Containers[0]
		if len(spec.InitContainers) > 0 && rapid.Bool().Draw(t, "of an init container") {
			c = &spec.InitContainers[0]
		}
		c.Ports = []v1.ContainerPort{{
			ContainerPort: 8080,
			HostPort:      draw.Pick[int32](t, "hostPort", 80, 80, 443, 0),
			HostIP:        draw.Pick(t, "hostIP", "", "10.0.0.1", "10.0.0.2", "0.0.0.0"),
			Protocol:      draw.Pick(t, "protocol", v1.ProtocolTCP, v1.ProtocolTCP, v1.ProtocolUDP),
		}}
	}
	if draw.OneIn(t, "pod-level requests", 10) {
		// They must cover the containers' own.
		name := draw.Pick(t, "resource", v1.ResourceCPU, v1.ResourceMemory)
		amount := resourcehelper.AggregateContainerRequests(&v1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})[name]
		amount.Add(drawAmount(t, name))
		spec.Resources = &v1.ResourceRequirements{Requests: v1.ResourceList{name: amount}}
	}
	if draw.OneIn(t, "overhead", 10) {
		spec.RuntimeClassName = new("sandbox")
		spec.Overhead = v1.ResourceList{v1.ResourceCPU: resource.MustParse("250m"), v1.ResourceMemory: resource.MustParse("120Mi")}
	}
}

func drawImage(t *rapid.T) string {
	return draw.Pick(t, "image", "web", "example.com:5000/db", "web:1", "proxy:1", "proxy:2")
}

func drawAmount(t *rapid.T, name v1.ResourceName) resource.Quantity {
	if name == v1.ResourceCPU {
		return drawQuantity(t, "cpu", "100m", "500m", "333m", "0", "1", "2")
	}
	return drawQuantity(t, "memory", "256Mi", "500M", "0", "1Gi", "2G")
}

func drawRequests(t *rapid.T) v1.ResourceList {
	requests := v1.ResourceList{}
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if draw.Pick(t, "requests it", true, true, true, false) {
			requests[name] = drawAmount(t, name)
		}
	}
	return requests
}

func drawContainer(t *rapid.T, name string) v1.Container {
	c := v1.Container{Name: name, Image: drawImage(t), Resources: v1.ResourceRequirements{Requests: drawRequests(t)}}
	if !draw.OneIn(t, "special resource", 16) {
		return c
	}
	special := draw.Pick(t, "resource", gpu, v1.ResourceEphemeralStorage, hugePages)
	amount := resource.MustParse(map[v1.ResourceName]string{gpu: "1", v1.ResourceEphemeralStorage: "6Gi", hugePages: "512Mi"}[special])
	c.Resources.Requests[special], c.Resources.Limits = amount, v1.ResourceList{special: amount}
	if special == hugePages {
		// The API server allows huge pages only beside CPU or memory.
		c.Resources.Requests[v1.ResourceMemory] = drawAmount(t, v1.ResourceMemory)
	}
	return c
}

// drawResize gives the first container other amounts than its spec asks for.
func drawResize(t *rapid.T, pod *v1.Pod) {
	c := &pod.Spec.Containers[0]
	resized := func() v1.ResourceList {
		requests := c.Resources.Requests.DeepCopy()
		name := draw.Pick(t, "resource", v1.ResourceCPU, v1.ResourceMemory)
		requests[name] = drawAmount(t, name)
		return requests
	}
	pod.Status.ContainerStatuses = []v1.ContainerStatus{{
		Name: c.Name, Image: c.Image, AllocatedResources: resized(), Resources: &v1.ResourceRequirements{Requests: resized()},
	}}
	if reason := draw.Pick(t, "pending", "", v1.PodReasonInfeasible, v1.PodReasonDeferred); reason != "" {
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: reason})
	}
}
