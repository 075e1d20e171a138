package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/errs"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A drain is the nodes that are being emptied, and their pods.
type drain struct {
	nodes map[string]bool
	// removing are the nodes to delete once they are empty, and removed those that have been deleted.
	removing, removed []string
	// evictions has all pods to evict, and waiting those that have not gone.
	evictions, waiting []*eviction
	skipped            []*v1.Pod
	// waves counts the turns so far. first is the budgets as the first turn found them.
	waves int
	first *budgets.View
}

type eviction struct {
	pod *v1.Pod
	// first is the Eviction API's first answer.
	first budgets.Eviction
	// wave is 0, and disruption nil, while the pod has not gone.
	wave       int
	disruption *disruption
}

// Drain cordons the nodes and evicts their pods, as kubectl drain does. With remove, each
// node is deleted once it is empty. A node that only its pods name can be drained too.
func (sim *Simulation) Drain(nodes []string, remove bool) error {
	if sim.drain == nil {
		sim.drain = &drain{nodes: map[string]bool{}}
	}
	d := sim.drain
	var cordoned state.Objects
	for _, name := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		node, pods := sim.state.Node(name), sim.state.PodsOn(name)
		if name == "" || node == nil && len(pods) == 0 {
			return fmt.Errorf("%w: node %s", errs.ErrMissingObject, name)
		}
		if remove {
			d.removing = append(d.removing, name)
		}
		if d.nodes[name] {
			continue
		}
		d.nodes[name] = true
		if node != nil {
			node = withTaints(node, v1.TaintNodeUnschedulable, v1.TaintEffectNoSchedule)
			node.Spec.Unschedulable, cordoned.Nodes = true, append(cordoned.Nodes, node)
		}
		for _, p := range pods {
			if WhySkipped(p) != "" {
				d.skipped = append(d.skipped, p)
			} else {
				d.evictions = append(d.evictions, &eviction{pod: p})
			}
		}
	}
	d.waiting = slices.Clone(d.evictions)
	if sim.chance != nil {
		sim.chance.Shuffle(len(d.waiting), func(i, j int) { d.waiting[i], d.waiting[j] = d.waiting[j], d.waiting[i] })
	}
	sim.state = sim.state.With(cordoned)
	sim.clusterChanged()
	return nil
}

// withTaints returns a copy of the node that has a taint of this key for each effect.
func withTaints(node *v1.Node, key string, effects ...v1.TaintEffect) *v1.Node {
	node = new(*node)
	for _, effect := range effects {
		taint := v1.Taint{Key: key, Effect: effect}
		if !slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.MatchTaint(&taint) }) {
			node.Spec.Taints = append(slices.Clip(node.Spec.Taints), taint)
		}
	}
	return node
}

// WhySkipped returns "" for a pod that kubectl drain evicts. A DaemonSet of another
// API group, such as OpenKruise's, is an ordinary controller to it.
func WhySkipped(p *v1.Pod) string {
	switch {
	case controllers.IsMirror(p):
		return "it is a mirror pod"
	case state.ControllerOf(p).Kind == state.KindDaemonSet && !podstate.Finished(p):
		return "a DaemonSet controls it"
	default:
		return ""
	}
}

// evictWave offers each pod that is left to the Eviction API, as kubectl does every few seconds.
func (sim *Simulation) evictWave() (moved bool) {
	d := sim.drain
	if d == nil || len(d.waiting) == 0 {
		return false
	}
	sim.recountBudgets()
	view := budgets.NewView(sim.state, sim.Scheduler.Now)
	offered := make([]*v1.Pod, len(d.waiting))
	for i, e := range d.waiting {
		// A pod that something else has deleted is offered as such, and so may go.
		if offered[i] = sim.state.Pod(e.pod.Namespace, e.pod.Name); offered[i] == nil || offered[i].UID != e.pod.UID || offered[i].Spec.NodeName != e.pod.Spec.NodeName {
			offered[i] = new(*e.pod)
			offered[i].DeletionTimestamp, e.wave = new(metav1.Time), d.waves+1
		}
	}
	isFirst := d.first == nil
	if isFirst {
		d.first = view
		for _, key := range view.Covering(offered...) {
			if budgets.Lags(sim.state, key) {
				sim.staleBudgets[key] = true
			}
		}
	}
	for i, answer := range view.Evict(sim.BudgetRules, offered) {
		e := d.waiting[i]
		if isFirst {
			e.first = answer
		}
		if e.wave == 0 && sim.written[answer.Pod] && podstate.Terminating(answer.Pod) && !isUnreachable(sim.state.Node(e.pod.Spec.NodeName)) {
			e.wave = d.waves + 1 // Another change has deleted it.
		}
		if e.wave == 0 && answer.Allowed() {
			e.wave, e.disruption = d.waves+1, sim.disrupt(answer.Pod, affected, "it is evicted")
		}
	}
	before := len(d.waiting)
	d.waiting = slices.DeleteFunc(d.waiting, func(e *eviction) bool { return e.wave > 0 })
	if moved = len(d.waiting) < before; moved || isFirst {
		d.waves++
	}
	return moved
}

// removeEmptyNodes deletes the nodes whose pods have all been evicted, with what is left on them.
func (sim *Simulation) removeEmptyNodes() (moved bool) {
	d := sim.drain
	if d == nil || len(d.removing) == 0 {
		return false
	}
	occupied := map[string]bool{}
	for _, e := range d.waiting {
		occupied[e.pod.Spec.NodeName] = true
	}
	d.removing = slices.DeleteFunc(d.removing, func(name string) bool {
		if !occupied[name] {
			sim.removeNode(name)
			d.removed, moved = append(d.removed, name), true
		}
		return !occupied[name]
	})
	return moved
}

func (sim *Simulation) removeNode(name string) {
	for _, p := range sim.state.PodsOn(name) {
		if WhySkipped(p) == "" && podstate.Active(p) { // It came back in spite of the cordon.
			sim.disrupt(p, affected, "its node is deleted")
		}
	}
	for _, p := range sim.state.PodsOn(name) {
		sim.remove(p)
	}
	for _, p := range sim.state.PodsOn("") {
		if state.ControllerOf(p).Kind == state.KindDaemonSet && controllers.DaemonNode(p) == name {
			sim.remove(p)
		}
	}
	named := metav1.ObjectMeta{Name: name} // The garbage collector deletes a CSINode with its node.
	sim.state = sim.state.Without(state.ObjectsOf[state.Object](&v1.Node{ObjectMeta: named}, &storagev1.CSINode{ObjectMeta: named}))
	sim.clusterChanged()
}
