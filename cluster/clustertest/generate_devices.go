package clustertest

import (
	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/devicedraw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// DeviceScenarios generates scenarios whose pod needs devices, through claims or extended
// resources. They cover every feature of dynamic resource allocation that is on by default,
// and now and then have a faulty pool, claim or selector. A test that judges them needs the
// import of package cluster/devicefit/cel, which this package leaves to it.
//
// One in four is otherwise like those of [Scenarios]. The rest are plain, so that most
// nodes get as far as the devices.
func DeviceScenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		var s Scenario
		if draw.OneIn(t, "other features too", 4) {
			s = Scenarios().Draw(t, "scenario")
		} else {
			s = plainScenario(t)
		}
		o, devices := &s.Objects, devicedraw.Objects(t, s.Objects.Nodes, s.Pod)
		o.DeviceClasses, o.ResourceSlices, o.DeviceTaintRules = devices.DeviceClasses, devices.ResourceSlices, devices.DeviceTaintRules
		o.ResourceClaims, o.ResourceClaimTemplates = devices.ResourceClaims, devices.ResourceClaimTemplates
		return s
	})
}

func plainScenario(t *rapid.T) Scenario {
	g := new(generator)
	g.Nodes = draw.Named(t, "n", 2, 4, g.drawNode)
	identify("node", g.Nodes)
	g.drawNamespaces(t)
	pod := &v1.Pod{Spec: v1.PodSpec{SchedulerName: v1.DefaultSchedulerName, Containers: []v1.Container{{Name: "c0", Image: "train:1"}}}}
	pod.Namespace, pod.Name = homeNamespace, "incoming"
	identify("pod", []*v1.Pod{pod})
	return Scenario{Objects: g.Objects, Pod: pod}
}
