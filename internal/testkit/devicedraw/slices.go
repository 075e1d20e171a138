package devicedraw

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// numa is the one attribute that devices of all drivers have.
const numa = "example.com/numa"

type (
	attributes = map[resourcev1.QualifiedName]resourcev1.DeviceAttribute
	capacities = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity
	counters   = map[string]resourcev1.Counter
	spec       = resourcev1.ResourceSliceSpec
)

func (g *generator) drawDevice(name string) resourcev1.Device {
	d := resourcev1.Device{Name: name, Attributes: attributes{}}
	if !g.oneIn("no numa", 32) {
		d.Attributes[numa] = resourcev1.DeviceAttribute{IntValue: new(draw.Pick[int64](g.t, "numa", 0, 1, 2))}
	}
	if g.taints && g.oneIn("tainted", 4) {
		d.Taints = []resourcev1.DeviceTaint{drawTaint(g.t)}
	}
	return d
}

func drawTaint(t *rapid.T) resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{
		Key: draw.Pick(t, "key", "worn", "hot"), Value: draw.Pick(t, "value", "", "very"),
		Effect: draw.Pick(t, "effect", resourcev1.DeviceTaintEffectNoSchedule, resourcev1.DeviceTaintEffectNoExecute, "None"),
	}
}

func (g *generator) drawRule(t *rapid.T) *devicefit.DeviceTaintRule {
	rule := &devicefit.DeviceTaintRule{Spec: devicefit.DeviceTaintRuleSpec{Taint: drawTaint(t)}}
	if !draw.OneIn(t, "no selector", 8) {
		rule.Spec.DeviceSelector = &devicefit.DeviceTaintSelector{
			Driver: draw.Pick(t, "driver", new(gpuDriver), nil, new(nicDriver)),
			Pool:   draw.Pick(t, "pool", new(g.Nodes[0].Name), nil),
			Device: draw.Pick(t, "device", new("gpu-0"), nil, new("gpu-1")),
		}
	}
	return rule
}

func (g *generator) drawGPU(name, board, model string, whole bool) resourcev1.Device {
	d := g.drawDevice(name)
	d.Attributes["whole"] = resourcev1.DeviceAttribute{BoolValue: &whole}
	d.Attributes["model"] = resourcev1.DeviceAttribute{StringValue: &model}
	d.Attributes["board"] = resourcev1.DeviceAttribute{StringValue: &board}
	if !g.oneIn("no firmware", 8) {
		d.Attributes[gpuDriver+"/firmware"] = resourcev1.DeviceAttribute{VersionValue: new(draw.Pick(g.t, "firmware", "1.2.0", "2.0.0-rc.1"))}
	}
	d.Capacity = capacities{"memory": {Value: resource.MustParse(map[string]string{"a": "16Gi", "b": "40Gi"}[model])}}
	return d
}

// drawBoard returns a GPU with the parts that it can be split into, and the counters that they all draw on.
func (g *generator) drawBoard(board string) ([]resourcev1.Device, resourcev1.CounterSet) {
	of := func(memory string, halves ...string) counters {
		c := counters{"memory": {Value: resource.MustParse(memory)}}
		for _, half := range halves {
			c[half] = resourcev1.Counter{Value: resource.MustParse("1")}
		}
		return c
	}
	model := draw.Pick(g.t, "model", "a", "b")
	var devices []resourcev1.Device
	for i, draws := range []counters{of("4", "left", "right"), of("2", "left"), of("2", "right"), of("1500m"), of("1500m")}[:draw.Pick(g.t, "parts", 3, 5, 4)] {
		d := g.drawGPU(fmt.Sprint(board, "-part-", i), board, model, i == 0)
		d.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: board, Counters: draws}}
		if g.nics && g.oneIn("shared part", 8) {
			d.AllowMultipleAllocations = new(true)
		}
		devices = append(devices, d)
	}
	return devices, resourcev1.CounterSet{Name: board, Counters: of("4", "left", "right")}
}

func (g *generator) drawNIC(name string) resourcev1.Device {
	d := g.drawDevice(name)
	d.AllowMultipleAllocations = new(true)
	q := func(text string) *resource.Quantity { return new(resource.MustParse(text)) }
	policy := draw.Pick(g.t, "policy", nil,
		&resourcev1.CapacityRequestPolicy{Default: q("2"), ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: q("2"), Step: q("2"), Max: q("6")}},
		&resourcev1.CapacityRequestPolicy{Default: q("1"), ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: q("1")}},
		&resourcev1.CapacityRequestPolicy{Default: q("1"), ValidValues: []resource.Quantity{*q("1"), *q("4")}})
	if !g.oneIn("no capacity", 8) {
		d.Capacity = capacities{"bandwidth": {Value: g.quantity("bandwidth", "10", "8"), RequestPolicy: policy}}
	}
	return d
}

func (g *generator) drawLocalPools(node string) {
	var devices []resourcev1.Device
	var sets []resourcev1.CounterSet
	for i := range draw.Pick(g.t, "gpus", 4, 2, 6, 0, 3) {
		name := fmt.Sprint("gpu-", i)
		switch {
		case !g.partitions:
			devices = append(devices, g.drawGPU(name, name, draw.Pick(g.t, "model", "a", "a", "b"), true))
		case i < 2:
			parts, set := g.drawBoard(name)
			devices, sets = append(devices, parts...), append(sets, set)
		}
	}
	specs := []spec{{NodeName: &node, Devices: devices}}
	if len(devices) > 1 && g.oneIn("two slices", 4) {
		specs = []spec{{NodeName: &node, Devices: devices[1:]}, {NodeName: &node, Devices: devices[:1]}}
	}
	if sets != nil {
		specs = append(specs, spec{NodeName: &node, SharedCounters: sets})
	}
	g.addPool(gpuDriver, node, specs)
	if g.nics {
		var nics []resourcev1.Device
		for i := range draw.Pick(g.t, "nics", 2, 1, 3) {
			nics = append(nics, g.drawNIC(fmt.Sprint("nic-", i)))
		}
		g.addPool(nicDriver, node, []spec{{NodeName: &node, Devices: nics}})
	}
}

func (g *generator) drawZone() *v1.NodeSelector {
	zone := v1.NodeSelectorRequirement{
		Key: v1.LabelTopologyZone, Operator: draw.Pick(g.t, "operator", v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn), Values: []string{draw.Pick(g.t, "zone", "a", "b")},
	}
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{zone}}}}
}

// drawReach sets one of the three fields that say which nodes can use a device.
func (g *generator) drawReach(name **string, selector **v1.NodeSelector, all **bool) {
	switch draw.Pick(g.t, "reach", "all", "zone", "node") {
	case "all":
		*all = new(true)
	case "zone":
		*selector = g.drawZone()
	default:
		*name = &draw.Pick(g.t, "node", g.Nodes...).Name
	}
}

// drawFabric draws pools that several nodes see, each perhaps a different part.
func (g *generator) drawFabric() {
	for _, pool := range []string{"east", "west"}[:draw.Pick(g.t, "pools", 1, 2)] {
		waits, linked := g.oneIn("binding conditions", 3), g.oneIn("counters across nodes", 3)
		links := func(n string) counters { return counters{"links": {Value: resource.MustParse(n)}} }
		specs := make([]spec, draw.Pick(g.t, "slices", 1, 2))
		for i := range specs {
			s := &specs[i]
			if g.oneIn("nodes by device", 3) {
				s.PerDeviceNodeSelection = new(true)
			} else {
				g.drawReach(&s.NodeName, &s.NodeSelector, &s.AllNodes)
			}
			for j := range draw.Pick(g.t, "ports", 2, 1) {
				d := g.drawDevice(fmt.Sprint("port-", i, j))
				if s.PerDeviceNodeSelection != nil {
					g.drawReach(&d.NodeName, &d.NodeSelector, &d.AllNodes)
				}
				if waits {
					d.BindingConditions, d.BindingFailureConditions, d.BindsToNode = []string{"Attached"}, []string{"Failed"}, new(g.oneIn("binds to node", 2))
				}
				if linked {
					d.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: "switch", Counters: links("1")}}
				}
				s.Devices = append(s.Devices, d)
			}
		}
		if linked {
			s := spec{SharedCounters: []resourcev1.CounterSet{{Name: "switch", Counters: links("2")}}}
			g.drawReach(&s.NodeName, &s.NodeSelector, &s.AllNodes)
			specs = append(specs, s)
		}
		g.addPool(fabricDriver, pool, specs)
	}
}

// addPool publishes a pool, and may catch it in the middle of an update or give it a fault.
func (g *generator) addPool(driver, name string, specs []spec) {
	publish := func(generation int64, count int, specs ...spec) {
		for i, s := range specs {
			s.Driver, s.Pool = driver, resourcev1.ResourcePool{Name: name, Generation: generation, ResourceSliceCount: int64(count)}
			g.ResourceSlices = append(g.ResourceSlices, &resourcev1.ResourceSlice{ObjectMeta: meta("", fmt.Sprintf("%s-%s-%d-%d", name, driver, generation, i)), Spec: s})
		}
	}
	missing := 0
	if g.faultyPools && g.oneIn("faulty pool", 2) {
		switch draw.Pick(g.t, "fault", "incomplete", "old slice", "new generation", "repeat", "last slice gone") {
		case "incomplete":
			missing = 1
		case "old slice":
			publish(1, 2, specs[0])
		case "new generation":
			publish(3, 2, spec{NodeName: &draw.Pick(g.t, "node", g.Nodes...).Name})
		case "repeat":
			specs = append(slices.Clip(specs), draw.Pick(g.t, "repeated", specs...))
		default:
			specs = specs[:len(specs)-1]
		}
	}
	publish(2, len(specs)+missing, specs...)
}
