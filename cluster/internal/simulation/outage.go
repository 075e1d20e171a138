package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// Fail lets the nodes die without warning. They stay in the cluster, unreachable. Their
// pods stop being ready, and once their tolerations run out they are deleted, but no
// kubelet is there to end them.
func (sim *Simulation) Fail(nodes []string) error {
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	var dead state.Objects
	var pods []*v1.Pod
	for _, name := range nodes {
		node := sim.state.Node(name)
		if node == nil {
			return fmt.Errorf("%w: node %s", errs.ErrMissingObject, name)
		}
		for _, p := range sim.state.PodsOn(name) {
			if podstate.Terminating(p) { // It will outlast its grace period.
				sim.state = sim.state.Put(state.AsObjects(admission.Finish(sim.state, p))...)
			}
		}
		node = withTaints(node, v1.TaintNodeUnreachable, v1.TaintEffectNoSchedule)
		isReady := func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady }
		node.Status.Conditions = append(slices.DeleteFunc(slices.Clone(node.Status.Conditions), isReady), v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionUnknown})
		dead.Nodes, pods = append(dead.Nodes, node), append(pods, slices.DeleteFunc(sim.state.PodsOn(name), func(p *v1.Pod) bool { return !podstate.Active(p) })...)
	}
	for _, p := range pods {
		if WhySkipped(p) == "" {
			sim.runController(sim.workloadOf(p, affected))
		}
	}
	sim.state = sim.state.With(dead)
	evicts := evictsFrom(sim.state)
	for i, node := range dead.Nodes {
		if evicts(node.Name) {
			dead.Nodes[i] = withTaints(node, v1.TaintNodeUnreachable, v1.TaintEffectNoExecute)
		}
	}
	sim.state = sim.state.With(dead)
	sim.clusterChanged()
	sim.doubtControlPlane(nodes)
	for _, p := range pods {
		p = sim.state.Pod(p.Namespace, p.Name)
		unready := *p
		unready.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionFalse}}
		sim.setPod(p, &unready)
		switch {
		case WhySkipped(p) != "":
		case evicts(p.Spec.NodeName) && !toleratesForever(p, &v1.Taint{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute}):
			sim.disrupt(&unready, affected, "its node dies")
		default:
			sim.reportLoss(p, "its node dies")
		}
	}
	return nil
}

// toleratesForever reports whether the pod tolerates a NoExecute taint without a time limit.
func toleratesForever(p *v1.Pod, taint *v1.Taint) bool {
	i := slices.IndexFunc(p.Spec.Tolerations, func(t v1.Toleration) bool { return taints.Tolerated(taint, []v1.Toleration{t}) })
	return i >= 0 && p.Spec.Tolerations[i].TolerationSeconds == nil
}

// With kube-controller-manager's default flags, a zone is unhealthy if this share of its nodes is
// down, and small if it has at most this many nodes.
const unhealthyShare, smallZone = 0.55, 50

// evictsFrom returns a function that says whether the node controller evicts the pods of
// a node that is down. It does not if it suspects the network: when every node is down,
// or most but not all of a small zone.
func evictsFrom(s *state.State) func(node string) bool {
	type health struct{ down, all int }
	table, zones, anyUp := &s.Core.Nodes, map[int32]health{}, false
	for row := range table.ByName() {
		zone := zones[table.Zones().At(row)]
		if zone.all++; controllers.IsDown(table.Node(row)) {
			zone.down++
		} else {
			anyUp = true
		}
		zones[table.Zones().At(row)] = zone
	}
	return func(node string) bool {
		zone := zones[table.Zones().At(table.Row(node))]
		unhealthy := zone.down > 2 && zone.down < zone.all && float64(zone.down) >= unhealthyShare*float64(zone.all)
		return anyUp && (!unhealthy || zone.all > smallZone)
	}
}
