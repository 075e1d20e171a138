package simulation

import (
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/internal/devices"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// postFilter deallocates a claim whose devices keep its own pod from every node. It reports
// whether it did, since the pod is then worth another try.
func (sim *Simulation) postFilter(d *framework.Decision) bool {
	change := d.PostFilter()
	if len(change.With)+len(change.Without) == 0 {
		return false
	}
	for _, o := range change.Without {
		sim.delete(o)
	}
	sim.state = sim.state.Put(change.With...)
	sim.clusterChanged()
	return true
}

// createDeviceClaim admits the claim that the scheduler makes for a pod's extended
// resources, if that is among the objects that it reserves.
func (sim *Simulation) createDeviceClaim(p *pod, reserved []state.Object) *verdict.Finding {
	for _, o := range reserved {
		if _, isClaim := o.(*resourcev1.ResourceClaim); isClaim && sim.state.Like(o) == nil {
			return sim.createFor(p.workload, o)
		}
	}
	return nil
}

// evictFromTaintedDevices deletes the pods that do not tolerate the taints which an object puts on their devices.
func (sim *Simulation) evictFromTaintedDevices(applied state.Object) {
	for _, rule := range taintRulesOf(applied) {
		for _, key := range devices.Snapshot(sim.state).EvictedBy(rule) {
			if p := sim.state.Pod(key.Namespace, key.Name); p != nil && podstate.Active(p) {
				sim.disrupt(p, affected, "its device is tainted")
			}
		}
	}
}

// taintRulesOf returns a rule itself, or one for each taint in a slice.
func taintRulesOf(o state.Object) (rules []*devicefit.DeviceTaintRule) {
	switch o := o.(type) {
	case *devicefit.DeviceTaintRule:
		rules = append(rules, o)
	case *resourcev1.ResourceSlice:
		for _, device := range o.Spec.Devices {
			selector := &devicefit.DeviceTaintSelector{Driver: &o.Spec.Driver, Pool: &o.Spec.Pool.Name, Device: &device.Name}
			for _, taint := range device.Taints {
				rules = append(rules, &devicefit.DeviceTaintRule{Spec: devicefit.DeviceTaintRuleSpec{DeviceSelector: selector, Taint: taint}})
			}
		}
	}
	return rules
}

// withDaemons returns the state in which these pods run on a new node.
func withDaemons(s *state.State, node *v1.Node, pods []*v1.Pod) *state.State {
	pods = runningOn(node, pods)
	return devices.Allocate(s.With(state.Objects{Pods: pods}), pods)
}
