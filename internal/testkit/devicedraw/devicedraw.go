// Package devicedraw draws devices for some nodes, and claims on them for a pod.
// The names and values come from tiny sets, so that requests compete.
package devicedraw

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

const (
	gpuDriver    = "gpu.example.com"
	nicDriver    = "nic.example.com"
	fabricDriver = "fabric.example.com"

	// The class gpu backs this extended resource, which some nodes also have from a device plugin.
	backed v1.ResourceName = "example.com/accelerator"
)

// A generator holds the objects drawn so far. Each cluster uses only some groups of
// features, since with all at once hardly any node would fit.
type generator struct {
	devicefit.Objects
	t   *rapid.T
	pod *v1.Pod

	partitions, nics, fabric, taints, faultyPools, constraints, extended bool
	// classes are those that the pod's requests name.
	classes []string
}

// Objects draws classes, slices, taint rules, templates and claims, as an API server would
// hold them. It adds claims or extended resources to the pod, which needs a name, a UID and
// a container, and may add to the nodes' allocatable resources. Nodes select by their zone.
//
// Nothing is drawn on which kube-scheduler's answer depends on the order of its events.
func Objects(t *rapid.T, nodes []*v1.Node, pod *v1.Pod) devicefit.Objects {
	g := &generator{
		Objects: devicefit.Objects{Nodes: nodes}, t: t, pod: pod,
		partitions: draw.OneIn(t, "partitions", 3), nics: draw.OneIn(t, "shared devices", 3), fabric: draw.OneIn(t, "network devices", 4),
		taints: draw.OneIn(t, "device taints", 4), faultyPools: draw.OneIn(t, "faulty pools", 6),
		constraints: draw.OneIn(t, "constraints", 2), extended: draw.OneIn(t, "extended resources", 5),
	}
	g.drawClasses()
	for _, node := range nodes {
		g.drawLocalPools(node.Name)
	}
	if g.fabric {
		g.drawFabric()
	}
	if g.taints {
		g.DeviceTaintRules = draw.Named(t, "rule", 0, 2, g.drawRule)
		for _, rule := range g.DeviceTaintRules {
			rule.ObjectMeta = meta("", rule.Name)
		}
	}
	g.drawHolders()
	if g.extended {
		g.drawExtendedResources()
	}
	for i := range draw.Pick(t, "claims", 1, 1, 2, 1, 3) {
		if i > 0 || !g.extended || g.oneIn("claims too", 2) {
			g.drawPodClaim(fmt.Sprint("c", i))
		}
	}
	return g.Objects
}

func (g *generator) oneIn(label string, n int) bool { return draw.OneIn(g.t, label, n) }

func (g *generator) quantity(label string, values ...string) resource.Quantity {
	return resource.MustParse(draw.Pick(g.t, label, values...))
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("devices/" + namespace + "/" + name)}
}

func selectors(expressions ...string) (list []resourcev1.DeviceSelector) {
	for _, e := range expressions {
		list = append(list, resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: e}})
	}
	return list
}

func (g *generator) addClass(name string, expressions ...string) *resourcev1.DeviceClass {
	class := &resourcev1.DeviceClass{ObjectMeta: meta("", name), Spec: resourcev1.DeviceClassSpec{Selectors: selectors(expressions...)}}
	g.DeviceClasses, g.classes = append(g.DeviceClasses, class), append(g.classes, name)
	return class
}

func (g *generator) drawClasses() {
	ofDriver := func(driver string) string { return fmt.Sprintf("device.driver == %q", driver) }
	gpu := g.addClass("gpu", ofDriver(gpuDriver), `device.attributes["gpu.example.com"].whole`)
	for _, c := range []struct {
		name, driver string
		used         bool
	}{{"part", gpuDriver, g.partitions}, {"nic", nicDriver, g.nics}, {"fabric", fabricDriver, g.fabric}} {
		if c.used {
			g.addClass(c.name, ofDriver(c.driver))
			g.classes = append(g.classes, c.name)
		}
	}
	if g.oneIn("class of all devices", 4) {
		g.addClass("any")
	}
	if !g.extended {
		return
	}
	gpu.Spec.ExtendedResourceName, gpu.CreationTimestamp = new(string(backed)), metav1.NewTime(longAgo)
	if g.oneIn("rival class", 3) {
		rival := g.addClass(draw.Pick(g.t, "rival", "big", "large"), ofDriver(gpuDriver), `device.attributes["gpu.example.com"].model == "b"`)
		rival.Spec.ExtendedResourceName = gpu.Spec.ExtendedResourceName
		rival.CreationTimestamp = metav1.NewTime(longAgo.Add(draw.Pick(g.t, "later by", 0, time.Hour, -time.Hour)))
	}
}

// Any clock of today is between these two.
var (
	longAgo  = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	farAhead = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func (g *generator) drawExtendedResources() {
	for _, node := range g.Nodes {
		if g.oneIn("device plugin", 3) {
			node.Status.Allocatable[backed] = g.quantity("from the plugin", "2", "0", "4")
			node.Status.Capacity = node.Status.Allocatable.DeepCopy()
		}
	}
	names := []v1.ResourceName{backed}
	if last := g.DeviceClasses[len(g.DeviceClasses)-1]; last.Spec.ExtendedResourceName == nil {
		// The implicit name of a class with a rival depends on the order of events.
		names = append(names, v1.ResourceName(resourcev1.ResourceDeviceClassPrefix+draw.Pick(g.t, "class", append([]string{"gpu", "missing"}, g.classes...)...)))
	}
	for range draw.Pick(g.t, "init containers", 0, 0, 1, 2) {
		c := v1.Container{Name: fmt.Sprint("setup", len(g.pod.Spec.InitContainers)), Image: "setup"}
		if g.oneIn("sidecar", 3) {
			c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		}
		g.pod.Spec.InitContainers = append(g.pod.Spec.InitContainers, c)
	}
	for _, containers := range [][]v1.Container{g.pod.Spec.Containers, g.pod.Spec.InitContainers} {
		for i := range containers {
			r, name, count := &containers[i].Resources, draw.Pick(g.t, "resource", names...), g.quantity("count", "1", "2", "1", "0", "3")
			for _, list := range []*v1.ResourceList{&r.Requests, &r.Limits} {
				if *list = list.DeepCopy(); *list == nil {
					*list = v1.ResourceList{}
				}
				(*list)[name] = count
			}
		}
	}
	if g.oneIn("leftover claim", 16) {
		claim := g.addClaim("leftover", resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{oneOf("gpu")}})
		claim.Annotations, claim.OwnerReferences = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"}, g.ownedByPod()
	}
}
